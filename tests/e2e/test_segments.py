"""One vector for each labelled segment, from extract and from stream."""

import runpy

import numpy as np

from audio import SPEECH, saved
from programs import from_environment, matrix, refusal, run
from tables import assert_same, read_ark

SEGMENTS = [(1000, 4000), (4000, 7300), (9000, 15000)]
LABELS = "".join(f"{start} {end} aa\n" for start, end in SEGMENTS)


def pooled(frames):
    centres = 200 + 160 * np.arange(len(frames))
    for start, end in SEGMENTS:
        a, b = start + 0.3 * (end - start), start + 0.7 * (end - start)
        regions = [(start - 320, start + 320), (start, a), (a, b), (b, end), (end - 320, end + 320)]
        means = [frames[(centres >= low) & (centres < high)].mean(0) for low, high in regions]
        yield np.concatenate([*means, [np.log((end - start) / 16000)]])


def test_vectors_are_five_means_and_a_duration(daemon):
    labels = saved("a.phn", LABELS)
    for form in ["split", "signed", "absolute"]:
        options = [SPEECH, "--form", form, "--labels", labels]
        vectors = matrix("extract", *options)
        frames = matrix("extract", SPEECH, "--form", form).astype(float)
        np.testing.assert_allclose(vectors, list(pooled(frames)), atol=1e-6)
        streamed = matrix("stream", *options, "--socket", daemon.socket, "--chunk-bytes", 777)
        assert np.array_equal(streamed, vectors)


def test_a_corpus_finds_labels_by_key_and_then_beside_the_audio():
    for key in ["both", "keyed", "none", "sub/beside"]:
        saved(f"in/{key}.wav", SPEECH.read_bytes())
    for name in ["labels/both.phn", "labels/keyed.phn", "in/sub/beside.phn"]:
        saved(name, LABELS)
    saved("in/both.phn", "0 1000 other\n")
    result = run("extract", "in", "--labels", "labels", "-o", "ark:-", status=1)
    assert "in/none.wav: no labels" in result.stderr
    vectors = matrix("extract", SPEECH, "--labels", "labels/both.phn")
    assert_same(read_ark(result.stdout), dict.fromkeys(["both", "keyed", "sub/beside"], vectors))


def test_labels_of_a_longer_recording_are_refused(daemon):
    options = [SPEECH, "--labels", saved("a.phn", LABELS + "90000 99000 iy\n"), "-o", "a.npy"]
    assert "a.phn:4" in refusal("extract", *options)
    assert "a.phn:4" in refusal("stream", *options, "--socket", daemon.socket)


def test_vectors_are_the_yardsticks():
    shared = from_environment("SPARSEFEAT_TEST_DATA")
    segment_vector = runpy.run_path(str(shared / "yardstick.py"))["segment_vector"]
    corpus = shared / "timit-sample"
    run("extract", corpus, "--stage", "deltas", "-o", "frames")
    run("extract", corpus, "--stage", "deltas", "--labels", corpus, "-o", "vectors")
    files = list(corpus.glob("*/*.phn"))
    assert len(files) == 120
    for path in files:
        name = path.relative_to(corpus).with_suffix(".npy")
        frames = np.load(f"frames/{name}")
        wanted = [segment_vector(frames, *row) for row in np.loadtxt(path, int, usecols=(0, 1))]
        assert np.abs(np.load(f"vectors/{name}") - wanted).max() < 1e-4
