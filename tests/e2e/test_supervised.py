"""Training from labels, on corpora of tones that are quick to learn."""

import json
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import corpora
import reference
from audio import SPEECH, samples_of, saved, sphere, wav
from programs import SPEECH_1, SPARSEFEAT, call, from_environment, matrix, refusal, run
from programs import under_mpi, wait_until

SMALL = "--supervised --features 16,16,12 --context 1 --pretraining 3".split()
PHONES = ("sil", "iy", "s", "ix", "q", "ih", "iy", "sil")


def record(stem, seed, phones=PHONES, repeats=2):
    samples, segments = corpora.utterance(seed, phones * repeats)
    saved(f"{stem}.phn", corpora.phn(segments))
    return saved(f"{stem}.wav", wav(samples))


def tones(root="c", speakers=12, **more):
    for i in range(speakers):
        record(f"{root}/speaker{i}/0", i, **more)
    return Path(root)


def relabel(spellings):
    for path in Path("c").glob("*/*.phn"):
        rows = map(str.split, path.read_text().splitlines())
        path.write_text(corpora.phn((a, b, spellings.get(name, name)) for a, b, name in rows))


def train(*arguments, epochs=2, **more):
    return run("train", *SMALL, "--epochs", epochs, *arguments, **more).stderr


def frames_right(model, phones=PHONES):
    """Of a new recording, by the plain formula for the head."""
    metadata, tensors = reference.read_model(model)
    samples, segments = corpora.utterance(99, phones)
    features = matrix("extract", saved("new.wav", wav(samples)), "--model", model)
    chances = reference.state_posteriors(features, tensors).reshape(len(features), -1, 3).sum(2)
    centres = 200 + 160 * np.arange(len(features))
    truth = np.array(phones)[np.searchsorted([end for _, end, _ in segments], centres, "right")]
    return np.mean(np.array(json.loads(metadata["phones"]))[chances.argmax(1)] == truth)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A folder with the corpus `c` and the model `m`, and what training said."""
    folder = tmp_path_factory.mktemp("trained")
    return folder, train(tones(folder / "c"), "-o", folder / "m", epochs=20)


def test_it_learns_the_labels_and_reports_each_epoch(trained):
    folder, said = trained
    assert "learning 6 phones" in said and "from 1 of the 12 speakers" in said
    shown = [float(x) for x in re.findall(r"of 20: loss [\d.]+, ([\d.]+)% of held-out", said)]
    metadata, tensors = reference.read_model(folder / "m")
    assert np.allclose(shown, np.array(metadata["accuracy_curve"].split(","), float), atol=0.06)
    assert len(shown) == 20 and shown[-1] > 80 and frames_right(folder / "m") > 0.8
    assert metadata["format_version"] == "3"
    assert metadata["id"] == reference.model_id(metadata, tensors)
    assert metadata["layer1.kind"] == metadata["layer2.kind"] == "time-delay"
    phones = json.loads(metadata["phones"])
    assert phones[tensors["head.bigram"][phones.index("s")].argmax()] == "ix"
    after = tensors["head.trigram"].reshape(6, 6, 6)[:, phones.index("iy")].argmax(1)
    assert [phones[after[phones.index(first)]] for first in ("sil", "ih")] == ["s", "sil"]
    assert tensors["head.silence_bonus"] == 1


def edit_distance(truth, heard):
    row = np.arange(len(heard) + 1)
    for i, phone in enumerate(truth, 1):
        above, row = row, [i]
        for j, guess in enumerate(heard, 1):
            row.append(min(above[j] + 1, row[-1] + 1, above[j - 1] + (phone != guess)))
    return row[-1]


def test_it_ends_with_the_errors_on_the_held_out_speaker(trained):
    phones = ("sil", "iy", "s", "ih", "iy", "sil")
    said = train(tones(phones=phones, repeats=3), "-o", "m", epochs=10)
    shown = re.search(r"on 12 held-out phones: this model (.*)%, english-2 (.*)%\n", said).groups()
    for model, percent in zip(["m", "english-2"], shown):
        heard = run("phones", "c/speaker0/0.wav", "--model", model).stdout.decode().split()[2::3]
        errors = edit_distance(phones[1:-1] * 3, [phone for phone in heard if phone != "sil"])
        assert f"{100 * errors / 12:.1f}" == percent
    assert float(reference.read_model("m")[0]["held_out_errors"]) == float(shown[0])
    assert "english-2" not in trained[1], "it has other phones"


@pytest.mark.parametrize(
    "name, most", [("trained", 0.01), ("english-1", 0.01), ("english-2", 0.02)]
)
def test_the_served_model_is_the_plain_formula(trained, name, most):
    """A value that lies half-way between two integer steps may round either way."""
    path = trained[0] / "m" if name == "trained" else SPEECH_1.with_stem(name)
    metadata, tensors = reference.read_model(path)
    samples = np.r_[np.zeros(3000, "<i2"), samples_of(SPEECH) // 40]
    rows = matrix("extract", saved("a.wav", wav(samples)), "--model", path)
    errors = np.abs(rows - reference.features(reference.mfcc(samples, metadata), metadata, tensors))
    assert np.median(errors.max(1)) < 1e-5 and errors.max() < most


def test_the_noise_floor_is_only_for_the_encoder():
    plain = ["extract", SPEECH, "--stage", "mfcc,deltas,fbank"]
    for model in "english-2", "english-1", "speech-1":
        assert np.array_equal(matrix(*plain, "--model", model), matrix(*plain))


def test_threads_change_no_bit_and_the_seed_does():
    tones()
    for name, options in {"one": ["-j", 1], "three": ["-j", 3], "other": ["--seed", 2]}.items():
        train("c", "-o", name, *options)
    assert Path("one").read_bytes() == Path("three").read_bytes()
    assert reference.read_model("one")[0]["id"] != reference.read_model("other")[0]["id"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_resumed_run_gives_the_bytes_of_an_unbroken_one(trained, number):
    corpus, old = trained[0] / "c", saved("m", "precious")
    command = [SPARSEFEAT, "train", corpus, *SMALL, "--epochs", "20", "-o", "m"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert any("epoch 1 of" in line for line in process.stderr)
        wait_until(Path("m.checkpoint").exists)
        process.send_signal(number)
        process.communicate()
    assert process.returncode == -number and old.read_text() == "precious"
    assert "its epochs was 20, not 3" in train(corpus, "-o", "m", "--resume", epochs=3, status=1)
    relabelled = shutil.copytree(corpus, Path("c")) / "speaker5/0.phn"
    relabelled.write_text(relabelled.read_text().replace(" s\n", " iy\n"))
    assert "other data" in train("c", "-o", "m", "--resume", epochs=20, status=1)
    train(corpus, "-o", "m", "--resume", epochs=20)
    assert old.read_bytes() == (trained[0] / "m").read_bytes()


def test_two_ranks_share_the_speech(trained):
    result = under_mpi(trained[0] / "c", *SMALL, "--epochs", 20, "-j", 1, "-o", "m")
    assert result.returncode == 0 and result.stderr.count("epoch 20 of 20") == 1, result.stderr
    shared, alone = reference.read_model("m")[0], reference.read_model(trained[0] / "m")[0]
    assert shared["examples"] == alone["examples"] and frames_right("m") > 0.8


def phones_of(model):
    return json.loads(reference.read_model(model)[0]["phones"])


def posteriors(model):
    samples, _ = corpora.utterance(99, PHONES)
    return matrix("extract", saved("n.wav", wav(samples)), "--model", model, "--stage=posteriors")


@pytest.mark.parametrize("bonus", [0, 2.5])
def test_adapting_keeps_the_silence_bonus(trained, bonus):
    metadata, tensors = reference.read_model(trained[0] / "m")
    tensors = tensors | {"head.silence_bonus": np.full(1, bonus, "<f4")}
    reference.write_model("old", metadata | {"id": reference.model_id(metadata, tensors)}, tensors)
    run("train", trained[0] / "c", "--init", "old", "--epochs", 1, "-o", "m")
    assert reference.read_model("m")[1]["head.silence_bonus"] == bonus


def test_adapting_keeps_every_phone_and_blends_the_statistics(trained):
    phones, old = ("sil", "s", "iy", "ih", "sil", "iy", "s", "ih"), trained[0] / "m"
    said = run("train", tones(phones=phones), "--init", old, "-o", "m").stderr
    assert "keeping the initial model's 6 phones, and adding 0" in said
    assert "at the start" in said and re.search(r"this model .*, the initial model \d", said)
    (metadata, tensors), before = reference.read_model("m"), reference.read_model(old)
    assert phones_of("m") == phones_of(old) and metadata["init"] == before[0]["id"]
    assert frames_right("m") > frames_right(old) - 0.02, "ix and q are still heard"
    assert np.array_equal(tensors["cmvn.mean"], before[1]["cmvn.mean"])
    for name in ["head.priors", "head.bigram", "layer1.past_weights"]:
        assert 0 < np.abs(tensors[name] - before[1][name]).max() < 0.02
    assert 0 < np.abs(tensors["head.trigram"] - before[1]["head.trigram"]).max() < 0.3
    assert "another --model" in refusal("eval", "c", "--model", "m", "--refit", "--rows", "model")
    assert b"adapted from" in run("eval", "c", "--model", "m", "--rows", "model").stdout
    said = refusal("train", "c", "--init", old, "--features", 9, "-o", "n", status=2)
    assert "the initial model decides it" in said


def test_adapting_keeps_the_start_if_nothing_does_better(trained):
    """Only the first speaker, who is held out, has the right labels."""
    tones()
    right = Path("c/speaker0/0.phn").read_text()
    relabel({"s": "iy", "iy": "s"})
    saved("c/speaker0/0.phn", right)
    options = ["--init", trained[0] / "m", "--epochs", 2, "--learning-rate", 3]
    assert "kept the initial weights" in run("train", "c", *options, "-o", "m").stderr
    assert np.median(np.abs(posteriors("m") - posteriors(trained[0] / "m")).max(1)) < 1e-5


def test_adapting_adds_a_new_phone_after_the_old_ones(trained):
    phones = ("sil", "iy", "s", "q", "ih", "iy") * 3 + ("s", "ix", "sil")
    tones(phones=phones, repeats=1)
    relabel({"ix": "new"})
    said = run("train", "c", "--init", trained[0] / "m", "--epochs", 1, "-o", "m").stderr
    assert "and adding 1" in said and phones_of("m") == [*phones_of(trained[0] / "m"), "new"]
    heard = run("phones", record("n", 99, phones, 1), "--model", "m").stdout.decode().split()[2::3]
    assert heard[-2] == "new" and heard.count("new") == 1


def test_labels_that_only_split_a_phone_keep_the_whole_model(trained):
    """A third of the speech has a label that the model lacks."""
    for path in tones().glob("*/*.phn"):
        path.write_text(path.read_text().replace(" iy\n", " ee\n", 3))
    recipe = ["train", "c", "--init", trained[0] / "m", "--epochs", 5]
    said = run(*recipe, "-o", "m").stderr
    assert "6 phones, and adding 1" in said and ", the initial model" in said
    assert np.abs(reference.read_model("m")[1]["head.weights"][-3:]).min(1).min() > 0
    with subprocess.Popen([SPARSEFEAT, *map(str, recipe), "-o", "n"], stderr=subprocess.PIPE) as p:
        wait_until(lambda: Path("n.checkpoint").exists() or p.poll() is not None)
        p.kill()
    run(*recipe, "-o", "n", *["--resume"] * Path("n.checkpoint").exists())
    assert Path("n").read_bytes() == Path("m").read_bytes()


def test_adapting_to_a_timit_speaker_harms_no_other():
    data = from_environment("SPARSEFEAT_TEST_DATA")
    run("train", data / "timit-sample/dr1-fvmh0", "--init", "english-1", "--epochs", 2, "-o", "m")
    run("phones", data / "librispeech/test/460", "--model", "m", "-o", "heard")
    scorer = [sys.executable, data / "phone_errors.py", data / "librispeech/test/460", "heard"]
    assert float(call(*scorer, text=True).split("%")[0]) < 40


def test_init_takes_the_layers_for_another_phone_set(trained):
    tones()
    relabel({"iy": "a", "ih": "b", "ix": "c"})
    said = run("train", "c", "--init", trained[0] / "m", "--epochs", 1, "-o", "m").stderr
    assert "knows 3 of the 6 phones" in said and ", the initial model" not in said
    assert phones_of("m") == ["a", "b", "c", "q", "s", "sil"]
    weights = [
        reference.read_model(m)[1]["layer0.weights"].ravel() for m in ("m", trained[0] / "m")
    ]
    assert np.corrcoef(*weights)[0, 1] > 0.95


def test_adapting_matches_phones_that_are_spelled_otherwise(trained):
    spellings = {"sil": "sp", "s": "S", "iy": "IY1", "ih": "IH0"}
    tones(phones=tuple(spellings) * 2)
    for path in list(Path("c").rglob("*.phn")):
        rows = map(str.split, path.read_text().splitlines())
        labels = corpora.phn((int(a) * 625, int(b) * 625, spellings[name]) for a, b, name in rows)
        if path.parent.name == "speaker0":  # These are too rare to be classes of their own.
            labels = labels.replace("IY1", "IY0", 1).replace("IY1", "IY2", 1)
        saved(path.with_suffix(".lab"), labels)
        path.unlink()
    options = ["--init", trained[0] / "m", "--epochs", 1, "--learning-rate", 1e-6]
    assert "left out" not in run("train", "c", *options, "-o", "m").stderr
    assert phones_of("m") == ["IH", "IX", "IY", "Q", "S", "sp"]
    assert np.median(np.abs(posteriors("m") - posteriors(trained[0] / "m")).max(1)) < 1e-3


def test_non_speech_is_learned_as_silence(trained):
    """The sound is a phone's own tone with a second one beside it."""
    samples, _ = corpora.utterance(50, ("iy",) * 20)
    chord = samples / 2 + 2000 * np.sin(np.arange(len(samples)) * 2.2)
    saved("sounds/a.wav", wav(chord.astype("<i2")))
    corpus = trained[0] / "c"
    train(corpus, "--non-speech", "sounds", "-o", "m", epochs=20)

    def silence(model):
        return matrix("extract", "sounds/a.wav", "--model", model, "--stage=posteriors")[:, -1]

    assert silence("m").mean() > 0.7 > 0.4 > silence(trained[0] / "m").mean()
    assert reference.read_model("m")[1]["head.silence_bonus"] == 2
    assert frames_right("m") > 0.8
    assert "cannot go with" in train(corpus, "--non-speech=sounds", "--perturb=no", "-on", status=2)
    assert "only for" in refusal("train", corpus, "--non-speech", "sounds", "-o", "n", status=2)
    saved("sounds/a.wav", wav(np.zeros(9, "<i2")))
    assert "names no sound" in train(corpus, "--non-speech", "sounds", "-o", "n", status=1)


