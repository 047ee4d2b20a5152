"""Streams that choose their own front end, and half precision."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
import sparsefeat

from audio import BOOK, SPEECH, converted, saved
from programs import from_environment, matrix, refusal, run
from tables import read_ark

HIRES = "--bands 40 --cepstra 40 --low-freq 20 --high-freq -400 --use-energy no"
KALDI_NAMES = {
    "--bands": "--num-mel-bins",
    "--cepstra": "--num-ceps",
    "--rate": "--sample-frequency",
}


@pytest.mark.parametrize(
    "stage, options",
    [
        ("fbank", ""),
        ("fbank", "--bands 80"),
        ("fbank", "--bands 128"),
        ("fbank", "--bands 40 --low-freq 64 --high-freq 7000 --use-energy yes"),
        ("fbank", "--rate 8000"),
        ("mfcc", ""),
        ("mfcc", HIRES),
        ("mfcc", "--bands 80"),
        ("mfcc", "--rate 8000"),
        ("mfcc", "--rate 8000 --bands 40 --cepstra 40 --low-freq 40 --high-freq -200"),
        ("mfcc", "--rate 22050"),
    ],
)
def test_against_kaldi_itself(stage, options):
    program = from_environment("SPARSEFEAT_KALDI") / f"compute-{stage}-feats"
    given = dict(zip(options.split()[::2], options.split()[1::2]))
    speech = next(BOOK.glob("*0870.wav")).read_bytes()
    saved("a.wav", converted(speech, "-t", "wav", "-r", given.get("--rate", "16000")))
    words = {"yes": "true", "no": "false"}
    theirs = [f"{KALDI_NAMES.get(k, k)}={words.get(v, v)}" for k, v in given.items()]
    command = [program, "--dither=0", *theirs, f"scp:{saved('scp', 'a a.wav')}", "ark:-"]
    kaldi = read_ark(subprocess.check_output(command))["a"]
    ours = matrix("extract", "a.wav", "--stage", stage, *options.split())
    assert ours.shape == kaldi.shape and np.abs(ours - kaldi).max() < 0.01


def test_mfcc_without_the_energy_are_the_whole_cosine_transform_of_fbank():
    rows = matrix("extract", SPEECH, "--stage", "mfcc,fbank", *HIRES.split()).astype(float)
    k = np.arange(40)[:, None]
    dct = np.sqrt((2 - (k == 0)) / 40) * np.cos(np.pi * k * (np.arange(40) + 0.5) / 40)
    assert np.allclose(
        rows[:, :40], rows[:, 40:] @ (dct * (1 + 11 * np.sin(np.pi * k / 22))).T, atol=2e-3
    )


def test_every_route_takes_the_same_choices(daemon):
    options = ["--stage", "deltas,fbank", "--rate", 8000, *HIRES.split()]
    rows = matrix("extract", SPEECH, *options)
    assert rows.shape == (108, 160)
    assert np.array_equal(matrix("stream", SPEECH, *options, "--socket", daemon.socket), rows)
    for name in "ab":
        saved(f"c/{name}.wav", SPEECH.read_bytes())
    run("extract", "c", *options, "-j", 2, "-o", "out")
    assert np.array_equal(np.load("out/b.npy"), rows)
    keywords = dict(bands=40, cepstra=40, low_freq=20, high_freq=-400, use_energy=False)
    keywords |= dict(stage="deltas,fbank", resample_to=8000, socket=daemon.socket)
    with sparsefeat.Stream(SPEECH, **keywords) as stream:
        assert np.array_equal(np.concatenate(list(stream)), rows)
    assert (stream.description.rate, stream.description.frame_shift) == (8000, 80)


@pytest.mark.parametrize(
    "options, cause",
    [
        ("--bands 80", "the model decides"),
        ("--stage fbank,features --low-freq 0", "the model decides"),
        ("--stage mfcc --bands 10", "13 cepstra need"),
        ("--stage fbank --low-freq 5000 --high-freq 4000", "low-freq"),
        ("--stage fbank --high-freq 9000", "half the rate"),
        ("--stage fbank --bands 128 --rate 4000", "too many"),
    ],
)
def test_a_front_end_that_cannot_be_is_refused(options, cause):
    assert cause in refusal("extract", SPEECH, *options.split(), "-o", "a.npy")


def test_float16_is_numpys_rounding():
    options = ["extract", SPEECH, "--stage", "features,deltas", "--form", "signed"]
    wanted = matrix(*options).astype("<f2")
    assert (np.abs(wanted[wanted != 0]) < 2**-14).any(), "some are subnormal"
    halves = matrix(*options, "--dtype", "float16")
    assert halves.dtype == "<f2" and halves.tobytes() == wanted.tobytes()
    run(*options, "-o", "a.f16")
    assert Path("a.f16").read_bytes() == wanted.tobytes()
    assert "npy and raw" in refusal(*options, "--dtype", "float16", "-o", "a.csv", status=2)
