import os
import pty
import subprocess
from pathlib import Path

import numpy as np

import reference
from audio import BOOK, SPEECH, saved, sweep, wav
from programs import SPARSEFEAT, matrix, refusal, run


def trained(*options, corpus=BOOK, name="m"):
    run("train", corpus, "-o", name, "--features", 20, *options)
    return reference.read_model(name)


def test_training_makes_features_sparser_at_unit_rms():
    statics = [matrix("extract", path, "--stage", "mfcc") for path in BOOK.glob("*.wav")]
    costs = []
    for iterations in (0, 8):
        metadata, tensors = trained("--iterations", iterations)
        x = np.vstack(
            [reference.windows(reference.normalised(s, metadata, tensors), 5) for s in statics]
        )
        u = (x - tensors["layer0.mean"]) @ tensors["layer0.weights"].T / tensors["layer0.scale"]
        assert np.allclose(u.mean(0), 0, atol=1e-4) and np.allclose((u * u).mean(0), 1, atol=1e-4)
        assert (metadata["iterations_run"], metadata["examples"]) == (str(iterations), str(len(x)))
        costs.append(np.abs(reference.unit_length(u)).sum(1).mean())
    assert costs[1] < 0.97 * costs[0]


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
    saved("bad/a.wav", SPEECH.read_bytes())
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
