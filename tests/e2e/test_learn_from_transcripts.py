"""Training from transcripts, on sentences of tones whose true times are known."""

import json
import re
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

import corpora
import reference
from audio import BOOK, samples_of, saved, wav
from programs import SPARSEFEAT, refusal, run, under_mpi, wait_until

SMALL = "--features 24,24 --context 1 --pretraining 3 --perturb no".split()
WORDS = {"see": "s iy", "is": "ih s", "eke": "iy q ix", "kiss": "q ih s", "a": "ix"}
LETTERS = {"iy": "и", "ih": "ы", "ix": "ä", "s": "s", "q": "q"}


def sentence(seed):
    """Its words, samples and segments. No phone follows itself, since nothing would show where."""
    rng, words, phones = np.random.default_rng(seed), [], ["sil"]
    while len(words) < 6:
        word = rng.choice(list(WORDS))
        if WORDS[word].split()[0] != phones[-1]:
            words.append(word)
            phones += WORDS[word].split()
    return words, *corpora.utterance(seed, (*phones, "sil"))


def make_corpus(root="c", count=24, spell=str, around=np.zeros(0, "<i2")):
    for i in range(count):
        words, samples, _ = sentence(i)
        saved(f"{root}/s{i % 12}/{i}.wav", wav(np.r_[around, samples, around[::-1]]))
        saved(f"{root}/s{i % 12}/{i}.txt", " ".join(map(spell, words)).capitalize() + ".")
    return saved(f"{root}.dict", "".join(f"{word} {phones}\n" for word, phones in WORDS.items()))


def recipe(corpus="c", epochs=20):
    return [corpus, "--dictionary", f"{corpus}.dict", *SMALL, "--epochs", str(epochs)]


def frames_right(model, names=None):
    """Of a new sentence, by its true times."""
    _, samples, segments = sentence(99)
    said = run("phones", saved("new.wav", wav(samples)), "--model", model).stdout.decode()
    heard = [line.split("\t") for line in said.splitlines()]
    times = np.arange(200, len(samples) - 400, 160)
    truth = np.searchsorted([end for _, end, _ in segments], times, "right")
    guess = np.searchsorted([16000 * float(end) for _, end, _ in heard], times, "right")
    phones = [(names or {}).get(phone, phone) for _, _, phone in segments]
    return np.mean([phones[a] == heard[b][2] for a, b in zip(truth, guess)])


