"""Scores onsets against the final phones."""

import numpy as np


def names_at(times, starts, names):
    return np.array(names)[np.searchsorted(starts, times) - 1]


def agreement(onsets, phones):
    """For each frame, whether its onset, a (start, name), names its phone, a (start, end, name)."""
    centres = np.arange(0.0125, phones[-1][1] - 0.01, 0.01)
    starts, _, names, *_ = zip(*phones)
    return names_at(centres, *zip(*onsets)) == names_at(centres, starts, names)
