"""What phones and browsers record is read through the ffmpeg program."""

import subprocess

import numpy as np
import pytest

from audio import BOOK, converted, encoded, samples_of, saved, wav
from programs import matrix, refusal, run
from tables import read_ark

SENTENCE = samples_of(next(BOOK.glob("*0880.wav")))


def energy(*arguments, **more):
    return matrix("extract", *arguments, "--stage", "mfcc", **more)[:, 0]


def delay(heard, wanted):
    """In frames, by the rise and fall of the energy above that of a pause."""
    heard, wanted, shifts = np.maximum(heard, 16), np.maximum(wanted, 16), range(-15, 16)
    fits = [np.corrcoef(np.roll(heard, -k)[20:280], wanted[20:280])[0, 1] for k in shifts]
    assert max(fits) > 0.8
    return shifts[np.argmax(fits)]


def test_a_folder_of_them_is_read_whatever_the_names():
    names = ["-i.m4a", "a b;$(c)'.webm", "http:x.3gp", "concat:é%d.mka", "e.mov", "f.wma"]
    for name in names:
        saved(f"c/{name}", encoded(wav(SENTENCE), "a" + name[name.rindex(".") :], *codec(name)))
    run("extract", "c", "--stage", "mfcc", "-o", "out/", "-j", 2)
    wanted = energy("-", stdin=wav(SENTENCE))
    for name in names:
        heard = np.load(f"out/{name[: name.rindex('.')]}.npy")[:, 0]
        assert abs(delay(heard, wanted)) <= 4 * name.endswith(".wma"), name


def codec(name):
    return ["-c:a", "aac"] if name.endswith(".3gp") else []


@pytest.mark.parametrize("name", ["a.m4a", "a.webm", "a.aac"])
def test_the_samples_are_those_that_ffmpeg_gives(daemon, name):
    encoded(wav(SENTENCE), name)
    plain = f"ffmpeg -v error -i {name} -c:a pcm_f32le -f wav -"
    wanted = matrix("extract", "-", stdin=subprocess.check_output(plain.split()))
    assert np.array_equal(matrix("extract", name), wanted)
    assert np.array_equal(matrix("stream", "--socket", daemon.socket, name), wanted)


def test_a_gap_in_the_clock_is_silence():
    encoded(wav(SENTENCE), "a.mka", "-c:a", "pcm_s16le", "-af", "asetpts=PTS+gte(T\\,1)*0.5/TB")
    heard, wanted = energy("a.mka"), energy("-", stdin=wav(SENTENCE))
    assert len(heard) == len(wanted) + 50 and np.allclose(heard[-150:], wanted[-150:], atol=0.2)


def test_short_gaps_do_not_add_up():
    lossy = ["-c", "copy", "-bsf:a", "noise=drop=lt(mod(n+10\\,25)\\,2)"]
    saved("a.webm", encoded(encoded(wav(SENTENCE), "whole.webm"), "a.webm", *lossy))
    assert abs(len(energy("a.webm")) - len(energy("whole.webm"))) <= 3


def test_tags_are_not_taken_for_complaints():
    tags = ["-metadata", "title=[error] discarding a partial file"]
    encoded(wav(SENTENCE), "a.m4a", *tags)
    assert run("extract", "a.m4a", "-o", "a.npy").stderr == ""


def test_the_pauses_of_amr_keep_their_length():
    paused = wav(np.r_[np.zeros(8000, "<i2"), SENTENCE[:24000], np.zeros(16000, "<i2"), SENTENCE])
    saved("a.amr", converted(paused, "-t", "amr-nb", "-r", "8000"))
    subprocess.run("ffmpeg -v error -i a.amr -c copy a.3gp".split(), check=True)
    subprocess.run("sox -t amr-nb a.amr a.wav".split(), check=True)
    wanted = energy("a.wav")
    for name in ("a.amr", "a.3gp"):
        # Audio is moved back into place only once it is 30 ms early.
        assert abs(delay(energy(name)[300:], wanted[300:])) <= 2, name


@pytest.mark.parametrize("name, options", [("a.m4a", ["-movflags", "+faststart"]), ("a.webm", [])])
def test_half_a_file_gets_a_warning(name, options):
    data = encoded(wav(SENTENCE), name, *options)
    result = run("extract", saved(name, data[: len(data) // 2]), "-o", "a.npy")
    assert "truncated" in result.stderr and 100 < len(np.load("a.npy")) < 200


def test_a_segment_over_damage_fails():
    data = bytearray(encoded(wav(np.tile(SENTENCE, 4)), "a.m4a"))
    data[len(data) // 8 : len(data) // 8 + 2000] = b"\x55" * 2000
    saved("a.m4a", data)
    saved("data/wav.scp", "r a.m4a\n")
    saved("data/segments", "u r 1 2.5\n")
    assert "would be missing" in refusal("extract", "data", "-o", "ark:a.ark")


def test_without_ffmpeg_each_file_is_named():
    saved("c/a.wav", wav(SENTENCE))
    for name in ("c/b.m4a", "c/c.webm"):
        encoded(wav(SENTENCE), name)
    result = run("extract", "c", "-o", "ark:-", env={"PATH": "/nowhere"}, status=1)
    assert list(read_ark(result.stdout)) == ["a"] and result.stderr.count("not installed") == 2
    assert "c/b.m4a" in result.stderr and "c/c.webm" in result.stderr


def test_a_playlist_leads_to_no_other_file():
    encoded(wav(SENTENCE), "other.m4a")
    saved("a.aac", "ffconcat version 1.0\nfile other.m4a\n")
    assert "whitelist" in refusal("extract", "a.aac", "-o", "a.npy")


def test_piped_it_gets_advice_that_works(daemon):
    data = encoded(wav(SENTENCE), "a.webm")
    for way in (["extract"], ["stream", "--socket", daemon.socket]):
        said = refusal(*way, "-", "-o", "a.npy", stdin=data)
        assert "WebM" in said and "path" in said and "--raw" not in said
    advised = subprocess.run(said.split("`")[1].split(), input=data, capture_output=True).stdout
    assert len(energy("-", stdin=advised)) == len(energy("a.webm"))
