"""The model file and the maths, written from the docs alone, in double precision."""

import hashlib
import json
import struct
from pathlib import Path

import numpy as np

SETTINGS = {
    "rate": 16000,
    "frame_length": 400,
    "frame_shift": 160,
    "bands": 23,
    "cepstra": 13,
    "context": 5,
    "resampler": "soxr-hq",
    "cmvn": "none",
    "cmvn_memory": 200,
}


def read_model(path):
    data = Path(path).read_bytes()
    start = 8 + struct.unpack_from("<Q", data)[0]
    header = json.loads(data[8:start])
    metadata = header.pop("__metadata__")
    return metadata, {
        name: np.frombuffer(data[start:][slice(*entry["data_offsets"])], "<f4").reshape(
            entry["shape"]
        )
        for name, entry in header.items()
    }


def model_id(metadata, tensors):
    keys = list(SETTINGS) if metadata["input"] == "audio" else []
    keys += ["noise_floor"] * (metadata.get("noise_floor", "0") != "0")
    keys += sorted(key for key in metadata if key.endswith(".kind"))
    lines = [f"{key}={metadata[key]}\n" for key in keys]
    lines += [f"phone={name}\n" for name in json.loads(metadata.get("phones", "[]"))]
    digest = hashlib.sha256("".join(lines).encode())
    for name in sorted(tensors):
        rows, columns = np.atleast_2d(tensors[name]).shape
        digest.update(f"{name}={rows}x{columns}\n".encode() + tensors[name].astype("<f4").tobytes())
    return digest.hexdigest()


def write_model(path, metadata, tensors):
    """Gives the model its id, unless the metadata has one."""
    header, data = {"__metadata__": {"id": model_id(metadata, tensors), **metadata}}, b""
    for name, values in tensors.items():
        block = values.astype("<f4").tobytes()
        header[name] = {
            "dtype": "F32",
            "shape": values.shape,
            "data_offsets": [len(data), len(data) + len(block)],
        }
        data += block
    text = json.dumps(header).encode()
    Path(path).write_bytes(struct.pack("<Q", len(text)) + text + data)
    return path


def random_model(features=24, seed=0, **changes):
    """Metadata and tensors. Changes are to the front-end settings."""
    rng = np.random.default_rng(seed)
    settings = {**SETTINGS, **changes}
    inputs = (2 * settings["context"] + 1) * 3 * settings["cepstra"]
    metadata = {
        "format": "sparsefeat model",
        "format_version": "1",
        "input": "audio",
        "layer0.kind": "normalised",
        **{k: str(v) for k, v in settings.items()},
    }
    tensors = {
        "layer0.mean": rng.normal(size=inputs),
        "layer0.weights": rng.normal(size=(features, inputs)),
        "layer0.scale": rng.uniform(50, 200, features),
    }
    if settings["cmvn"] == "causal":
        tensors["cmvn.mean"] = rng.normal(size=settings["cepstra"]) * 5
    return metadata, {name: values.astype("<f4") for name, values in tensors.items()}


