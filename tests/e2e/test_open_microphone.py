"""The default model hears quiet speech, and no phones in other sounds."""

import numpy as np
import pytest

import pauses
from audio import BOOK, samples_of, wav
from programs import from_environment, run

SENTENCE = samples_of(next(BOOK.glob("*0880.wav")))
TIMES = np.arange(4 * 16000) / 16000


def heard(samples):
    said = run("phones", "-", stdin=wav(np.round(samples).astype("<i2"))).stdout.decode().split()
    return [name for name in said[2::3] if name != "sil"]


def sines(*hertz):
    return sum(np.sin(2 * np.pi * hz * TIMES) for hz in hertz)


def knocks():
    noise = np.convolve(np.random.default_rng(0).normal(size=len(TIMES)), np.hanning(24), "same")
    return noise * np.exp(-(TIMES % 0.7) / 0.015)


SOUNDS = {
    "mains hum": sines(50, 100, 150, 250),
    "a dial tone": sines(350, 440),
    "a telephone's key": sines(852, 1477) * (TIMES % 0.4 > 0.28),
    "knocks": knocks(),
}


@pytest.mark.parametrize("name", SOUNDS)
def test_a_sound_gives_at_most_one_phone(name):
    room = np.random.default_rng(1).normal(0, 10, len(TIMES))
    assert len(heard(room + 8000 * SOUNDS[name] / np.abs(SOUNDS[name]).max())) <= 1


@pytest.mark.parametrize("background", [*pauses.BACKGROUNDS, *pauses.NOISES])
def test_two_minutes_of_background_give_next_to_no_phones(background):
    sound = background(120 * 16000, np.random.default_rng(0), SENTENCE[:3000])
    assert len(heard(sound)) <= 2


def test_speech_at_minus_55_dbfs_is_heard():
    loud, quiet = heard(SENTENCE), heard(SENTENCE * (32768 * 10 ** (-55 / 20) / SENTENCE.std()))
    assert sum(min(loud.count(p), quiet.count(p)) for p in set(loud)) > 0.75 * len(loud) > 15


def test_recorded_sounds_give_few_phones():
    clips = from_environment("SPARSEFEAT_TEST_DATA") / "non-speech/test"
    rows = [line.split() for line in run("phones", clips).stdout.splitlines()]
    minutes = sum(float(row[3]) for row in rows) / 60
    assert sum(row[4] != b"sil" for row in rows) / minutes <= 15
