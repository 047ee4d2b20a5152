"""The numbers, against Kaldi and against the plain formulas."""

import subprocess
import sys

import numpy as np
import pytest

import reference
from audio import BOOK, SPEECH, samples_of, saved, wav
from programs import SPEECH_1, ROOT, from_environment, matrix, run

KERNELS = pytest.mark.parametrize("kernel", ["", "plain"], ids=["fastest", "plain"])


def test_mfcc_and_deltas_are_kaldis():
    lines = (ROOT / "tests/data/kaldi-deltas.txt").read_text().replace("]", "").splitlines()
    kaldi = np.loadtxt(lines[1:])
    ours = matrix("extract", SPEECH, "--stage", "deltas,mfcc")
    assert ours.shape == (108, 52)
    assert np.abs(ours - np.hstack([kaldi, kaldi[:, :13]])).max() < 0.01


def test_fbank_is_what_kaldis_mfcc_are_made_of():
    lines = (ROOT / "tests/data/kaldi-deltas.txt").read_text().replace("]", "").splitlines()
    ours = matrix("extract", SPEECH, "--stage", "fbank") @ reference.cosines(23, 13)
    assert np.abs(ours - np.loadtxt(lines[1:])[:, :13])[:, 1:].max() < 0.01


@KERNELS
def test_bundled_encoder_is_the_plain_formula(kernel):
    rows = matrix(
        "extract",
        next(BOOK.glob("*0880.wav")),
        "--stage",
        "mfcc,features",
        "--model=speech-1",
        env={"SPARSEFEAT_KERNEL": kernel},
    )
    wanted = reference.features(rows[:, :13], *reference.read_model(SPEECH_1))
    assert wanted.shape == (297, 512)
    assert np.abs(rows[:, 13:] - wanted).max() < 1e-4


@KERNELS
@pytest.mark.parametrize("features, frames", [(1, 30), (7, 1), (17, 2), (100, 9), (300, 19)])
def test_any_feature_count_and_length(kernel, features, frames):
    model = reference.random_model(features)
    audio = saved("a.wav", wav(samples_of(SPEECH)[4000 : 4240 + 160 * frames]))
    rows = matrix(
        "extract",
        audio,
        "--model",
        reference.write_model("m", *model),
        "--stage",
        "mfcc,features",
        env={"SPARSEFEAT_KERNEL": kernel},
    )
    assert rows.shape == (frames, 13 + 2 * features)
    assert np.abs(rows[:, 13:] - reference.features(rows[:, :13], *model)).max() < 1e-4


@pytest.mark.parametrize(
    "settings",
    [
        dict(rate=8000, frame_length=200, frame_shift=80, bands=15, context=3),
        dict(frame_length=411, frame_shift=97, bands=40, cepstra=20, context=0),
        dict(frame_length=512, frame_shift=512, bands=64, cepstra=64, context=7),
        dict(cmvn="causal", cmvn_memory=30),
        dict(cmvn="utterance"),
    ],
    ids=str,
)
def test_other_front_ends(settings):
    metadata, tensors = reference.random_model(**settings)
    samples = samples_of(SPEECH)
    rows = matrix(
        "extract",
        saved("a.wav", wav(samples, int(metadata["rate"]))),
        "--model",
        reference.write_model("m", metadata, tensors),
        "--stage",
        "mfcc,features",
    )
    statics, features = np.hsplit(rows, [int(metadata["cepstra"])])
    assert np.abs(statics - reference.mfcc(samples, metadata)).max() < 0.01
    assert np.abs(features - reference.features(statics, metadata, tensors)).max() < 1e-4


def test_forms_are_views_of_one_vector():
    signed = matrix("extract", SPEECH, "--form", "signed")
    assert np.array_equal(matrix("extract", SPEECH), reference.split(signed))
    assert np.array_equal(matrix("extract", SPEECH, "--form", "absolute"), np.abs(signed))


def test_a_kernel_can_be_forced():
    assert run("info", env={"SPARSEFEAT_KERNEL": "plain"}).stdout.split()[-1] == b"plain"
    assert "SPARSEFEAT_KERNEL" in run("info", env={"SPARSEFEAT_KERNEL": "x"}, status=1).stderr


@pytest.mark.parametrize(
    "name, least", [("speech-1", 68.3), ("english-1", 76.5), ("english-2", 80)]
)
def test_bundled_models_on_the_yardstick(name, least):
    shared = from_environment("SPARSEFEAT_TEST_DATA")
    run("extract", shared / "timit-sample", "--model", name, "-o", "features")
    score = subprocess.check_output(
        [sys.executable, shared / "yardstick.py", shared / "timit-sample", "features"], text=True
    )
    assert float(score.split("%")[0]) >= least


def stacked(*widths):
    metadata, tensors = reference.random_model(widths[0])
    rng = np.random.default_rng(1)
    for index, (below, width) in enumerate(zip(widths, widths[1:]), 1):
        metadata.update({"format_version": "2", f"layer{index}.kind": "split-int8"})
        tensors[f"layer{index}.weights"] = rng.normal(size=(width, 2 * below)).astype("<f4")
        tensors[f"layer{index}.bias"] = rng.normal(size=width).astype("<f4") / 4
    return metadata, tensors


@KERNELS
@pytest.mark.parametrize("widths", [(1, 1), (7, 33), (64, 17, 40), (256, 256, 256)], ids=str)
def test_integer_layers_are_the_plain_formula(kernel, widths):
    """A value that lies half-way between two steps may round either way, which is rare."""
    model = stacked(*widths)
    options = ["--model", reference.write_model("m", *model), "--stage", "mfcc,features"]
    rows = matrix("extract", SPEECH, *options, env={"SPARSEFEAT_KERNEL": kernel})
    errors = np.abs(rows[:, 13:] - reference.features(rows[:, :13], *model)).max(1)
    assert np.mean(errors < 1e-5) > 0.85 and errors.max() < 0.01


def test_an_integer_layer_needs_signed_features_below_it():
    metadata, tensors = stacked(8, 8)
    metadata["layer0.kind"], tensors["layer0.bias"] = "sigmoid", tensors.pop("layer0.scale")
    said = run("info", reference.write_model("m", metadata, tensors), status=1).stderr
    assert "needs signed features" in said
