"""Files that other programs wrote, from SPARSEFEAT_TEST_DATA's input-cases."""

import numpy as np
import pytest

from programs import from_environment, run
from tables import read_ark

FIVE = [0.2, 0.15, 0.25, 0.1, 0.3]


def extract(case, *arguments):
    folder = from_environment("SPARSEFEAT_TEST_DATA") / "input-cases" / case
    result = run("extract", *arguments, "--stage", "mfcc", "-o", "ark:-", cwd=folder)
    return list(read_ark(result.stdout).values()), result.stderr


@pytest.mark.parametrize(
    "case, name, counts, warning",
    [
        ("mp3-vbr-no-xing", "a.mp3", [506], ""),
        ("gsm-segments", ".", [48, 98], "upsampling"),
        ("mp3-segments", ".", [48, 48], ""),
        ("segments-channel", ".", [48, 98], "upsampling"),
        ("wav-in-ark", ".", [98, 48], ""),
    ],
)
def test_rows(case, name, counts, warning):
    matrices, said = extract(case, name)
    assert list(map(len, matrices)) == counts and warning in said and bool(said) == bool(warning)


@pytest.mark.parametrize(
    "case, labels, durations",
    [
        ("hvite-states", ["a.lab"], [0.2, 0.3, 0.5]),
        ("audacity-spectral", ["a.lab"], [0.15, 0.25]),
        ("textgrid-maus", ["a.TextGrid", "--tier", "MAU"], FIVE),
        ("textgrid-two-speakers", ["a.TextGrid", "--tier", "A - phones"], FIVE),
        ("textgrid-comments", ["a.TextGrid"], FIVE),
    ],
)
def test_segments(case, labels, durations):
    vectors = extract(case, "a.wav", "--labels", *labels)[0][0]
    assert np.allclose(np.exp(vectors[:, -1]), durations)
