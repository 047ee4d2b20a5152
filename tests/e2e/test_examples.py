"""The programs in docs/examples."""

import os
import subprocess
import sys

import numpy as np
import pytest

from audio import SPEECH, samples_of, saved, wav
from programs import BUILD, ROOT, SPARSEFEAT, from_environment, matrix

EXAMPLES = ROOT / "docs/examples"


@pytest.fixture(autouse=True)
def as_if_installed(in_own_folder, daemon, monkeypatch):
    monkeypatch.setenv("SPARSEFEAT_SOCKET", daemon.socket)
    monkeypatch.setenv("PATH", str(SPARSEFEAT.parent), prepend=os.pathsep)
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "proto/python"))


@pytest.mark.parametrize("name", ["client", "in_process", "bare_client.py"])
def test_audio_in_and_floats_out(name, daemon):
    def run(audio):
        is_script = name.endswith(".py")
        command = (
            [EXAMPLES / name, daemon.socket] if is_script else [BUILD / "docs/examples" / name]
        )
        return subprocess.run(command, input=audio, capture_output=True)

    audio = wav(np.resize(samples_of(SPEECH), 80000), 8000)
    good, bad = run(audio), run(b"this is not audio of any kind")
    assert good.returncode == 0 and b"upsampling" in good.stderr
    assert good.stdout == matrix("extract", "-", stdin=audio).tobytes()
    assert bad.returncode == 1 and b"WAV" in bad.stderr


def test_live_pipe():
    lines = subprocess.check_output([EXAMPLES / "live.sh", SPEECH], text=True).splitlines()
    strongest = matrix("extract", SPEECH).argmax(1)
    assert lines == [f"{index / 100:.2f} {feature}" for index, feature in enumerate(strongest)]


def say_vowels(name, rng):
    """Twenty made-up vowels: harmonics of a random pitch, shaped by two formants."""
    formants = {"aa": (730, 1090), "iy": (270, 2290), "uw": (300, 870), "eh": (530, 1840)}
    vowels, time, sound = rng.choice(list(formants), 20), np.arange(2400) / 16000, []
    for vowel in vowels:
        harmonics = rng.uniform(100, 160) * np.arange(1, 30)
        gains = sum(1 / (1 + ((harmonics - peak) / 90) ** 2) for peak in formants[vowel])
        sound.append(gains @ np.sin(2 * np.pi * np.outer(harmonics, time)))
    saved(f"{name}.wav", wav(rng.normal(2000 * np.concatenate(sound), 30).astype("<i2")))
    saved(
        f"{name}.phn", "".join(f"{2400 * i} {2400 * (i + 1)} {v}\n" for i, v in enumerate(vowels))
    )


def test_phone_classifier():
    rng = np.random.default_rng(0)
    for name in ["train/a", "train/b", "train/c", "test/a", "test/b"]:
        say_vowels(name, rng)
    command = [sys.executable, EXAMPLES / "phone_classifier.py", "train", "test"]
    percent, rest = subprocess.check_output(command, text=True).split("%")
    assert float(percent) > 80 and rest == " of 40 phones are right\n"


def test_live_asyncio():
    recorder = ["sox", SPEECH, "-t", "raw", "-"]
    said = subprocess.check_output(
        [sys.executable, EXAMPLES / "live_asyncio.py", *recorder], text=True
    )
    wanted = subprocess.check_output([SPARSEFEAT, "phones", SPEECH], text=True)
    assert [line.split()[2] for line in said.splitlines()] == wanted.split()[2::3]


def test_data_loader():
    """SPARSEFEAT_TORCH is a Python that has PyTorch, and SPARSEFEAT_LIBRARY a release build's."""
    command = [from_environment("SPARSEFEAT_TORCH"), EXAMPLES / "data_loader.py", SPEECH.parent]
    assert subprocess.check_output(command, text=True).split()[1:] == ["5", "80"]
