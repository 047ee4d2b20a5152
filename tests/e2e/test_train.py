import os
import pty
import subprocess
from pathlib import Path

import numpy as np
import pytest

import reference
from audio import BOOK, SPEECH, samples_of, saved, sweep, wav
from programs import SPARSEFEAT, matrix, refusal, run


def trained(*options, corpus=BOOK, name="m"):
    run("train", corpus, "-o", name, "--features", 20, *options)
    return reference.read_model(name)


def responses(*options):
    """A model's metadata, and its u for each frame that it was trained on."""
    metadata, tensors = trained(*options)
    statics = [matrix("extract", path, "--stage", "mfcc") for path in sorted(BOOK.glob("*.wav"))]
    x = np.vstack(
        [reference.windows(reference.normalised(s, metadata, tensors), 5) for s in statics]
    )
    return (
        metadata,
        reference.responses(x, tensors),
    )


def test_training_makes_features_sparser_at_unit_rms():
    costs = []
    for iterations in (0, 8):
        metadata, u = responses("--iterations", iterations, "--offsets", 0)
        assert np.allclose(u.mean(0), 0, atol=1e-4) and np.allclose((u * u).mean(0), 1, atol=1e-4)
        assert (metadata["iterations_run"], metadata["examples"]) == (str(iterations), str(len(u)))
        costs.append(np.abs(reference.unit_length(u)).sum(1).mean())
    assert costs[1] < 0.97 * costs[0]


def test_offsets_add_a_bounded_constant_and_keep_unit_rms():
    _, centred = responses("--offsets", 0)
    _, u = responses("--offsets", 2)
    offsets = u.mean(0) / u.std(0)
    np.testing.assert_allclose(u / u.std(0) - offsets, centred, atol=1e-3)
    np.testing.assert_allclose((u * u).mean(0), 1, atol=1e-3)
    assert -2 < offsets.min() < -1 and 1 < offsets.max() < 2


def test_offsets_are_biases():
    plain, without = trained("--offsets", 0)
    metadata, tensors = trained()
    assert plain["format_version"] == metadata["format_version"] == "2"
    assert set(tensors) - set(without) == {"layer0.bias"}
    assert np.array_equal(tensors["layer0.mean"], without["layer0.mean"])
    assert metadata["id"] == reference.model_id(metadata, tensors)
    rows = matrix("extract", SPEECH, "--model", "m", "--stage", "mfcc,features")
    assert np.abs(rows[:, 13:] - reference.features(rows[:, :13], metadata, tensors)).max() < 1e-4


def test_training_stops_at_the_first_iteration_past_the_drift_limit():
    metadata, last = responses("--drift", 0.3, "--iterations", 200)
    assert metadata["stop_reason"] == "drift limit"
    _, start = responses("--iterations", 0)
    _, before = responses("--iterations", int(metadata["iterations_run"]) - 1)
    drifts = [1 - np.corrcoef(start.T, u.T).diagonal(20).mean() for u in (before, last)]
    assert drifts[0] < 0.3 <= drifts[1]
    assert trained()[0]["stop_reason"] == "drift limit"


def test_local_filters_climb_the_mel_scale():
    def misplacement(start):
        _, tensors = trained("--method", "random", "--prepare", "none", "--start", start)
        places = (np.arange(23) + 0.5) / 23
        cosines = np.cos(np.pi * np.outer(np.arange(1, 13), places))
        power = ((tensors["layer0.weights"].reshape(20, 33, 13)[..., 1:] @ cosines) ** 2).sum(1)
        return np.abs(places[power.argmax(1)] - (np.arange(20) + 0.5) / 20).mean()

    assert misplacement("local") < 0.08 and misplacement("dense") > 0.2


def test_the_features_forget_the_recording_level():
    samples = np.tile(samples_of(SPEECH), 10)[: 20 * 16000].astype("<f4") / 32768
    paths = [saved(f"{gain}.wav", wav(samples * gain)) for gain in (1, 0.1)]

    def change(*options):
        loud, quiet = (matrix("extract", path, *options)[-100:] for path in paths)
        return np.abs(loud - quiet).max()

    trained(name="default")
    trained("--cmvn", "none", name="none")
    assert max(change("--model", "speech-1"), change("--model", "default")) < 0.01
    assert change() < 0.03
    assert change("--model", "none") > 0.1


def test_plain_is_the_papers_recipe():
    paper = "--cmvn none --prepare standardise --start dense --offsets 0 --iterations 200".split()
    trained("--max-examples", 200, "--plain", name="a")
    trained("--max-examples", 200, *paper, name="b")
    assert Path("a").read_bytes() == Path("b").read_bytes()
    assert trained("--cmvn", "causal", "--plain", "--iterations", 0)[0]["cmvn"] == "causal"


@pytest.mark.parametrize(
    "setting, obstacle, fallback",
    [
        ("start=local", "--prepare=pca", "dense"),
        ("offsets=1", "--context=1", "0"),
        ("offsets=1", "--activation=log", "0"),
        ("offsets=1", "--method=kmeans", "0"),
    ],
)
def test_what_cannot_apply_is_left_out_or_if_asked_for_refused(setting, obstacle, fallback):
    name = setting.split("=")[0]
    assert name in refusal("train", BOOK, "-o", "m", f"--{setting}", obstacle, status=2)
    assert trained(obstacle, "--iterations", 1)[0][name] == fallback


def test_the_seed_decides_the_bytes_and_the_thread_count_does_not():
    for copy in range(4):  # enough frames for several blocks
        Path(f"corpus/{copy}").parent.mkdir(exist_ok=True)
        Path(f"corpus/{copy}").symlink_to(BOOK)
    for name, jobs, seed in [("a", 1, 5), ("b", 3, 5), ("c", 3, 6)]:
        trained("--jobs", jobs, "--seed", seed, "--iterations", 3, corpus="corpus", name=name)
    assert Path("a").read_bytes() == Path("b").read_bytes() != Path("c").read_bytes()


def test_a_progress_bar_shows_only_on_a_terminal():
    assert "\r" not in run("train", BOOK, "-o", "m", "--features", 4).stderr
    ours, theirs = pty.openpty()
    subprocess.run(
        [SPARSEFEAT, "train", BOOK, "-o", "m", "--features", "4"], stderr=theirs, check=True
    )
    shown = os.read(ours, 65536)
    os.close(ours)
    os.close(theirs)
    assert b"\rtraining   [" in shown and b"wrote m" in shown


def test_a_corpus_with_nothing_to_learn_from():
    saved("empty/notes.txt", "no audio")
    saved("short/a.wav", wav(sweep()[:300]))
    saved("silent/a.wav", wav(sweep() * 0))
    saved("bad/b.wav", "this is not audio")
    for corpus, cause in [
        ("empty", "no audio files"),
        ("absent", "No such file"),
        ("short", "one frame"),
        ("silent", "silence"),
        ("bad", "b.wav: not audio"),
    ]:
        said = refusal("train", corpus, "-o", "m")
        assert corpus in said and cause in said
