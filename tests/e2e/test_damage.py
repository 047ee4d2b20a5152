"""Whatever is done to a recording, it comes out whole and in place, or fails, or ends early with a
warning."""

import random
import re
import subprocess

import numpy as np
import pytest

from audio import BOOK, converted, encoded, samples_of, saved, wav
from programs import SPARSEFEAT
from tables import read_ark

SPEECH = wav(samples_of(next(BOOK.glob("*0870.wav")))[:64000])


def by_sox(*options):
    return lambda: converted(SPEECH, "-t", *options)


def by_ffmpeg(name, options=""):
    return lambda: encoded(SPEECH, name, *options.split())


# Bytes taken out of samples that have no framing look like an early end, so those are not spliced.
UNFRAMED = {
    "wav": by_sox("wav"),
    "sphere": by_sox("sph"),
    "adpcm": by_sox("wav", "-e", "ima-adpcm"),
    "aiff": by_sox("aiff"),
    "w64": by_ffmpeg("a.w64"),
    "au": by_sox("au"),
    "caf": by_ffmpeg("a.caf"),
}
FRAMED = {
    "flac": by_sox("flac"),
    "piped flac": by_ffmpeg("-", "-f flac"),
    "vorbis": by_ffmpeg("a.ogg", "-c:a libvorbis -page_duration 300000"),
    "opus": by_ffmpeg("a.opus", "-page_duration 300000"),
    "mp3": by_ffmpeg("a.mp3", "-q:a 2"),
    "piped mp3": by_ffmpeg("-", "-f mp3"),
    "m4a": by_ffmpeg("a.m4a", "-movflags +faststart"),
    "webm": by_ffmpeg("-", "-f webm -cluster_time_limit 500"),
    "amr": by_sox("amr-nb", "-r", "8000"),
}
# These state no length, so one that is cut between two frames is simply a shorter recording.
ENDS_ANYWHERE = {"piped flac", "piped mp3", "webm", "amr"}


def variants(data, rng, is_framed, rounds):
    """The header is spared: nothing could show that a sample rate, say, was changed."""
    yield "whole", data
    yield "joined", data + data
    for i in range(rounds):
        at, size = rng.randrange(len(data) // 8, len(data)), rng.choice([1, 30, 300])
        size = min(size, len(data) - at)
        yield f"cut{i}", data[:at]
        yield f"damaged{i}", data[:at] + rng.randbytes(size) + data[at + size :]
        yield f"cut-and-joined{i}", data[:at] + data
        if is_framed:
            yield f"spliced{i}", data[:at] + data[at + size :]


def is_in_place(rows, wanted, spoiled=30):
    """Damage may spoil the frames that it hits, but not those after them."""
    count = min(len(rows), len(wanted))
    return np.sum(np.abs(rows[:count, 0] - wanted[:count, 0]) > 0.5) <= spoiled


def extract(*arguments):
    command = [SPARSEFEAT, "extract", *arguments, "--stage", "mfcc", "-o", "ark:-"]
    result = subprocess.run(command, capture_output=True)
    return result.returncode, read_ark(result.stdout), result.stderr.decode(errors="replace")


def late_segment_is_right_or_fails(whole):
    saved("data/wav.scp", "r a.wav\n")
    saved("data/segments", "a r 3 3.6\n")
    status, rows, said = extract("data")
    assert status in (0, 1), said
    return status == 1 or is_in_place(rows["a"], whole[300:], spoiled=25)


def check(kind, seed, rounds):
    data = {**UNFRAMED, **FRAMED}[kind]()
    whole = None
    for name, variant in variants(data, random.Random(seed), kind in FRAMED, rounds):
        # Each has a run of its own, since a warning that recurs is only counted.
        status, matrices, said = extract(saved("a.wav", variant))
        if kind in FRAMED and name.startswith(("damaged", "spliced")):
            assert late_segment_is_right_or_fails(whole), name
        # libsndfile refuses a CAF file that is cut.
        must_be_read = name == "whole" or (re.fullmatch(r"cut\d+", name) and kind != "caf")
        if status == 1 and not must_be_read:
            assert re.search(r"\d s\b|cannot decode", said), (name, said)
            continue
        assert status == 0, (name, said)
        rows = matrices["a"]
        if name == "whole":
            whole = rows
            assert abs(len(whole) - 398) < 15 and "truncated" not in said
        elif "joined" in name:
            # MP3 is the one format that is joined like this in earnest. Its seam adds silence.
            gaps = [
                np.abs(rows[-k - 300 : -k, 0] - whole[-310:-10, 0]).mean() for k in range(1, 30)
            ]
            assert len(rows) >= len(whole) * (2 if name == "joined" else 1), (name, said)
            assert min(gaps) < 0.5, (name, said)
        else:
            may_be_short = "truncated" in said or ("cut" in name and kind in ENDS_ANYWHERE)
            assert len(rows) == 0 or is_in_place(rows, whole), (name, said)
            assert len(rows) == len(whole) or may_be_short, (name, said)


@pytest.mark.parametrize("kind", [*UNFRAMED, *FRAMED])
def test_no_loss_is_silent(kind):
    check(kind, seed=3, rounds=2)