def mel_energies(frames, rate, bands):
    length = frames.shape[1]
    size = 1 << (length - 1).bit_length()
    x = (frames - 0.97 * np.hstack([frames[:, :1], frames[:, :-1]])) * np.hanning(length) ** 0.85
    power = np.abs(np.fft.rfft(x, size)[:, :-1]) ** 2
    low, high, at = (
        1127 * np.log1p(hz / 700) for hz in (20, rate / 2, np.arange(size // 2) * rate / size)
    )
    edges = np.linspace(low, high, bands + 2)
    return power @ np.array([np.interp(at, edges[b : b + 3], [0, 1, 0]) for b in range(bands)]).T


def cosines(bands, cepstra):
    """The DCT, times the lifter."""
    k = np.arange(cepstra)
    dct = np.sqrt(2 / bands) * np.cos(np.pi * np.outer(np.arange(bands) + 0.5, k) / bands)
    return dct * (1 + 11 * np.sin(np.pi * k / 22))


def mfcc(samples, metadata=SETTINGS):
    """With the metadata's noise floor, if it has one: the sum of the energies of every impulse."""
    rate, length, shift, bands, cepstra = (int(metadata[key]) for key in list(SETTINGS)[:5])
    x = np.lib.stride_tricks.sliding_window_view(samples.astype(float), length)[::shift]
    x = x - x.mean(1, keepdims=True)
    noise = mel_energies(int(metadata.get("noise_floor", 0)) * np.eye(length), rate, bands).sum(0)
    logs = np.log(np.maximum(mel_energies(x, rate, bands) + noise, 2.0**-23))
    statics = logs @ cosines(bands, cepstra)
    statics[:, 0] = np.log(np.maximum((x * x).sum(1), 2.0**-23))
    return statics


def windows(statics, context):
    def delta(c):
        return (2 * (c[4:] - c[:-4]) + c[3:-1] - c[1:-3]) / 10

    c = np.pad(statics.astype(float), ((context + 4, context + 4), (0, 0)), "edge")
    frames = np.hstack([c[4:-4], delta(c)[2:-2], delta(delta(c))])
    return np.hstack([frames[i : i + len(statics)] for i in range(2 * context + 1)])


def is_silence(statics):
    return statics[..., 0] < -1


def pause_blocks(statics, size, frame_length):
    """For each whole block of `size` frames: its medians, and whether a pause holds at its end."""
    whole = statics[: len(statics) // size * size, :13]
    blocks = np.median(whole.reshape(-1, size, whole.shape[1])[:, :: -(-size // 10)], axis=1)
    paused, peak = np.zeros(len(blocks), bool), np.log(frame_length * 1800**2)
    for last in range(9, len(blocks)):
        window = blocks[last - 9 : last + 1]
        sound = window[~is_silence(window)]
        if len(sound) <= 2:
            paused[last] = True
            continue
        allowed, squares = len(sound) // 4, (sound - np.median(sound, axis=0)) ** 2
        distances = np.sqrt(squares[:, 1:].mean(1) if blocks.shape[1] > 1 else 42 * squares)
        low, level = np.sort(sound[:, 0])[[allowed, -1 - allowed]]
        limit = np.clip(3 + 1.5 * (peak - level - 3.5), 3, 9)
        if (peak - level > 4.6 and level - low < 0.7) or (distances >= limit).sum() <= allowed:
            paused[last] = True
        elif (distances >= 9).sum() > allowed and sound[:, 0].max() > peak - 6.5:
            peak = max(peak - 0.115, sound[:, 0].max())
    return blocks, paused


def causal_cmvn(statics, prior, metadata):
    rate, length, shift, memory = (
        int(metadata[key]) for key in [*list(SETTINGS)[:3], "cmvn_memory"]
    )
    size = max(int(rate / 10 / shift + 0.5), 1)
    blocks, paused = pause_blocks(statics, size, length)
    rows, mean, held = statics.copy(), prior.astype(float), False
    for t, row in enumerate(rows):
        row -= mean
        if is_silence(statics[t]):
            row[0] = -6
        elif not held:
            mean = mean + row / memory
        if (t + 1) % size == 0:
            last = t // size
            if held or paused[last]:
                mean, lead = prior.astype(float), blocks[last - 3 : last + 1]
                for block in lead[~is_silence(lead)]:
                    mean[:13] += (1 - (1 - 1 / memory) ** size) * (block - mean[:13])
            held = paused[last]
    return rows


def normalised(statics, metadata, tensors, speaker=None):
    """`speaker` is all of the speaker's statics, for a model that needs them."""
    statics = statics.astype(float)
    if metadata["cmvn"] == "causal":
        statics = causal_cmvn(statics, tensors["cmvn.mean"], metadata)
    elif metadata["cmvn"] != "none":
        known = statics if speaker is None else speaker.astype(float)
        statics = (statics - known.mean(0)) / np.sqrt(np.maximum(known.var(0), 1e-4))
    return statics


def encode(x, metadata, tensors):
    """The top layer's features, before any split."""
    for index in range(sum(key.endswith(".kind") for key in metadata)):
        own = {
            name.split(".")[1]: values.astype(float)
            for name, values in tensors.items()
            if name.startswith(f"layer{index}.")
        }
        if metadata[f"layer{index}.kind"] == "split-int8":
            x = unit_length(rounded(split(x)) @ rounded(own["weights"]).T + own["bias"])
            continue
        if metadata[f"layer{index}.kind"] == "time-delay":
            x = time_delay(x, own)
            continue
        if metadata[f"layer{index}.kind"] == "normalised-int16":
            x = normalised_int16(x, own, int(metadata["context"]))
            continue
        z = ((np.abs(x) if index else x) - own["mean"]) @ own["weights"].T
        x = LAYERS[metadata[f"layer{index}.kind"]](z, own)
    return x


def responses(x, tensors):
    """The u of a first layer of the normalised kind."""
    z = (x - tensors["layer0.mean"]) @ tensors["layer0.weights"].T
    return z / tensors["layer0.scale"] + tensors.get("layer0.bias", 0)


def rounded(rows):
    step = np.maximum(np.abs(rows).max(1, keepdims=True), 1e-30) / 127
    return np.round(rows / step) * step


def unit_length(u):
    return u / np.sqrt((u * u).sum(1, keepdims=True) + 1e-8)


def normalised_int16(x, own, context):
    span, cepstra = 2 * context + 9, x.shape[1] // 3 // (2 * context + 1)
    impulses = np.eye(span * cepstra).reshape(-1, span, cepstra)
    windowing = np.array([windows(impulse, context)[span // 2] for impulse in impulses])
    statics = np.round(128 * x @ np.linalg.pinv(windowing)).clip(-32767, 32767) / 128
    weights = own["weights"] / own["scale"][:, None]
    folded = weights @ windowing.T
    step = np.maximum(np.abs(folded).sum(1) / 57000, np.abs(folded).max(1) / 32767)[:, None]
    u = statics @ (np.round(folded / step) * step).T
    return unit_length(u - weights @ own["mean"] + own.get("bias", 0))


def time_delay(v, own):
    step = min(6 / np.sqrt(v.shape[1]), 1) / 127
    now = np.minimum(np.round(split(v) / step), 127) * step
    earlier = np.vstack([np.zeros((int(own["delay"][0]), now.shape[1])), now])[: len(now)]
    weights = rounded(np.hstack([own["weights"], own["past_weights"]]))
    u = np.hstack([now, earlier]) @ weights.T + own["bias"]
    return unit_length(u + v if u.shape == v.shape else u)


def triangle(z, own):
    distances = np.linalg.norm(z[:, None] - own["centroids"], axis=2)
    return np.maximum(distances.mean(1, keepdims=True) - distances, 0)


def sparse_code(z, own):
    penalty, size, steps = own["fista"]
    code, ahead, t = 0 * z, 0 * z, 1
    for _ in range(int(steps)):
        moved = ahead + size * (z - ahead @ own["gram"])
        shrunk = np.sign(moved) * np.maximum(np.abs(moved) - size * penalty, 0)
        after = (1 + np.sqrt(1 + 4 * t * t)) / 2
        code, ahead, t = shrunk, shrunk + (t - 1) / after * (shrunk - code), after
    return code


LAYERS = {
    "normalised": lambda z, own: unit_length(z / own["scale"] + own.get("bias", 0)),
    "log": lambda z, own: unit_length(np.sign(z) * np.log1p(z * z) / own["scale"]),
    "sigmoid": lambda z, own: 1 / (1 + np.exp(-z - own["bias"])),
    "triangle": triangle,
    "sparse-code": sparse_code,
}


def split(v):
    return np.hstack([np.maximum(v, 0), np.maximum(-v, 0)])


def features(statics, metadata, tensors, speaker=None):
    x = windows(normalised(statics, metadata, tensors, speaker), int(metadata["context"]))
    v = encode(x, metadata, tensors)
    top = max(key for key in metadata if key.endswith(".kind"))
    return v if metadata[top] in ("sigmoid", "triangle") else split(v)


def state_posteriors(split_features, tensors):
    scores = rounded(split_features) @ rounded(tensors["head.weights"]).T + tensors["head.bias"]
    chances = np.exp(scores - scores.max(1, keepdims=True))
    return chances / chances.sum(1, keepdims=True)
