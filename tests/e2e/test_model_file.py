from pathlib import Path

import numpy as np
import pytest

import reference
from audio import SPEECH, saved
from layers import add_head
from programs import SPEECH_1, matrix, refusal, run


@pytest.mark.parametrize(
    "path", sorted(SPEECH_1.parent.glob("*.safetensors")), ids=lambda p: p.stem
)
def test_a_bundled_model_is_the_committed_file_with_the_documented_id(path):
    metadata, tensors = reference.read_model(path)
    assert metadata["id"] == reference.model_id(metadata, tensors)
    assert metadata["id"].encode() in run("info", path.stem).stdout
    assert run("info", path).stdout == run("info", path.stem).stdout


def test_extra_metadata_and_tensor_order_do_not_matter():
    metadata, tensors = reference.read_model(SPEECH_1)
    assert tensors["layer0.weights"].shape == (256, 429)
    reference.write_model("m", {**metadata, "owner": "me"}, dict(reversed(tensors.items())))
    assert np.array_equal(*(matrix("extract", SPEECH, "--model", m) for m in ("m", "speech-1")))


def test_a_noise_floor_of_0_is_stored_and_changes_no_id():
    run("train", SPEECH, "--features", 4, "--iterations", 1, "-o", "m")
    metadata, tensors = reference.read_model("m")
    assert metadata.pop("noise_floor") == "0"
    reference.write_model("without", metadata, tensors)
    assert metadata["id"].encode() in run("info", "without").stdout


@pytest.mark.parametrize(
    "notes, values, cause",
    [
        ({"format_version": "4"}, {}, "newer"),
        ({"format_version": "2"}, {"layer0.bias": np.zeros(23)}, "does not fit"),
        ({"format": "pt"}, {}, "not a sparsefeat model"),
        ({"id": "0" * 64}, {}, "do not match its id"),
        ({"layer0.kind": "transformer"}, {}, "unknown kind, 'transformer'"),
        ({"rate": "0"}, {}, "rate"),
        ({"cepstra": "30"}, {}, "bands"),
        ({"bands": "128", "frame_length": "200"}, {}, "too many"),
        ({"context": "4"}, {}, "shape"),
        ({"cmvn": "causal"}, {}, "cmvn.mean is missing"),
        ({}, {"layer0.scale": np.zeros(24)}, "positive"),
        ({}, {"layer0.scale": np.ones(23)}, "shape"),
        ({}, {"layer0.mean": np.full(429, np.nan)}, "not finite"),
        ({}, {"layer0.weights": np.full((24, 429), 1e30)}, "too large"),
        ({}, {"extra": np.ones(2)}, "no layer uses"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_model_is_refused(notes, values, cause):
    metadata, tensors = reference.random_model()
    reference.write_model("wrong.st", {**metadata, **notes}, {**tensors, **values})
    said = refusal("extract", SPEECH, "--model", "wrong.st", "-o", "out.npy")
    assert "wrong.st" in said and cause in said


@pytest.mark.parametrize(
    "damage, cause",
    [
        (lambda data: b"", "not a safetensors"),
        (lambda data: SPEECH.read_bytes(), "not a safetensors"),
        (lambda data: data[:100], "truncated"),
        (lambda data: data[:-1], "truncated"),
        (lambda data: data + b"more", "no tensor"),
        (lambda data: data[:-4] + bytes([data[-4] ^ 1]) + data[-3:], "do not match its id"),
        (lambda data: data.replace(b'"F32"', b'"F16"', 1), "F16"),
        (lambda data: data.replace(b'":', b'";', 1), "damaged header"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_file_is_refused(damage, cause):
    said = refusal("info", saved("damaged.st", damage(SPEECH_1.read_bytes())))
    assert "damaged.st" in said and cause in said


def test_a_missing_file_and_a_folder_are_named():
    Path("folder").mkdir()
    assert "absent: cannot read: No such file" in refusal("info", "absent")
    assert "folder: not a regular file" in refusal("info", "folder")


@pytest.mark.parametrize(
    "notes, values, cause",
    [
        ({"phones": '["a", "a", "b"]'}, {}, "different names"),
        ({"phones": '["a", "b"]'}, {}, "shape"),
        ({}, {"head.priors": np.zeros(9)}, "not a probability"),
        ({}, {"head.bigram": np.full((3, 3), 2)}, "not a probability"),
        ({}, {"head.silence_bonus": np.full(1, 11)}, "not from -10 to 10"),
        ({}, {"head.weights": np.full((9, 48), 1e38)}, "too large"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_head_is_refused(notes, values, cause):
    metadata, tensors = reference.random_model()
    add_head(metadata, tensors, 24)
    run("info", reference.write_model("m", metadata, tensors))
    reference.write_model("m", {**metadata, **notes}, {**tensors, **values})
    assert cause in refusal("info", "m")
