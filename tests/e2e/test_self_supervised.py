"""Training without labels, by predicting clusters of the audio."""

import json
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import corpora
import reference
from audio import VOICE, saved, wav
from programs import SPARSEFEAT, matrix, refusal, run, under_mpi

SMALL = "--self-supervised --features 16,8 --context 1 --pretraining 3".split()
PHONES = ("sil", "iy", "s", "ix", "q", "ih", "iy", "sil") * 3


def tones(root="c", count=8):
    for i in range(count):
        saved(f"{root}/speaker{i}/0.wav", wav(corpora.utterance(i, PHONES)[0]))
    return root


def separability(model):
    """The share of frames that a linear classifier gets right, in noise that it has not met."""

    def frames(seed, noise):
        samples, segments = corpora.utterance(seed, PHONES)
        samples = samples + np.random.default_rng(seed).normal(0, noise, len(samples))
        rows = matrix("extract", saved("n.wav", wav(samples.astype("<i2"))), "--model", model)
        centres = 200 + 160 * np.arange(len(rows))
        return rows, np.array(PHONES)[np.searchsorted([s[1] for s in segments], centres, "right")]

    return LinearDiscriminantAnalysis().fit(*frames(50, 0)).score(*frames(51, 1500))


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A folder with the corpus `c` and the model `m`, and what training said."""
    folder = tmp_path_factory.mktemp("trained")
    command = ["train", tones(folder / "c"), *SMALL, "--epochs", 30, "-j", 1, "-o", folder / "m"]
    return folder, run(*command).stderr


def test_it_beats_the_same_network_untrained(trained):
    folder, said = trained
    run("train", folder / "c", *SMALL, "--epochs", 1, "--learning-rate", 0, "-o", "untrained")
    assert separability(folder / "m") > max(separability("untrained") + 0.1, 0.7)
    assert "epoch 30 of 30: loss" in said and "held-out" not in said


def test_the_model_has_no_head_until_labels_give_it_one(trained):
    model = trained[0] / "m"
    metadata, tensors = reference.read_model(model)
    assert metadata["method"] == "self-supervised" and metadata["layer1.kind"] == "time-delay"
    assert not any(name.startswith("head") for name in tensors)
    assert "no phone head" in refusal("phones", trained[0] / "c/speaker0/0.wav", "--model", model)
    run("plot", "curve", "--model", model, "-o", "curve.png")
    for i in range(12):
        samples, segments = corpora.utterance(i, PHONES)
        saved(f"labelled/{i}/0.phn", corpora.phn(segments))
        saved(f"labelled/{i}/0.wav", wav(samples))
    said = run("train", "labelled", "--init", model, "--epochs", 5, "-o", "m").stderr
    adapted, weights = reference.read_model("m")
    assert float(adapted["held_out_accuracy"]) > 75 and "knows 0" not in said
    assert np.corrcoef(*(t["layer0.weights"].ravel() for t in (tensors, weights)))[0, 1] > 0.9
    run("train", "labelled", *SMALL, "--epochs", 1, "-o", "quick")
    options = "--rows random,model --refit --cost 1 --folds 2 --json".split()
    report = json.loads(run("eval", "labelled", "--model", "quick", *options).stdout)
    assert [row["width"] for row in report["rows"]] == [81, 81]


def test_a_clip_too_short_to_show_its_voice_is_normalised_like_the_corpus():
    """With only each clip's own statistics, the share would be about 0.86."""
    samples = np.concatenate([corpora.utterance(i, PHONES)[0] for i in range(8)])
    for i in range(len(samples) // 1200):
        saved(f"clips/{i}/0.wav", wav(samples[1200 * i :][:1200]))
    run("train", "clips", *SMALL, "--epochs", 30, "-o", "m")
    assert separability("m") > 0.9


def test_clips_of_one_frame_can_be_clustered():
    samples = np.concatenate([corpora.utterance(i, PHONES)[0] for i in range(8)])
    for i in range(1100):
        saved(f"clips/{i}/0.wav", wav(samples[160 * i :][:400]))
    assert "13 clusters" in run("train", "clips", *SMALL, "--epochs", 1, "-o", "m").stderr


def test_threads_and_resuming_change_no_bit(trained):
    recipe = ["train", trained[0] / "c", *SMALL, "--epochs", "30", "-j", "3", "-o", "m"]
    with subprocess.Popen([SPARSEFEAT, *recipe], stderr=subprocess.PIPE, text=True) as process:
        assert any("epoch 1 of" in line for line in process.stderr)
        process.send_signal(signal.SIGINT)
        process.communicate()
    run(*recipe, "--resume")
    assert Path("m").read_bytes() == (trained[0] / "m").read_bytes()


def test_two_ranks_learn_good_features_too(trained):
    result = under_mpi(trained[0] / "c", *SMALL, "--epochs", 30, "-j", 1, "-o", "m")
    assert result.returncode == 0, result.stderr
    assert separability("m") > 0.7


def test_plain_training_mentions_it_from_half_an_hour():
    quick = ["--method", "random", "--features", 2, "--context", 0, "-o", "m"]
    paths = sorted(VOICE.glob("wav/*.wav"))
    for count, is_mentioned in [(20, False), (200, True)]:
        listed = saved("some.list", "\n".join(map(str, paths[:count])))
        assert ("--self-supervised" in run("train", listed, *quick).stderr) == is_mentioned


def test_refusals():
    assert "too little audio" in refusal("train", tones(count=1), *SMALL, "-o", "m")
    saved("zeros/a.wav", wav(np.zeros(200000, "<i2")))
    assert "nothing to learn from" in refusal("train", "zeros", *SMALL, "-o", "m")
    for more in ["--supervised"], ["--method", "rica"]:
        assert "method of its own" in refusal("train", "c", *SMALL, *more, "-o", "m", status=2)
    said = refusal("train", "c", *SMALL, "--init", "speech-1", "-o", "m", status=2)
    assert "learn from labels" in said
