"""Each method, against its formula, known sources and scikit-learn."""

from pathlib import Path

import numpy as np
import pytest
from sklearn.decomposition import FastICA, sparse_encode

import reference
from audio import BOOK, SPEECH, saved, wav
from programs import Daemon, matrix, refusal, run

RECIPES = [
    "--method sparse-filtering --activation log",
    "--method sparse-filtering --reconstruction 0.1 --prepare zca",
    "--method rica",
    "--method ica",
    "--method sparse-autoencoder",
    "--method sparse-coding --steps 9",
    "--method kmeans",
    "--method random --prepare pca",
    "--features 21,10,5",
    "--method kmeans --features 21,10",
]


@pytest.mark.parametrize("recipe", RECIPES)
def test_served_as_extracted_and_as_the_formula_says(recipe):
    run(
        "train",
        BOOK,
        "-o",
        "m",
        "--features",
        21,
        "--context",
        1,
        "--iterations",
        3,
        "--max-examples",
        1000,
        *recipe.split()
    )
    metadata, tensors = reference.read_model("m")
    for kernel in ["", "plain"]:
        env = {"SPARSEFEAT_KERNEL": kernel}
        rows = matrix("extract", SPEECH, "--model", "m", "--stage", "mfcc,features", env=env)
        with Daemon("--model", "m", env=env) as daemon:
            served = matrix("stream", SPEECH, "--socket", daemon.socket, "--chunk-bytes", 333)
        assert served.tobytes() == rows[:, 13:].tobytes()
        wanted = reference.features(rows[:, :13], metadata, tensors)
        assert wanted.max() > 0.1 and np.abs(served - wanted).max() < 1e-4 * max(1, wanted.max())


def mixture(count=6000, sources=8):
    rng = np.random.default_rng(1)
    hidden = rng.laplace(size=(count, sources)) * (rng.random((count, sources)) < 0.3)
    np.save("x.npy", hidden @ rng.normal(size=(sources, sources)) + 3)
    return hidden, np.load("x.npy")


def learned(*options):
    run("train", "x.npy", "-o", "m", *options)
    metadata, tensors = reference.read_model("m")
    x = np.load("x.npy")
    return metadata, tensors, (x - tensors["layer0.mean"]) @ tensors["layer0.weights"].T


def worst_match(a, b):
    """The lowest, over the columns of a, of the best correlation with a column of b."""
    return np.abs(np.corrcoef(a.T, b.T)[: a.shape[1], a.shape[1] :]).max(1).min()


@pytest.mark.parametrize(
    "recipe",
    [
        "--method ica --features 8",
        "--method rica --features 8",
        "--features 8 --reconstruction 0.1",
        "--features 16",  # with no more features than sources, two can settle on the same one
    ],
)
def test_known_sparse_sources_are_recovered(recipe):
    hidden, x = mixture()
    assert worst_match(hidden, x) < 0.8
    assert worst_match(hidden, learned("--prepare", "zca", *recipe.split())[2]) > 0.98


@pytest.mark.parametrize("features", [8, 5])
def test_ica_is_scikit_learns(features):
    _, x = mixture()
    metadata, _, ours = learned("--method", "ica", "--features", features, "--tolerance", 1e-8)
    theirs = FastICA(features, whiten="unit-variance", random_state=0, tol=1e-9, max_iter=999)
    assert metadata["stop_reason"] == "converged"
    assert worst_match(theirs.fit_transform(x), ours) > 0.9999
    assert np.allclose(ours.T @ ours / len(x), np.eye(features), atol=1e-4)


def test_ica_stays_within_the_rank():
    np.save("x.npy", mixture()[1] @ np.random.default_rng(0).normal(size=(8, 12)))
    assert learned("--method", "ica")[2].shape[1] == 8
    assert "rank is only 8" in refusal(
        "train", "x.npy", "-o", "n", "--method", "ica", "--features", 9
    )


def test_sparse_codes_are_scikit_learns():
    _, x = mixture(500)
    metadata, tensors, _ = learned(
        "--method",
        "sparse-coding",
        "--features",
        6,
        "--prepare",
        "none",
        "--sparsity",
        0.4,
        "--steps",
        500,
        "--iterations",
        8,
    )
    gain = np.linalg.norm(tensors["layer0.weights"][0])  # atoms have length 1 after preparation
    wanted = sparse_encode(
        (x - x.mean(0)) * gain,
        tensors["layer0.weights"].astype(float) / gain,
        algorithm="lasso_lars",
        alpha=0.4,
    )
    assert (
        np.abs(matrix("transform", "x.npy", "--model", "m", "--form", "signed") - wanted).max()
        < 1e-3
    )
    curve = np.array(metadata["layer0.curve"].split(","), float)
    assert (np.diff(curve) < 0).all() and 0.2 < (wanted == 0).mean() < 0.9


