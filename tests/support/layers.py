"""Small layers of every kind, for tests that need them only to load and run."""

import json

import numpy as np

import reference

KINDS = ["normalised", "log", "sigmoid", "triangle", "sparse-code"]


def add_layer(metadata, tensors, kind, inputs, features):
    index = sum(key.endswith(".kind") for key in metadata)
    random = np.random.default_rng(index)
    parts = {"mean": random.normal(size=inputs), "weights": random.normal(size=(features, inputs))}
    if kind in ("normalised", "log"):
        parts["scale"] = np.ones(features)
    elif kind == "sigmoid":
        parts["bias"] = random.normal(size=features)
    elif kind == "triangle":
        parts["centroids"] = random.normal(size=(features, features))
    else:
        parts |= {"gram": np.eye(features), "fista": np.array([0.1, 0.5, 4])}
    metadata[f"layer{index}.kind"] = kind
    tensors |= {f"layer{index}.{name}": values for name, values in parts.items()}


def add_time_delay(metadata, tensors, below, features, delay):
    index = sum(key.endswith(".kind") for key in metadata)
    random = np.random.default_rng(index)
    metadata |= {f"layer{index}.kind": "time-delay", "format_version": "3"}
    weights = random.normal(size=(2, features, 2 * below)) / np.sqrt(features)
    bias = random.normal(size=features) / features
    parts = {"weights": weights[0], "past_weights": weights[1], "bias": bias, "delay": [delay]}
    tensors |= {f"layer{index}.{name}": np.array(v, "<f4") for name, v in parts.items()}


def remembering_model():
    """Five layers, of which three read earlier frames, and a head."""
    metadata, tensors = reference.random_model(features=21, cmvn="causal")
    for below, features, delay in [(21, 21, 1), (21, 30, 7), (30, 30, 32)]:
        add_time_delay(metadata, tensors, below, features, delay)
    add_head(metadata, tensors, 30)
    return metadata, tensors


def add_head(metadata, tensors, features, phones=("sil", "a", "b")):
    """An integer layer, and a phone head on it."""
    index, states = sum(key.endswith(".kind") for key in metadata), 3 * len(phones)
    random = np.random.default_rng(index)
    metadata |= {f"layer{index}.kind": "split-int8"}
    metadata["format_version"] = max(metadata["format_version"], "2")
    metadata["phones"] = json.dumps(phones)
    tensors |= {
        f"layer{index}.weights": random.normal(size=(features, 2 * features)),
        f"layer{index}.bias": random.normal(size=features) / 4,
        "head.weights": 4 * random.normal(size=(states, 2 * features)),
        "head.bias": random.normal(size=states),
        "head.priors": np.full(states, 1 / states),
        "head.bigram": np.full((len(phones), len(phones)), 1 / len(phones)),
    }
