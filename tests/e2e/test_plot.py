"""That each picture holds its data. How they look is for a person to judge."""

import json
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

import corpora
import reference
from audio import BOOK, SPEECH, saved, wav
from programs import refusal, run


def picture(*arguments):
    run("plot", *arguments, "-o", "p.png")
    return np.asarray(Image.open("p.png").convert("RGB")).astype(int)


def test_a_tone_is_drawn_at_its_frequency_under_its_labels():
    samples, segments = corpora.utterance(0, ["s"] * 5)
    audio = saved("a.wav", wav(samples))
    bare = picture("features", audio)
    darkest_row = bare[16:176, 100:900].sum((1, 2)).argmin()
    assert (160 - darkest_row) / 160 * 8000 == pytest.approx(5000, abs=100)
    saved("a.phn", corpora.phn((s, e, "<b>&") for s, e, _ in segments))
    assert len(picture("features", audio)) > len(bare)
    run("plot", "features", audio, "-o", "p.svg")
    assert ElementTree.parse("p.svg").getroot().tag.endswith("svg")


def test_an_image_filter_is_drawn_upright():
    weights = np.ones((1, 16))
    weights[0, :2] = -1  # the left of the top row
    metadata = {
        "format": "sparsefeat model",
        "format_version": "1",
        "input": "matrix",
        "layer0.kind": "normalised",
    }
    tensors = {"layer0.mean": np.zeros(16), "layer0.weights": weights, "layer0.scale": np.ones(1)}
    tile = picture("filters", reference.write_model("m", metadata, tensors))[52:94:12, 84:126:12, 0]
    assert np.array_equal(tile, 255 * (weights.reshape(4, 4) > 0))
    assert "--tile-width" in refusal("plot", "filters", "m", "--tile-width", 5, "-o", "q.png")


def test_a_trained_models_pictures_differ_by_layer():
    run("train", BOOK, "-o", "m", "--features", "9,4", "--iterations", 4, "--context", 1)
    for kind in ["filters", "curve"]:
        first, second = (picture(kind, "m", "--layer", layer) for layer in (0, 1))
        coloured = [(np.ptp(p, axis=2) > 40).sum() for p in (first, second)]
        assert min(coloured) > 300 and coloured[0] != coloured[1]


def test_confusion_has_true_classes_in_rows():
    row = {"name": "mine", "accuracy": 0.3, "confusion": [[0, 4], [0, 2]]}
    report = saved("r.json", json.dumps({"classes": ["a", "b"], "rows": [row]}))
    assert (picture("confusion", report)[60:100:32, 100:140:32, 0] < 128).tolist() == [
        [0, 1],
        [0, 1],
    ]
    saved("real.json", run("eval", corpora.speakers("c", 2), "--rows", "mfcc", "--json").stdout)
    assert picture("confusion", "real.json", "--row", "MFCC").min() == 0


def test_bad_requests_leave_no_picture():
    saved("short.wav", wav(np.zeros(99, "<i2")))
    for arguments, cause in [
        (["confusion", SPEECH], "not a report"),
        (["features", "short.wav"], "too short"),
        (["features", SPEECH, "--start", 50], "ends before"),
        (["filters", "--layer", 6], "no layer 6"),
    ]:
        assert cause in refusal("plot", *arguments, "-o", "p.png")
    assert "--format" in refusal("plot", "filters", "-o", "p.jpg", status=2)
    assert not Path("p.jpg").exists()
