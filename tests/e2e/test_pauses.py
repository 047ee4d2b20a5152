"""Causal CMVN through pauses. test_accuracy.py checks what that does for a classifier."""

import numpy as np
import pytest

import reference
from audio import BOOK, SPEECH, samples_of, saved, wav
from pauses import BACKGROUNDS, faint_noise, zeros
from programs import SPEECH_1, matrix, run

SENTENCE = samples_of(next(BOOK.glob("*0880.wav")))
EACH_BACKGROUND = pytest.mark.parametrize("background", BACKGROUNDS, ids=lambda b: b.__name__)


def pause(background, seconds):
    return np.round(background(int(16000 * seconds), np.random.default_rng(1), SENTENCE[:3000]))


def recording(*parts, name="a.wav"):
    return saved(name, wav(np.concatenate(parts).astype("<i2")))


def conversation():
    parts = [(pause(b, 1.2 + n / 2), SENTENCE) for n, b in enumerate(BACKGROUNDS)]
    return recording(*(part for pair in parts for part in pair))


@pytest.mark.parametrize(
    "settings",
    [
        dict(),
        dict(cmvn_memory=30),
        dict(cepstra=1),
        dict(bands=30, cepstra=20),
        dict(frame_shift=48),
        dict(frame_length=2048, frame_shift=2048),
    ],
    ids=str,
)
def test_the_rule_is_the_documented_one(settings):
    model = reference.random_model(cmvn="causal", **settings)
    options = ["--model", reference.write_model("m", *model), "--stage", "mfcc,features"]
    statics, rows = np.hsplit(
        matrix("extract", conversation(), *options), [int(model[0]["cepstra"])]
    )
    assert np.abs(rows - reference.features(statics, *model)).max() < 1e-4


@EACH_BACKGROUND
def test_speech_after_a_pause_is_much_like_a_recording_of_its_own(background):
    alone = matrix("extract", recording(SENTENCE))[30:]
    for seconds in (2, 60):
        after = matrix(
            "extract", recording(samples_of(SPEECH), pause(background, seconds)[100:], SENTENCE)
        )
        assert (after[-len(alone) :] * alone).sum(1).mean() > 0.97


def test_rows_before_the_first_pause_come_from_a_plain_running_mean():
    path = recording(SENTENCE, pause(faint_noise, 3), SENTENCE)
    both = matrix("extract", path, "--model", "speech-1", "--stage", "mfcc,features")
    statics, rows = np.hsplit(both, [13])
    metadata, tensors = reference.read_model(SPEECH_1)
    mean, centred = tensors["cmvn.mean"].astype(float), statics.astype(float)
    for row in centred:
        row -= mean
        mean += row / 200
    errors = np.abs(rows - reference.features(centred, {**metadata, "cmvn": "none"}, tensors))
    first_change = np.argmax(errors.max(1) > 1e-4)
    assert 40 < first_change - len(SENTENCE) // 160 < 110


def test_any_chunking_gives_the_same_bytes(daemon):
    path = conversation()
    wanted = run("extract", path, "-o", "-").stdout
    for size in (319, 3200, 10**6):
        served = run("stream", "--socket", daemon.socket, "--chunk-bytes", size, path, "-o", "-")
        assert served.stdout == wanted


def test_training_sees_the_rows_that_serving_gives():
    """Only then does each feature have the zero mean and unit RMS that training gave it."""
    path = conversation()
    run("train", path, "-o", "m", "--features", 8, "--iterations", 0, "--offsets", 0)
    metadata, tensors = reference.read_model("m")
    statics = reference.normalised(matrix("extract", path, "--stage", "mfcc"), metadata, tensors)
    x = reference.windows(statics, 5) - tensors["layer0.mean"]
    u = x @ tensors["layer0.weights"].T / tensors["layer0.scale"]
    assert np.allclose(u.mean(0), 0, atol=1e-3) and np.allclose((u * u).mean(0), 1, atol=1e-3)


@pytest.mark.parametrize("background", [zeros, faint_noise])
def test_pauses_in_the_corpus_leave_the_starting_mean_alone(background):
    def starting_mean(*parts):
        run("train", recording(*parts), "-o", "m", "--features", 4, "--iterations", 0)
        return reference.read_model("m")[1]["cmvn.mean"]

    plain = starting_mean(SENTENCE, SENTENCE)
    paused = starting_mean(SENTENCE, pause(background, 60), SENTENCE)
    assert abs(plain[0] - paused[0]) < 0.6 and np.abs(plain - paused).max() < 2
