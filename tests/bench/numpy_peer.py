"""The same work in batched float32 numpy and scipy.

numpy_peer.py extract FOLDER MODEL OUTPUT   every recording's features, one after another
numpy_peer.py objective STATICS WINDOWS     the seconds that one evaluation takes
"""

import sys
import timeit
from pathlib import Path

import numpy as np
import scipy.fft
import scipy.signal

import timing  # noqa: F401
import reference
from audio import samples_of

view = np.lib.stride_tricks.sliding_window_view


def tables():
    at, low, high = (1127 * np.log1p(hz / 700) for hz in (np.arange(257) * 31.25, 20, 8000))
    edges = np.linspace(low, high, 25)
    filters = np.array([np.interp(at, edges[b : b + 3], [0, 1, 0]) for b in range(23)]).T
    k = np.arange(13)
    dct = np.sqrt(2 / 23) * np.cos(np.pi * np.outer(np.arange(23) + 0.5, k) / 23)
    return [
        t.astype("f4")
        for t in (np.hanning(400) ** 0.85, filters, dct * (1 + 11 * np.sin(np.pi * k / 22)))
    ]


def mfcc(samples, window, filters, dct):
    x = view(samples.astype("f4"), 400)[::160]
    x = x - x.mean(1, keepdims=True)
    energy = np.einsum("ij,ij->i", x, x)
    x[:, 1:] -= 0.97 * x[:, :-1]
    x[:, 0] *= 0.03
    spectrum = scipy.fft.rfft(x * window, 512)
    statics = (
        np.log(np.maximum((spectrum.real**2 + spectrum.imag**2) @ filters, 2**-23)) @ dct
    )
    statics[:, 0] = np.log(np.maximum(energy, 2**-23))
    return statics


def windows(statics):
    def delta(c):
        return (2 * (c[4:] - c[:-4]) + c[3:-1] - c[1:-3]) / 10

    c = np.pad(statics, ((9, 9), (0, 0)), "edge")
    first = delta(c)
    frames = np.hstack([c[4:-4], first[2:-2], delta(first)])
    return view(frames.ravel(), 429)[::39]


def extract(folder, model, output):
    metadata, tensors = reference.read_model(model)
    weights = (tensors["layer0.weights"].T / tensors["layer0.scale"]).copy()
    fixed, rate = tables(), 1 / int(metadata["cmvn_memory"])
    with open(output, "wb") as file:
        for path in sorted(Path(folder).glob("*.wav")):
            c = mfcc(samples_of(path), *fixed)
            if metadata["cmvn"] == "causal":
                c = scipy.signal.lfilter(
                    [1, -1], [1, rate - 1], c - tensors["cmvn.mean"], 0
                ).astype("f4")
            u = (windows(c) - tensors["layer0.mean"]) @ weights
            u /= np.sqrt(np.einsum("ij,ij->i", u, u) + 1e-8)[:, None]
            file.write(np.hstack([np.maximum(u, 0), np.maximum(-u, 0)]).data)


def evaluate(x, weights):
    z = x @ weights.T
    f = np.sqrt(z * z + 1e-8)
    across = np.sqrt(np.einsum("ij,ij->j", f, f))
    g = f / across
    within = np.sqrt(np.einsum("ij,ij->i", g, g))[:, None]
    h = g / within
    sums = h.sum(1, keepdims=True)
    slope = (1 - h * sums) / within
    slope = (slope - g * np.einsum("ij,ij->j", slope, g)) / across
    return sums.sum(), (slope * z / f).T @ x


def objective(statics, count):
    x = windows(np.fromfile(statics, "f4").reshape(-1, 13)[: int(count)])
    x = (x - x.mean(0)) / x.std(0)
    weights = np.random.default_rng(0).normal(size=(256, 429)).astype("f4")
    print(min(timeit.repeat(lambda: evaluate(x, weights), number=1, repeat=4)))


if __name__ == "__main__":
    {"extract": extract, "objective": objective}[sys.argv[1]](*sys.argv[2:])