def phones_of(model):
    return sorted(json.loads(reference.read_model(model)[0]["phones"]))


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A folder with the corpus `c` and the model `m`, and what training said."""
    folder = tmp_path_factory.mktemp("trained")
    make_corpus(folder / "c")
    return folder, run("train", *recipe(folder / "c"), "-j", 1, "-o", folder / "m").stderr


def test_a_flat_start_finds_the_true_times(trained):
    folder, said = trained
    assert phones_of(folder / "m") == ["ih", "ix", "iy", "q", "s", "sil"]
    assert frames_right(folder / "m") > 0.85
    assert said.count("realigned 24 transcripts, of which 0 do not fit") == 4


def test_clicks_and_long_silences_do_not_mislead_the_start():
    around = np.random.default_rng(0).normal(0, 200, 24000).astype("<i2")
    around[800:900] = 30000 * (-1) ** np.arange(100)
    make_corpus(around=around)
    run("train", *recipe(epochs=10), "-o", "m")
    assert frames_right("m") > 0.85


def test_letters_are_phones():
    make_corpus(spell=lambda word: "".join(LETTERS[phone] for phone in WORDS[word].split()))
    run("train", "c", "--dictionary", "letters", *SMALL, "--epochs", 20, "-o", "m")
    assert phones_of("m") == sorted([*LETTERS.values(), "sil"])
    assert frames_right("m", LETTERS) > 0.85


def test_what_does_not_fit_is_named_and_an_unknown_word_is_not(trained):
    make_corpus()
    saved("c/s1/1.txt", "is " * 18)
    saved("c/s2/2.txt", "kiss " * 60)
    saved("c/s3/3.txt", Path("c/s3/3.txt").read_text().replace("see", "zebra").replace("is", "7"))
    Path("c/s4/4.txt").unlink()
    said = run("train", *recipe(), "-o", "m", status=1).stderr
    assert "left out: c/s1/1.wav: the transcript does not fit" in said and "most are over" in said
    assert "left out: c/s2/2.wav: the transcript is too long" in said
    assert "left out the 2 named above" in said and "aligned as spn: " in said
    assert "left out 1 of 24 recordings, which have no labels and no transcript" in said
    assert frames_right("m") > 0.85


def test_there_is_no_model_if_most_transcripts_do_not_fit():
    make_corpus()
    for i in range(13):
        saved(f"c/s{i % 12}/{i}.txt", "kiss " * 60)
    assert "most transcripts do not fit" in refusal("train", *recipe(), "-o", "m")


def test_recordings_with_phone_times_keep_them():
    """They have a phone that no transcript could teach, and wrong transcripts."""
    make_corpus()
    for i in range(30, 42):
        samples, segments = corpora.utterance(i, ("sil", "s", "iy", "zh", "ih", "q", "ix") * 3)
        saved(f"c/s{i % 12}/{i}.phn", corpora.phn(segments).upper())
        saved(f"c/s{i % 12}/{i}.txt", "a a a")
        path = saved(f"c/s{i % 12}/{i}.wav", wav(samples))
    said = run("train", *recipe(), "-o", "m").stderr
    assert "realigned 24 transcripts" in said and frames_right("m") > 0.85
    assert phones_of("m") == ["ih", "ix", "iy", "q", "s", "sil", "zh"]
    assert b"zh" in run("phones", path, "--model", "m").stdout
    assert "most of their phones" in refusal("train", "c", "--dictionary", "letters", "-o", "other")


def test_a_model_adapts_from_transcripts(trained):
    make_corpus(count=12)
    said = run("train", "c", "--dictionary", "c.dict", "--init", trained[0] / "m", "-o", "m").stderr
    assert "keeping the initial model's 6 phones, and adding 0" in said
    assert said.index("realigned 12") < said.index("at the start") and frames_right("m") > 0.85


def test_a_long_recording_keeps_the_parts_that_fit():
    said = re.findall(r"<s> (.*) </s> \((.*)\)", (BOOK / "transcription").read_text())
    samples = np.concatenate([samples_of(BOOK / f"{name}.wav") for _, name in said * 2])
    saved("c/a.wav", wav(samples))
    sentences = [(i, i + 1, text) for i, (text, _) in enumerate(said * 2) if i != 6]
    saved("c/a.TextGrid", corpora.textgrid({"reader": sentences}))
    command = "train c --dictionary cmu --init english-2 --epochs 1 -o m".split()
    told = run(*command, status=1).stderr
    assert re.search(r"left out: [5-9] s of c/a.wav: .* have no words, from 3[12]", told), told
    assert float(reference.read_model("m")[0]["held_out_accuracy"]) > 60


def test_threads_and_resuming_change_no_bit(trained):
    shutil.copytree(trained[0] / "c", "c")
    shutil.copy(trained[0] / "c.dict", "c.dict")
    command = [SPARSEFEAT, "train", *recipe(), "-j", "3", "-o", "m"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert any("realigned" in line for line in process.stderr)
        process.send_signal(signal.SIGINT)
        process.communicate()
    wait_until(Path("m.checkpoint").exists)
    text = Path("c/s5/5.txt").read_text()
    saved("c/s5/5.txt", text + " a")
    assert "other" in run("train", *recipe(), "-o", "m", "--resume", status=1).stderr
    saved("c/s5/5.txt", text)
    run("train", *recipe(), "-o", "m", "--resume")
    assert Path("m").read_bytes() == (trained[0] / "m").read_bytes()


def test_two_ranks_align_their_own_shares(trained):
    result = under_mpi(*recipe(trained[0] / "c"), "-j", 1, "-o", "m")
    assert result.returncode == 0 and "realigned 24 transcripts" in result.stderr, result.stderr
    assert frames_right("m") > 0.85


def test_train_mentions_transcripts_that_it_does_not_use(trained):
    corpus = trained[0] / "c"
    assert "add --dictionary" in run("train", corpus, "--features", 4, "-o", "m").stderr
    assert "add --dictionary" in refusal("train", corpus, "--supervised", "-o", "other")
    assert "add --dictionary" not in trained[1]


def test_refusals(trained):
    dictionary = make_corpus(count=2)
    assert "--text needs --dictionary" in refusal("train", "c", "--text", "c", "-o", "m", status=2)
    assert "too few labels" in refusal("train", *recipe(), "-o", "m")
    for output in "c/s0/0.txt", dictionary:
        before = Path(output).read_bytes()
        run("train", *recipe(), "-o", output, status=1)
        assert Path(output).read_bytes() == before
    saved("c.dict", "zebra z iy\n")
    assert "has no word of the transcripts" in refusal("train", *recipe(), "-o", "m")
    for path in Path("c").glob("*/*.txt"):
        path.unlink()
    assert "no transcript was found" in refusal("train", *recipe(), "-o", "m")