def test_kmeans_ends_with_each_centroid_at_the_mean_of_its_examples():
    rng = np.random.default_rng(0)
    np.save("x.npy", np.repeat(rng.normal(0, 9, (5, 2)), 200, 0) + rng.normal(size=(1000, 2)))
    _, tensors, y = learned("--method", "kmeans", "--features", 12, "--tolerance", 0)
    centroids = tensors["layer0.centroids"]
    nearest = ((y[:, None] - centroids) ** 2).sum(2).argmin(1)
    assert np.allclose([y[nearest == j].mean(0) for j in range(12)], centroids, atol=1e-4)


def test_a_higher_layer_learns_from_the_sizes_below():
    _, x = mixture(500)
    metadata, tensors, _ = learned("--features", "10,4", "--iterations", 5)
    below = reference.unit_length(
        (x - tensors["layer0.mean"]) @ tensors["layer0.weights"].T / tensors["layer0.scale"]
    )
    assert np.allclose(tensors["layer1.mean"], np.abs(below).mean(0), atol=1e-5)
    wanted = reference.split(reference.encode(x, metadata, tensors))
    assert np.abs(matrix("transform", "x.npy", "--model", "m") - wanted).max() < 1e-4


def test_measures_are_their_formulas():
    mixture(500)
    learned("--features", 12, "--iterations", 5)
    v = matrix("transform", "x.npy", "--model", "m", "--form", "signed").astype(float)
    shown = dict(
        line.split(None, 1)
        for line in run("info", "m", "--data", "x.npy").stdout.decode().splitlines()
    )

    def evenness(a, axis):
        return np.abs(a).mean(axis) ** 2 / (a * a).mean(axis)

    shares = np.linalg.eigvalsh(np.cov(v.T)).clip(1e-30) / v.var(0, ddof=1).sum()
    for name, wanted, tolerance in [
        ("population_sparsity", 1 - evenness(v, 1).mean(), 1e-4),
        ("lifetime_sparsity", 1 - evenness(v, 0).mean(), 1e-4),
        ("dispersal", evenness((v * v).mean(0), 0), 1e-4),
        ("effective_rank", np.exp(-(shares * np.log(shares)).sum()), 0.06),
    ]:
        assert float(shown[name]) == pytest.approx(wanted, abs=tolerance)
    assert b"effective_rank" in run("info", "--data", SPEECH).stdout


def test_matrices_as_numpy_saves_them():
    x = np.random.default_rng(0).integers(0, 255, (97, 6))
    np.save("x.npy", x.astype("<f4"))
    learned("--method", "random", "--features", 3)
    wanted = matrix("transform", "x.npy", "--model", "m")
    for variant in [x, x.astype("u1"), np.asfortranarray(x, "<f8")]:
        np.save("y.npy", variant)
        assert np.array_equal(matrix("transform", "y.npy", "--model", "m"), wanted)
    np.save("y.npy", x[:0])
    assert matrix("transform", "y.npy", "--model", "m").shape == (0, 6)

    for variant, cause in [
        (x[0], "two axes"),
        (x[None], "two axes"),
        (x.T, "rows have 97 values"),
        (x.astype(complex), "dtype"),
        (np.where(x == x[1, 2], np.nan, x), "is nan"),
    ]:
        np.save("y.npy", variant)
        assert cause in refusal("transform", "y.npy", "--model", "m", "-o", "out.npy")
    saved("y.npy", Path("x.npy").read_bytes()[:-1])
    assert "y.npy: truncated" in refusal("train", "y.npy", "-o", "n")
    assert "not audio" in refusal("extract", SPEECH, "--model", "m", "-o", "out.npy")
    assert "takes audio" in refusal("transform", "x.npy", "--model", "speech-1", "-o", "out.npy")


def test_a_setting_of_another_method_is_refused():
    assert "no setting called steps" in refusal("train", BOOK, "-o", "m", "--steps", 3, status=2)
    assert "no front end" in refusal("train", "x.npy", "-o", "m", "--rate", 8000, status=2)


def test_measures_of_silence_are_numbers():
    model = reference.write_model("m", *reference.random_model())
    shown = run("info", model, "--data", saved("a.wav", wav(np.zeros(9000, "<i2")))).stdout
    assert np.isfinite(float(shown.split()[-1]))
