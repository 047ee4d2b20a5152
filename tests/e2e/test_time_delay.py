"""Layers in integers that read an earlier frame, and the history that a stream keeps for them."""

from contextlib import ExitStack

import numpy as np
import pytest

import reference
from audio import SPEECH, samples_of
from layers import add_time_delay, remembering_model
from programs import Daemon, matrix, refusal
from wire import AUDIO, END, RAW, STATUS, Connection, message


def stacked(*widths, delay=3):
    model = reference.random_model(widths[0])
    for below, width in zip(widths, widths[1:]):
        add_time_delay(*model, below, width, delay)
    return model


def errors_of(model, **more):
    options = ["--model", reference.write_model("m", *model), "--stage", "mfcc,features"]
    rows = matrix("extract", SPEECH, *options, **more)
    return np.abs(rows[:, 13:] - reference.features(rows[:, :13], *model)).max(1)


@pytest.mark.parametrize("kernel", ["", "plain"])
@pytest.mark.parametrize(
    "widths, delay", [((1, 1), 1), ((7, 33), 32), ((17, 17, 17, 40), 5), ((301, 301), 2)], ids=str
)
def test_it_is_the_plain_formula(kernel, widths, delay):
    """A value that lies half-way between two steps may round either way, which is rare."""
    errors = errors_of(stacked(*widths, delay=delay), env={"SPARSEFEAT_KERNEL": kernel})
    assert np.mean(errors < 1e-5) > 0.85 and errors.max() < 0.02


@pytest.mark.parametrize("kernel", ["", "plain"])
@pytest.mark.parametrize("features, gain", [(1, 1), (37, 1e-3), (40, 1e3)])
def test_a_first_layer_in_16_bits_is_its_formula_and_close_to_floats(kernel, features, gain):
    metadata, tensors = reference.random_model(features)
    tensors["layer0.weights"] *= gain
    rounded = metadata | {"layer0.kind": "normalised-int16", "format_version": "3"}
    assert np.median(errors_of((rounded, tensors), env={"SPARSEFEAT_KERNEL": kernel})) < 1e-5
    floats = reference.write_model("floats", metadata, tensors)
    rows = [matrix("extract", SPEECH, "--model", model) for model in ("m", floats)]
    assert np.percentile(np.abs(rows[0] - rows[1]), 99) < 2e-3


def test_a_value_far_above_the_others_is_capped():
    metadata, tensors = stacked(100, 100)
    tensors["layer0.scale"][5] /= 1000
    assert np.mean(errors_of((metadata, tensors)) < 1e-5) > 0.85


def test_any_chunks_give_the_same_bytes_from_a_deep_model_with_a_head():
    reference.write_model("m", *remembering_model())
    audio, stage = samples_of(SPEECH).tobytes(), "features,posteriors"
    whole = matrix("extract", SPEECH, "--model", "m", "--stage", stage)
    rng = np.random.default_rng(0)
    with Daemon("--model", "m") as daemon, Connection(daemon.socket) as client:
        for most in [150, 700, 20000]:  # Each stream starts with no history of the one before.
            client.begin(RAW, f"stage={stage}")
            cuts = np.cumsum([0, *rng.integers(1, most, len(audio))])
            cuts = cuts[: np.searchsorted(cuts, len(audio)) + 1]
            chunks = [message(AUDIO, audio[a:b]) for a, b in zip(cuts, cuts[1:])]
            assert np.array_equal(client.exchange(b"".join(chunks) + message(END)), whole)


def test_the_daemon_counts_the_history():
    """32 rows of 4,096 values, at a byte each, are an eighth of a MiB."""

    def mebibytes(delay):
        model = reference.random_model(4096, context=0)
        add_time_delay(*model, 4096, 2, delay)
        with Daemon("--model", reference.write_model("m", *model)) as daemon, ExitStack() as stack:
            for _ in range(16):
                stack.enter_context(Connection(daemon.socket)).begin(RAW)
            return stack.enter_context(Connection(daemon.socket)).ask(STATUS)["memory_mib"]

    assert mebibytes(32) - mebibytes(1) == pytest.approx(2, abs=0.6)


@pytest.mark.parametrize(
    "values, cause",
    [
        *[({"layer1.delay": [delay]}, "from 1 to 32") for delay in [0, -1, 1.5, 33, 1e30]],
        ({"layer1.past_weights": np.zeros((8, 8))}, "shape"),
    ],
    ids=str,
)
def test_a_wrong_layer_is_refused(values, cause):
    metadata, tensors = stacked(8, 8)
    tensors |= {name: np.array(value) for name, value in values.items()}
    assert cause in refusal("info", reference.write_model("m", metadata, tensors))


def test_the_rows_of_a_matrix_have_no_earlier_frames():
    metadata, tensors = stacked(8, 8)
    reference.write_model("m", metadata | {"input": "matrix"}, tensors)
    assert "needs audio" in refusal("info", "m")
