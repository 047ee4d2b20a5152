"""Audio as people have it, from a path, from standard input and through the socket."""

import io
import struct
from pathlib import Path

import numpy as np
import pytest

from audio import chunk, converted, fmt, riff, saved, sphere, sweep, wav
from programs import from_environment, matrix, refusal, run

BASE = sweep()
PCM, FMT = BASE.tobytes(), chunk(b"fmt ", fmt())
DATA = chunk(b"data", PCM)
FLOATS = (BASE / 32768).astype("<f4")


def rf64(length):
    return riff(
        chunk(b"ds64", struct.pack("<QQQI", 0, length, 0, 0)),
        FMT,
        chunk(b"data", PCM, 0xFFFFFFFF),
        chunk(b"LIST", b"x" * 900) * bool(length),
        magic=b"RF64",
        length=0xFFFFFFFF,
    )


SAME = {
    "sphere": lambda: sphere(BASE),
    "sphere big-endian": lambda: sphere(BASE, order="10"),
    "sphere without coding": lambda: sphere(BASE, coding=""),
    "sphere from a pipe": lambda: sphere(BASE, size=2048, count=False),
    "ffmpeg pipe": lambda: riff(
        FMT, chunk(b"LIST", b"INFO" * 6), chunk(b"data", PCM, 0xFFFFFFFF), length=0xFFFFFFFF
    ),
    "sox pipe": lambda: riff(FMT, chunk(b"data", PCM, 0x7FFFF000), length=0x7FFFF024),
    "no lengths": lambda: riff(FMT, chunk(b"data", PCM, 0), length=0),
    "no data length": lambda: riff(FMT, chunk(b"data", PCM, 0), length=36),
    "rf64": lambda: rf64(len(PCM)),
    "rf64 pipe": lambda: rf64(0),
    "rifx": lambda: riff(
        chunk(b"fmt ", fmt(order=">"), order=">"),
        chunk(b"data", BASE.astype(">i2").tobytes(), order=">"),
        magic=b"RIFX",
        order=">",
    ),
    "24-bit extensible": lambda: converted(wav(BASE), "-t", "wav", "-b", "24"),
    "32-bit": lambda: wav(BASE.astype("<i4") << 16),
    "float": lambda: wav(FLOATS),
    "double": lambda: wav(BASE / 32768),
    "stereo": lambda: wav(np.stack([BASE - 1000, BASE + 1000], 1)),
    "odd chunk": lambda: riff(FMT, chunk(b"note", b"abc"), DATA),
    "odd chunk unpadded": lambda: riff(FMT, chunk(b"note", b"abc", pad=False), DATA),
    "large chunk first": lambda: riff(chunk(b"JUNK", bytes(200000)), FMT, DATA),
    "chunk after": lambda: riff(FMT, DATA, chunk(b"LIST", b"x" * 900)),
}


def with_sample(value):
    samples = FLOATS.copy()
    samples[8000] = value
    return wav(samples)


REFUSED = {
    "float at 16-bit scale": (lambda: wav(BASE.astype("<f4")), "range -1 to 1"),
    "nan": (lambda: with_sample(np.nan), "sample 8000 (at 0.500 s) is NaN"),
    "infinity": (lambda: with_sample(np.inf), "sample 8000"),
    "shorten": (
        lambda: sphere(BASE, coding="pcm,embedded-shorten-v2.00"),
        "shorten; convert it with `sph2pipe",
    ),
    "text": (lambda: b"Dear reader, this is no recording.\n" * 9, "not audio"),
    "empty": (lambda: b"", "empty"),
    "half a header": (lambda: wav(BASE)[:40], "ends inside its header"),
    "no fmt": (lambda: riff(DATA), "no fmt chunk"),
    "wrong chunk size": (lambda: riff(FMT, chunk(b"note", bytes(40), 20), DATA), "no chunk starts"),
    "no channels": (lambda: riff(chunk(b"fmt ", fmt(channels=0)), DATA), "header"),
    "absurd rate": (lambda: wav(BASE, 1), "sample rate limit"),
}


def routes(daemon, path):
    """Arguments and standard input for each way in."""
    stream = ["stream", "--socket", daemon.socket]
    return [
        (["extract", path], b""),
        (["extract", "-"], path.read_bytes()),
        ([*stream, path], b""),
        ([*stream, "--chunk-bytes", 7, "-"], path.read_bytes()),
    ]


def by_every_route(daemon, path, *options):
    """The one result that they all give, and what each said."""
    results = [
        run(*arguments, *options, "-o", "-", stdin=stdin)
        for arguments, stdin in routes(daemon, path)
    ]
    assert len({result.stdout for result in results}) == 1
    return np.load(io.BytesIO(results[0].stdout)), [result.stderr for result in results]


@pytest.fixture(scope="module")
def base():
    return matrix("extract", "-", stdin=wav(BASE))


@pytest.mark.parametrize("kind", SAME)
def test_same_samples_give_same_features(daemon, base, kind):
    rows, said = by_every_route(daemon, saved("a.WAV", SAME[kind]()))
    assert rows.shape == (98, 512) and np.array_equal(rows, base) and not any(said)


