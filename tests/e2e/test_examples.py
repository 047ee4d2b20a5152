"""The programs in docs/examples."""

import os
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import sparsefeat

from audio import BOOK, SPEECH, samples_of, saved, wav
from programs import BUILD, ROOT, SPARSEFEAT, from_environment, matrix, run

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


def test_mouth_shapes():
    sentence = next(BOOK.glob("*0880.wav"))  # "He was not an ill disposed young man."
    example, recorder = EXAMPLES / "mouth_shapes.py", ["sox", sentence, "-t", "raw", "-"]
    said = subprocess.check_output([sys.executable, example, *recorder], text=True).split()
    times, shapes = list(map(float, said[::2])), said[1::2]
    assert times == sorted(times) and all(a != b for a, b in zip(shapes, shapes[1:]))
    assert shapes[0] == shapes[-1] == "rest"
    later = iter(shapes)  # The lips purse for "was", and meet for "-posed" and for "man".
    assert all(shape in later for shape in ["pucker", "teeth", "closed", "teeth", "closed"])
    with sparsefeat.Stream(b"", raw="s16le:16000:1", model="english-2", stage="onsets") as stream:
        assert set(runpy.run_path(str(example))["SHAPES"]) == set(stream.description.phones)


def test_cut_at_pauses():
    sentences = [samples_of(next(BOOK.glob(f"*{number}.wav"))) for number in ("0880", "0930")] * 2
    pause = np.random.default_rng(0).normal(0, 20, 24000).astype("<i2")
    samples = np.concatenate([part for sentence in sentences for part in (pause, sentence)])
    command = [sys.executable, EXAMPLES / "cut_at_pauses.py", saved("a talk.wav", wav(samples))]
    subprocess.run([*command, "data"], check=True)
    run("extract", "data", "--stage", "mfcc", "-o", "rows/")
    segments = [line.split() for line in Path("data/segments").read_text().splitlines()]
    assert len(segments) == len(sentences)
    ends = np.cumsum([len(pause) + len(sentence) for sentence in sentences]) / 16000
    for (key, _, start, end), sentence, true_end in zip(segments, sentences, ends):
        assert abs(float(start) - (true_end - len(sentence) / 16000)) < 0.3
        assert abs(float(end) - true_end) < 0.3
        assert abs(len(np.load(f"rows/{key}.npy")) - 100 * (float(end) - float(start))) < 3
    assert subprocess.run([*command, "data"], capture_output=True).returncode == 1


def test_data_loader():
    """SPARSEFEAT_TORCH is a Python that has PyTorch, and SPARSEFEAT_LIBRARY a release build's."""
    command = [from_environment("SPARSEFEAT_TORCH"), EXAMPLES / "data_loader.py", SPEECH.parent]
    assert subprocess.check_output(command, text=True).split()[1:] == ["5", "80"]
