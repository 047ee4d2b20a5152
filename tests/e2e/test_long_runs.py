"""Training that is normalised, interrupted, resumed or shared among MPI ranks."""

import os
import resource
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

import corpora
import reference
from audio import BOOK, saved
from programs import SPARSEFEAT, matrix, refusal, run, under_mpi, wait_until


def curve(metadata, layer=0):
    return np.array(metadata[f"layer{layer}.curve"].split(","), float)


@pytest.mark.parametrize("mode", ["none", "causal", "utterance", "speaker"])
def test_training_normalises_as_serving_does(mode):
    """If it does, each feature of the training set has an RMS of 1 before the frame is scaled."""
    root = corpora.speakers("c", 2)
    run(
        "train",
        root,
        "-o",
        "m",
        "--method",
        "random",
        "--features",
        6,
        "--cmvn",
        mode,
        "--context",
        1,
    )
    run("extract", root, "--model", "m", "--stage", "mfcc,features", "-o", "out")
    metadata, tensors = reference.read_model("m")
    windows = []
    for speaker in Path("out").iterdir():
        served = [np.load(path) for path in speaker.iterdir()]
        known = np.vstack(served)[:, :13] if mode == "speaker" else None
        for rows in served:
            windows.append(
                reference.windows(reference.normalised(rows[:, :13], metadata, tensors, known), 1)
            )
            wanted = reference.split(reference.encode(windows[-1], metadata, tensors))
            assert np.abs(rows[:, 13:] - wanted).max() < 1e-4
    u = (np.vstack(windows) - tensors["layer0.mean"]) @ tensors["layer0.weights"].T
    assert np.allclose(np.sqrt((u * u).mean(0)), tensors["layer0.scale"], rtol=1e-4)


def test_a_telephone_model():
    run("train", BOOK, "-o", "m", "--bands", 15, "--rate", 8000, "--features", 4, "--iterations", 1)
    metadata = reference.read_model("m")[0]
    assert (metadata["frame_length"], metadata["frame_shift"], metadata["bands"]) == (
        "200",
        "80",
        "15",
    )
    assert matrix("extract", next(BOOK.glob("*0880.wav")), "--model", "m").shape == (297, 8)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_keeps_the_old_model_and_resumes(number):
    np.save("x.npy", np.random.default_rng(0).laplace(size=(3000, 30)))
    old = saved("m", "precious")
    common = [
        "train",
        "x.npy",
        "-o",
        "m",
        "--method",
        "sparse-coding",
        "--features",
        "20",
        "--tolerance",
        "0",
    ]
    with subprocess.Popen([SPARSEFEAT, *common, "--iterations", "1000000"]) as process:
        wait_until(Path("m.checkpoint").exists)
        process.send_signal(number)
    assert process.returncode == -number and old.read_text() == "precious"
    assert sorted(os.listdir()) == ["m", "m.checkpoint", "x.npy"]
    done = len(reference.read_model("m.checkpoint")[1]["curve"])

    assert "its seed was 1, not 2" in refusal(*common, "--seed", 2, "--resume")
    run(*common, "--iterations", done + 2, "--resume")
    assert not Path("m.checkpoint").exists()
    run(*common, "--iterations", done + 2, "-o", "unbroken")
    resumed, unbroken = reference.read_model("m"), reference.read_model("unbroken")
    assert np.allclose(curve(resumed[0]), curve(unbroken[0]), rtol=1e-5)
    assert np.allclose(resumed[1]["layer0.weights"], unbroken[1]["layer0.weights"], atol=1e-3)
    assert "m.checkpoint: cannot read" in refusal(*common, "--resume")


def test_resuming_keeps_the_finished_layers():
    np.save("x.npy", np.random.default_rng(0).laplace(size=(300, 4)))
    common = ["train", "x.npy", "-o", "m", "--features", "3,600", "--iterations", 3]
    assert "--resume" in run(*common, status=1, preexec_fn=lambda: limit_files(9500)).stderr
    metadata, kept = reference.read_model("m.checkpoint")
    assert metadata["finished_layers"] == "1"
    run(*common, "--resume")
    metadata, tensors = reference.read_model("m")
    assert np.array_equal(tensors["layer0.weights"], kept["layer0.weights"])
    assert curve(metadata, 1)[0] == pytest.approx(kept["curve"][0]) and len(curve(metadata, 1)) == 3


def limit_files(size):
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def test_a_full_disk_keeps_the_old_model():
    old = saved("m", "precious")
    said = refusal("train", BOOK, "-o", old, "--features", 9, preexec_fn=lambda: limit_files(3000))
    assert "cannot write" in said and old.read_text() == "precious"


@pytest.mark.parametrize("mode", ["causal", "speaker"])
def test_two_ranks_learn_what_one_process_does(mode):
    common = [corpora.speakers("c", 3, 3), "--features", 9, "--iterations", 2, "--cmvn", mode]
    result = under_mpi(*common, "-o", "shared")
    assert result.returncode == 0 and result.stderr.count("wrote shared") == 1, result.stderr
    run("train", *common, "-o", "alone")
    shared, alone = reference.read_model("shared"), reference.read_model("alone")
    assert shared[0]["examples"] == alone[0]["examples"]
    assert np.allclose(curve(shared[0]), curve(alone[0]), rtol=1e-5)
    difference = shared[1]["layer0.weights"] - alone[1]["layer0.weights"]
    assert np.linalg.norm(difference) < 1e-4 * np.linalg.norm(alone[1]["layer0.weights"])


def test_a_bad_file_on_one_rank_is_left_out():
    saved(corpora.speakers("c", 1) / "speaker0/1.wav", "this is not audio")
    result = under_mpi("c", "-o", "m")
    assert result.returncode != 0 and "1.wav: not audio" in result.stderr and Path("m").exists()