def test_non_speech_must_be_one_corpus_with_some_sound_in_it():
    saved("zeros/a.wav", wav(np.zeros(16000, "<i2")))
    recipe = ["train", tones(), *SMALL, "-o", "m", "--non-speech", "zeros"]
    assert "names no sound" in refusal(*recipe)
    assert "takes one corpus" in refusal(*recipe, "--non-speech", "c", status=2)


def test_init_gives_a_head_to_a_model_that_learned_without_labels():
    run("train", tones(), "--init", "speech-1", "--epochs", 1, "-o", "m")
    assert frames_right("m") > 0.8


def test_the_portable_kernel_learns_as_the_fastest_does(trained):
    train(trained[0] / "c", "-o", "m", epochs=20, env={"SPARSEFEAT_KERNEL": "plain"})
    assert frames_right("m") > 0.8


def test_labels_may_be_elsewhere_for_training_and_refitting():
    for path in tones(speakers=8, repeats=5).glob("*/*.phn"):
        saved("labels" / path.relative_to("c"), path.read_text())
        path.unlink()
    assert "0 recordings have labels" in refusal("train", "c", *SMALL, "-o", "m")
    train("c", "--labels", "labels", "-o", "m")
    options = "--labels labels --model m --refit --rows model --folds 2 --cost 1 --json".split()
    assert json.loads(run("eval", "c", *options).stdout)["rows"][0]["accuracy"] > 0.9


