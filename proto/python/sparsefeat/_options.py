"""The keywords that every entry point shares, as the protocol's options."""

from __future__ import annotations

import json
from typing import Any

import numpy as np

NAMES = {"resample_to": "rate"} | {
    keyword: keyword.replace("_", "-")
    for keyword in (
        "model model_id stage form raw channel strict_rate cmvn_stats max_delay "
        "bands cepstra low_freq high_freq use_energy"
    ).split()
}


def text_of(keyword: str, value: Any) -> str:
    if keyword == "cmvn_stats":
        return json.dumps(np.asarray(value, float).tolist())
    if keyword == "strict_rate" or (keyword == "use_energy" and not isinstance(value, str)):
        return str(int(bool(value)))
    return str(value)


def options_of(rate: int | None, keywords: dict[str, Any]) -> dict[str, str]:
    if unknown := keywords.keys() - NAMES.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    options = {
        NAMES[key]: text_of(key, value) for key, value in keywords.items() if value is not None
    }
    if any("\0" in value for value in options.values()):
        raise ValueError("an option cannot hold a zero byte")
    if "raw" in options and rate is not None:
        raise ValueError("give rate for arrays or raw for bytes, not both")
    return options


def assignments(options: dict[str, str], raw: str | None) -> list[bytes]:
    """`raw` is the format of arrays, if the audio is that."""
    every = {**options, "raw": raw} if raw else dict(options)
    if every.get("channel") == "all":  # Their average is the protocol's default.
        del every["channel"]
    return [f"{name}={value}".encode() for name, value in every.items()]
