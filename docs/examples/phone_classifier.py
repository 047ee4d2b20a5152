#!/usr/bin/python3
"""Trains a linear SVM on phones, with features from the daemon, and scores it.

Usage: phone_classifier.py TRAIN_FOLDER TEST_FOLDER

Each folder holds 16 kHz recordings, with TIMIT-style labels beside them: a.wav and a.phn.
"""

import sys
from pathlib import Path
from typing import Iterator

import numpy as np
from numpy.typing import NDArray
from sklearn.svm import LinearSVC  # type: ignore

import sparsefeat


def phones(audio: Path, labels: Path) -> Iterator[tuple[NDArray[np.float32], str]]:
    """For each phone, the mean frame of each third of it, side by side, and its name."""
    frames = sparsefeat.features(audio)
    for start, end, name in (line.split() for line in labels.read_text().splitlines() if line):
        # Frame t is centred on sample 200 + 160 t.
        edges = (np.linspace(int(start), int(end), 4) - 200) / 160
        edges = edges.round().astype(int).clip(0, len(frames) - 1)
        thirds = [frames[first : last + 1].mean(axis=0) for first, last in zip(edges, edges[1:])]
        yield np.concatenate(thirds), name


def examples(folder: str) -> tuple[NDArray[np.float32], list[str]]:
    found = [
        phone
        for labels in sorted(Path(folder).rglob("*.[pP][hH][nN]"))
        for audio in labels.parent.glob(f"{labels.stem}.[wW][aA][vV]")
        for phone in phones(audio, labels)
    ]
    if not found:
        sys.exit(f"{folder}: no recordings with .phn labels")
    return np.array([vector for vector, _ in found]), [name for _, name in found]


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    classifier = LinearSVC(C=0.5, dual=False).fit(*examples(sys.argv[1]))
    vectors, names = examples(sys.argv[2])
    print(f"{classifier.score(vectors, names):.1%} of {len(names)} phones are right")
