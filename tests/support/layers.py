"""Small layers of every kind, for tests that need them only to load and run."""

import numpy as np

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