@pytest.mark.parametrize("kind", REFUSED)
def test_bad_audio_is_named_with_its_cause(daemon, kind):
    make, cause = REFUSED[kind]
    for arguments, stdin in routes(daemon, saved("bad.wav", make())):
        said = run(*arguments, "-o", "out.npy", stdin=stdin, status=1).stderr
        assert not Path("out.npy").exists()
        assert cause in said and ("standard input" if "-" in arguments else "bad.wav") in said


@pytest.mark.parametrize("kind, name", [("flac", "FLAC"), ("aiff", "AIFF"), ("w64", "W64")])
def test_lossless_formats_work_from_a_path(daemon, base, kind, name):
    path = saved("a", converted(wav(BASE), "-t", kind))
    for arguments, stdin in routes(daemon, path):
        if stdin:
            assert name in refusal(*arguments, "-o", "out.npy", stdin=stdin)
        else:
            assert np.array_equal(matrix(*arguments), base)
    cut = saved("cut", path.read_bytes()[: path.stat().st_size * 3 // 4])
    assert "truncated" in run("extract", cut, "-o", "cut.npy").stderr


@pytest.mark.parametrize("options", [["-t", "ogg"], ["-t", "wav", "-e", "ima-adpcm"]], ids=str)
def test_lossy_formats_work_from_a_path(daemon, options):
    path = saved("a", converted(wav(BASE), *options))
    energy = matrix("extract", path, "--stage", "mfcc")[:98, 0]
    assert (
        np.abs(energy - matrix("extract", "-", "--stage", "mfcc", stdin=wav(BASE))[:, 0]).max()
        < 0.5
    )
    assert np.array_equal(
        matrix("stream", "--socket", daemon.socket, path), matrix("extract", path)
    )


@pytest.mark.parametrize("rate", [8000, 44100])
def test_other_rates_are_resampled(daemon, rate):
    path = saved("a.wav", wav(sweep(rate), rate))
    rows, said = by_every_route(daemon, path, "--stage", "mfcc")
    native = matrix("extract", "-", "--stage", "mfcc", stdin=wav(BASE))
    assert np.abs(rows[:, 0] - native[:, 0]).max() < 0.01
    assert all(("upsampling" in text) == (rate < 16000) for text in said)
    for arguments, stdin in routes(daemon, path):
        text = refusal(*arguments, "--strict-rate", "-o", "out.npy", stdin=stdin)
        assert f"{rate} Hz" in text and "16000 Hz" in text


@pytest.mark.parametrize("samples, frames", [(0, 0), (399, 0), (400, 1), (560, 2)])
def test_very_short_audio(daemon, samples, frames):
    rows, said = by_every_route(daemon, saved("a.wav", wav(BASE[:samples])))
    assert rows.shape == (frames, 512) and not any(said)


def test_silence_is_finite(daemon):
    rows, _ = by_every_route(
        daemon, saved("a.wav", wav(BASE * 0)), "--stage", "mfcc,deltas,features"
    )
    assert rows.shape == (98, 564) and np.isfinite(rows).all()


@pytest.mark.parametrize(
    "whole, header", [(wav(BASE), 44), (sphere(BASE), 1024)], ids=["wav", "sph"]
)
def test_truncated_audio_gives_what_is_there_and_a_warning(daemon, whole, header):
    rows, said = by_every_route(daemon, saved("a.wav", whole[: header + 16001]))
    assert len(rows) == 48 and all("truncated" in text for text in said)


def test_mild_overshoot_is_not_clamped():
    quiet, loud = (
        matrix("extract", "-", "--stage", "mfcc", stdin=wav(FLOATS * gain)) for gain in (1, 4)
    )
    assert np.allclose(loud[:, 0] - quiet[:, 0], np.log(16), atol=1e-4)


def test_raw_pcm_and_channel_choice(daemon, base):
    path = saved("a.raw", np.stack([BASE[::-1], BASE], 1).astype(">i2").tobytes())
    rows, _ = by_every_route(daemon, path, "--raw", "s16be:16000:2", "--channel", 1)
    assert np.array_equal(rows, base)
    assert "no channel 2" in refusal(
        "extract", path, "--raw", "s16be:16000:2", "--channel", 2, "-o", "out.npy"
    )


def test_files_from_real_writers(daemon):
    cases = from_environment("SPARSEFEAT_TEST_DATA") / "audio-cases"
    wanted = matrix("extract", cases / "base.wav")
    for name in [
        "SX1.WAV",
        "be.sph",
        "nocoding.sph",
        "ffpipe.wav",
        "soxpipe.wav",
        "rf64pipe.wav",
        "s24ext.wav",
        "f32.wav",
        "rf64.wav",
        "odd_nopad.wav",
        "list_after.wav",
    ]:
        assert np.array_equal(by_every_route(daemon, cases / name)[0], wanted), name
    assert np.array_equal(matrix("stream", "--socket", daemon.socket, cases / "pipe.flac"), wanted)


def test_a_wrong_byte_rate_is_no_truncation():
    data = bytearray(converted(wav(BASE), "-t", "wav", "-e", "ms-adpcm"))
    data[28:32] = struct.pack("<I", 16000)  # as ffmpeg writes it
    assert run("extract", saved("a.wav", bytes(data)), "-o", "a.npy").stderr == ""