def test_timit_is_learned_from_train_alone_with_folded_phones():
    corpora.ldc_tree("t", [f"fab{c}0" for c in "abcdefghijkl"], ["mdab0"])
    saved("T/TEST/DR1/MDAB0/SI1.WAV", sphere(np.zeros(0))[:30])
    assert "24 utterances of 12 speakers" in train("T", "-o", "m")
    assert json.loads(reference.read_model("m")[0]["phones"]) == ["ih", "ix", "iy", "s", "sil"]


def test_info_and_plots(trained):
    model = trained[0] / "m"
    said = run("info", model).stdout.decode()
    assert re.search(r"^phones +ih ix iy q s sil$", said, re.M) and "held_out_accuracy" in said
    for kind in (["curve"], ["filters"], ["filters", "--layer", 1], ["features", SPEECH]):
        picture = run("plot", *kind, "--model", model, "--format", "png", "-o", "-").stdout
        assert picture.startswith(b"\x89PNG")


def test_plain_training_mentions_labels_only_where_there_are_some():
    plain = ["train", tones(speakers=2), "--features", 4, "-o", "m"]
    assert "--supervised" in run(*plain).stderr
    for path in Path("c").glob("*/*.phn"):
        path.unlink()
    assert "--supervised" not in run(*plain).stderr


