"""Audio that a decoder would lose or misread is read, or else is an error."""

import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest
import sparsefeat

from audio import BOOK, chunk, converted, encoded, fmt, riff, samples_of, saved, sphere, sweep, wav
from programs import matrix, refusal, run
from tables import read_ark

BASE = sweep()
FMT, PCM = chunk(b"fmt ", fmt()), BASE.tobytes()
SENTENCE = samples_of(next(BOOK.glob("*0880.wav")))
ID3 = b"ID3\3\0\0\0\0\1\0" + bytes(128)
ID3V1 = b"TAG" + b"x" * 125
APE = 2 * (b"APETAGEX" + struct.pack("<IIIIQ", 2000, 32, 0, 0, 0))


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


def failure(data, name="a"):
    return refusal("extract", saved(name, data), "--stage", "mfcc", "-o", "out.npy")


def test_a_failure_says_how_much_is_missing():
    ogg, piped = converted(wav(BASE), "-t", "ogg"), mp3(SENTENCE, "-b", "32", to_pipe=True)
    assert f"{len(ogg)} bytes, or about 1.00 s" in failure(ogg + ogg)
    other_rate = mp3(SENTENCE, "-b", "32", rate=8000, to_pipe=True)
    assert f"{len(other_rate)} bytes, or about 6." in failure(piped + other_rate)
    for damage in (b"x" * 600, bytes(1500)):
        assert "or about 2.0" in failure(piped[:4000] + damage + piped[4000 + len(damage) :])
    assert "32000 bytes, or about 1.00 s" in failure(converted(wav(BASE), "-t", "aiff") + PCM)
    flac = bytearray(converted(wav(SENTENCE), "-t", "flac"))
    flac[len(flac) // 2] ^= 1
    assert "it holds 2.99 s, and 1." in failure(flac)


def ogg_pages(data):
    return [b"OggS" + page for page in data.split(b"OggS")[1:]]


def with_clock_moved(page, samples):
    """Ogg's checksum is the CRC-32 of POSIX, with no length and no final inversion."""
    moved = bytearray(page)
    moved[6:14] = struct.pack("<q", struct.unpack_from("<q", page, 6)[0] + samples)
    moved[22:26], crc = bytes(4), 0
    for byte in moved:
        crc ^= byte << 24
        for _ in range(8):
            crc = (crc << 1 ^ (0x104C11DB7 if crc >> 31 else 0)) & 0xFFFFFFFF
    moved[22:26] = struct.pack("<I", crc)
    return bytes(moved)


def test_a_hole_in_an_ogg_file_fails_the_whole_and_its_segments():
    pages = ogg_pages(encoded(wav(SENTENCE), "a.opus", "-page_duration", "500000"))
    bad_byte = pages[4][:-1] + bytes([pages[4][-1] ^ 1])
    late = [with_clock_moved(page, 24000) for page in pages[4:]]
    saved("data/wav.scp", "r a\n")
    saved("data/segments", "u r 0.2 1.8\n")
    for rest, holds, decoded in [
        (pages[5:], 2.99, 2.49),
        ([bad_byte, *pages[5:]], 2.99, 2.49),
        (late, 3.49, 2.99),
    ]:
        said = failure(b"".join(pages[:4] + rest))
        assert f"it holds {holds} s, and {decoded} s" in said
        assert "damaged" in refusal("extract", "data", "-o", "ark:a.ark")


def test_an_mp3_may_start_late_or_lie_in_a_wav():
    piped = mp3(SENTENCE, "-b", "32", to_pipe=True)
    wanted = outcome(piped)[0]
    form = fmt(bits=0, tag=0x55) + struct.pack("<HHIHHH", 12, 1, 2, 144, 1, 1393)
    in_wav = riff(chunk(b"fmt ", form), chunk(b"data", piped), chunk(b"LIST", b"INFO" * 9))
    for data in (bytes(500) + piped, piped[-100:] + piped, in_wav, piped + APE + ID3V1):
        result = run("extract", saved("a.mp3", data), "--stage", "mfcc", "-o", "ark:-")
        assert np.array_equal(read_ark(result.stdout)["a"], wanted) and result.stderr == ""
    note = chunk(b"LIST", b"INFO" + chunk(b"ICMT", b"field data" + b"x" * 600))
    noted = riff(chunk(b"fmt ", form), note, chunk(b"data", piped))
    assert np.array_equal(outcome(noted)[0], wanted)
    assert "9000 bytes" in failure(b"\1" * 9000 + piped, "a.mp3")


def test_damage_near_either_end_of_a_thin_mp3_fails():
    thin = mp3(SENTENCE, "-b", "8", "--resample", "16", to_pipe=True)
    assert "would be missing" in failure(b"\x55" * 400 + thin[400:], "a.mp3")
    form = fmt(bits=0, tag=0x55) + struct.pack("<HHIHHH", 12, 1, 2, 144, 1, 1393)
    in_wav = riff(chunk(b"fmt ", form), chunk(b"data", b"\x55" * 400 + thin[400:]))
    assert "would be missing" in failure(in_wav)
    at = thin.index(thin[:2], len(thin) - 400)
    assert "would be missing" in failure(thin[:at] + b"\0" + thin[at + 1 :], "a.mp3")


def test_damage_in_the_last_few_bytes_of_a_dense_mp3_fails():
    noise = np.random.default_rng(0).normal(0, 9000, 88200)
    dense = mp3(np.r_[noise, np.zeros(8000)].astype("<i2"), "-V0", rate=44100, to_pipe=True)
    silent_frame = dense[-104:]
    assert silent_frame[0] == 0xFF
    assert "damaged" in failure(dense[:-104] + b"x" * 4 + silent_frame, "a.mp3")


def test_a_tag_that_is_not_known_loses_nothing():
    lyrics = b"LYRICSBEGIN" + b"la " * 500 + b"001511LYRICS200" + ID3V1
    flac, ogg = (converted(wav(BASE), "-t", kind) for kind in ("flac", "ogg"))
    for data, tail in [
        (mp3(BASE, "-V2"), lyrics),
        (ogg, lyrics),
        (flac, bytes(100000)),
        (wav(BASE), b"\r\n--a-form-boundary--\r\n"),
    ]:
        rows, said = outcome(data + tail)
        assert np.array_equal(rows, outcome(data)[0]) and said == ""


def test_an_ogg_file_may_have_seams_or_a_cover():
    encoded(wav(SENTENCE), "part.opus")
    saved("parts", "file part.opus\n" * 3)
    subprocess.run("ffmpeg -v error -f concat -i parts -c copy all.opus".split(), check=True)
    rows, said = outcome(Path("all.opus").read_bytes())
    assert abs(len(rows) - 895) <= 3 and said == ""
    cover = "-f lavfi -i color=s=64x64:d=1 -map 0 -map 1 -c:a libvorbis".split()
    rows, said = outcome(encoded(wav(SENTENCE), "a.ogg", *cover))
    assert len(rows) >= 297 and said == ""


def test_a_flac_that_holds_more_than_it_states_fails():
    data = bytearray(converted(wav(SENTENCE), "-t", "flac"))
    data[22:26] = struct.pack(">I", 16384)
    assert "would be missing" in failure(data)


def antiphase(offset=0, noise=0):
    hiss = np.random.default_rng(0).normal(offset, noise, (len(SENTENCE), 2))
    return wav((np.stack([SENTENCE, -SENTENCE], 1) + hiss).astype("<i2"))


LOST = {
    "stale length": (riff(FMT, chunk(b"data", PCM, 8000)), [], "24000 bytes, or about 0.75 s"),
    "two files": (2 * wav(BASE), [], "32044 bytes"),
    "two tagged files": (2 * (wav(BASE) + ID3V1), [], "32172 bytes"),
    "sphere with a tail": (sphere(BASE) + b"x" * 999, [], "999 bytes"),
    "antiphase": (antiphase(), [], "--channel"),
    "antiphase with an offset": (antiphase(offset=3000), [], "--channel"),
    "antiphase in noise": (antiphase(noise=SENTENCE.std() / 3), [], "--channel"),
    "antiphase later": (
        wav(np.stack([np.tile(SENTENCE, 4), np.r_[SENTENCE, np.tile(-SENTENCE, 3)]], 1)),
        [],
        "--channel",
    ),
    "not that raw": (wav(BASE), ["--raw", "s16be:16000:1"], "header that says s16le:16000:1"),
    "not raw at all": (b"\x1a\x45\xdf\xa3" + PCM, ["--raw", "s16le:16000:1"], "through `ffmpeg"),
}


@pytest.mark.parametrize("kind", LOST)
def test_a_loss_is_a_failure_by_every_route(daemon, kind):
    data, options, cause = LOST[kind]
    path = saved("a.wav", data)
    for way in (["extract"], ["stream", "--socket", daemon.socket, "--chunk-bytes", 77]):
        assert cause in run(*way, "-", *options, "-o", "a.npy", stdin=data, status=1).stderr
    assert cause in refusal("extract", path, *options, "-o", "b.npy")
    with pytest.raises(sparsefeat.Error, match=cause) as raised:
        sparsefeat.features(data, socket=daemon.socket, raw=options[1] if options else None)
    assert raised.value.code == 3


def test_a_segment_past_a_stale_length_fails():
    saved("a.wav", LOST["stale length"][0])
    saved("data/wav.scp", "r a.wav\n")
    saved("data/segments", "u r 0 0.6\n")
    assert "24000 bytes" in refusal("extract", "data", "-o", "ark:a.ark")


ENDLESS = {
    "so far": wav(BASE) + 11 * PCM,
    "--channel": riff(chunk(b"fmt ", fmt(channels=2)), chunk(b"data", 2 * antiphase()[44:], 0)),
}


@pytest.mark.parametrize("cause", ENDLESS)
def test_live_audio_fails_without_waiting_for_its_end(daemon, cause):
    with sparsefeat.Stream(socket=daemon.socket, stage="mfcc") as stream:
        stream.push(ENDLESS[cause])
        with pytest.raises(sparsefeat.Error, match=cause):
            list(stream)


def test_channels_that_do_not_cancel_are_averaged():
    noise = np.random.default_rng(0).normal(0, 300, len(SENTENCE)).astype("<i2")
    others = [np.roll(SENTENCE, delay) for delay in (4, 8, 16, 24, 40)] + [noise, 0 * noise]
    for i, other in enumerate(others):
        saved(f"c/{i}.wav", wav(np.stack([SENTENCE, other], 1)))
    assert run("extract", "c", "--stage", "mfcc", "-o", "ark:a.ark").stderr == ""
    rows = outcome(antiphase(), "--channel", 0)[0]
    assert np.array_equal(rows, outcome(wav(SENTENCE))[0])


def test_a_header_that_agrees_with_raw_is_no_samples():
    rows, said = outcome(wav(BASE), "--raw", "s16le:16000:1")
    assert np.array_equal(rows, outcome(wav(BASE))[0]) and said == ""


def test_what_is_not_audio_is_quoted():
    said = failure(b"version https://git-lfs.github.com/spec/v1\noid sha256:00\n", "a.wav")
    assert '"version https://git-lfs' in said and "--raw" in said


def test_harmless_extras_change_nothing():
    header = sphere(BASE, size=2048)[:2048]
    late = header[:16] + b"note -s4 abcd\n" * 80 + header[16:]
    wanted = outcome(wav(BASE))[0]
    tails = [ID3, bytes(999), APE + ID3V1, chunk(b"note", b"odd", pad=False) + b"\xff" + ID3]
    for data in (ID3 + wav(BASE), late[:2048] + PCM, *(wav(BASE) + tail for tail in tails)):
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
        lambda: mp3(SENTENCE[:20000]) + mp3(SENTENCE[20000:]),
        lambda: encoded(wav(SENTENCE), "a.m4a"),
    ],
    ids=["thin mp3", "mp3", "gsm", "joined mp3", "m4a"],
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
