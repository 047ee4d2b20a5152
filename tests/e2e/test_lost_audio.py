"""Audio that a decoder would lose or misread is read, or else gets a warning."""

import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest

from audio import BOOK, chunk, converted, fmt, riff, samples_of, saved, sphere, sweep, wav
from programs import matrix, refusal, run
from tables import read_ark

BASE = sweep()
FMT, PCM = chunk(b"fmt ", fmt()), BASE.tobytes()
SENTENCE = samples_of(next(BOOK.glob("*0880.wav")))
ID3 = b"ID3\3\0\0\0\0\1\0" + bytes(128)


def mp3(samples, *options, rate=16000, to_pipe=False):
    """Written to a pipe, it has no frame that gives its length."""
    command = ["lame", "--quiet", *options, saved("in.wav", wav(samples, rate))]
    piped = subprocess.check_output([*command, "-" if to_pipe else "out.mp3"])
    return piped if to_pipe else Path("out.mp3").read_bytes()


def outcome(data, *options):
    result = run("extract", saved("a", data), "--stage", "mfcc", *options, "-o", "ark:-")
    return read_ark(result.stdout)["a"], result.stderr


def test_an_mp3_is_read_to_its_end_whatever_its_length_seems():
    loud_first = np.r_[np.random.default_rng(0).normal(0, 9000, 4000), np.zeros(60000)].astype(
        "<i2"
    )
    piped, whole = mp3(loud_first, "-V0", to_pipe=True), mp3(SENTENCE)
    for data, seconds in [(piped, 4), (ID3 + whole + b"TAG" + bytes(125), 3), (whole + whole, 6)]:
        rows, said = outcome(data)
        assert -4 < len(rows) - 100 * seconds < 20 and said == ""


CUT = {
    "mp3": lambda: mp3(SENTENCE, "-V2"),
    "piped mp3": lambda: mp3(SENTENCE, "-V2", to_pipe=True),
    "ogg": lambda: converted(wav(np.tile(SENTENCE, 3)), "-t", "ogg"),
    "au": lambda: converted(wav(BASE), "-t", "au"),
    "adpcm": lambda: converted(wav(BASE), "-t", "wav", "-e", "ima-adpcm"),
}


@pytest.mark.parametrize("kind", CUT)
def test_half_a_file_gets_a_warning(kind):
    data = CUT[kind]()
    assert outcome(data)[1] == ""
    said = outcome(data[: len(data) // 2 + 1])[1]
    assert "truncated" in said and said.count("\n") == 1


def test_what_is_left_unread_gets_a_warning():
    ogg, piped = converted(wav(BASE), "-t", "ogg"), mp3(SENTENCE, to_pipe=True)
    assert "left unread" in outcome(ogg + ogg)[1]
    assert "left unread" in outcome(piped + mp3(SENTENCE, rate=8000, to_pipe=True))[1]
    for damage in (b"x" * 600, bytes(1500)):
        rows, said = outcome(piped[:4000] + damage + piped[4000 + len(damage) :])
        assert len(rows) > 230 and "warning" in said
    assert "32000 bytes" in outcome(converted(wav(BASE), "-t", "aiff") + PCM)[1]


SUSPECT = {
    "stale length": (riff(FMT, chunk(b"data", PCM, 8000)), [], 23, "24000 bytes follow"),
    "two files": (2 * wav(BASE), [], 98, "32044 bytes follow"),
    "sphere with a tail": (sphere(BASE) + b"x" * 999, [], 98, "999 bytes follow"),
    "antiphase": (wav(np.stack([BASE, -BASE], 1)), [], 98, "--channel"),
    "not raw": (wav(BASE), ["--raw", "s16le:16000:1"], 98, "WAV header"),
}


@pytest.mark.parametrize("kind", SUSPECT)
def test_a_warning_comes_by_every_route(daemon, kind):
    data, options, count, warning = SUSPECT[kind]
    for way in (["extract"], ["stream", "--socket", daemon.socket, "--chunk-bytes", 7]):
        said = run(*way, "-", *options, "-o", "a.npy", stdin=data).stderr
        assert len(np.load("a.npy")) == count and said.count(warning) == 1


def test_harmless_extras_change_nothing():
    header = sphere(BASE, size=2048)[:2048]
    late = header[:16] + b"note -s4 abcd\n" * 80 + header[16:]
    wanted = outcome(wav(BASE))[0]
    for data in (ID3 + wav(BASE), wav(BASE) + ID3, wav(BASE) + bytes(999), late[:2048] + PCM):
        result = run("extract", "-", "--stage", "mfcc", "-o", "ark:-", stdin=data)
        assert np.array_equal(read_ark(result.stdout)["stdin"], wanted) and result.stderr == ""


def test_what_cannot_be_decoded_is_named():
    padded = struct.pack("<HHIIHH", 1, 1, 16000, 64000, 4, 24)
    for form, cause in [(padded, "block size is 4"), (fmt(bits=8, tag=0x28F), "G.722")]:
        path = saved("a.wav", riff(chunk(b"fmt ", form), chunk(b"data", PCM)))
        assert cause in refusal("extract", path, "-o", "a.npy")


@pytest.mark.parametrize("encoding, silence", [("mulaw", b"\xff"), ("alaw", b"U")])
def test_headerless_audio_is_no_list(encoding, silence):
    assert (
        len(matrix("extract", saved("call", silence * 8000), "--raw", f"{encoding}:8000:1")) == 98
    )


@pytest.mark.parametrize(
    "make",
    [
        lambda: mp3(SENTENCE, "-b", "8", "--resample", "16"),
        lambda: mp3(SENTENCE, "-V2"),
        lambda: converted(wav(SENTENCE), "-t", "wav", "-e", "gsm-full-rate"),
    ],
    ids=["thin mp3", "mp3", "gsm"],
)
def test_segments_in_any_order_are_cuts_of_the_whole(make):
    whole, starts = outcome(make())[0], [210, 30, 0, 150, 160]
    saved("data/wav.scp", "r a\n")
    saved("data/segments", "".join(f"u{t} r {t / 100} {t / 100 + 0.5}\n" for t in starts))
    results = [run("extract", "data", "--stage", "mfcc", "-o", "ark:-", "-j", j) for j in (1, 3)]
    assert results[0].stdout == results[1].stdout and results[0].stderr == ""
    for t, rows in zip(starts, read_ark(results[0].stdout).values()):
        errors = np.abs(rows - whole[t : t + 48])  # empty bands hold only the decoder's rounding
        assert errors[:, 0].max() < 1e-3 and errors.max() < 0.1