def test_a_rare_class_and_one_misfit_are_left_out_with_a_warning():
    tones()
    saved("c/speaker3/0.phn", "0 800 rare\n800 9000 iy\n")
    saved("c/speaker4/0.phn", "0 9000 s\n9000 90000 iy\n")
    said = train("c", "-o", "m", status=1)
    assert "rare (4)" in said and re.search("left out.*speaker4/0.phn", said)
    assert "rare" not in reference.read_model("m")[0]["phones"]


def stretch_labels():
    for path in tones().glob("*/*.phn"):
        rows = map(str.split, path.read_text().splitlines())
        path.write_text(corpora.phn((3 * int(a), 3 * int(b), phone) for a, b, phone in rows))


def shuffle_labels(repeats=24):
    rng = np.random.default_rng(0)
    for path in tones(repeats=repeats).glob("*/*.phn"):
        rows = [line.split() for line in path.read_text().splitlines()]
        path.write_text(corpora.phn((a, b, rng.choice(PHONES)) for a, b, _ in rows))


@pytest.mark.parametrize(
    "make, options, cause",
    [
        (lambda: tones(speakers=2), [], "too few labels"),
        (stretch_labels, [], "do not fit their audio"),
        (shuffle_labels, [], "nothing was learned"),
        (lambda: shuffle_labels(2), [], "nothing was learned"),
        (tones, ["--learning-rate", 1000], "diverged"),
    ],
    ids=["few", "stretched", "shuffled", "few shuffled", "diverging"],
)
def test_a_run_that_cannot_learn_says_why_and_harms_no_model(make, options, cause):
    make()
    shutil.copy(SPEECH_1, "m")
    assert cause in train("c", "-o", "m", *options, status=1)
    assert Path("m").read_bytes() == SPEECH_1.read_bytes() and not Path("m.checkpoint").exists()
