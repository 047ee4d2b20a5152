"""What an open microphone meets: other sounds, pauses between sentences, and other voices.
It needs SPARSEFEAT_TEST_DATA, with timit-sample/, non-speech/ and the scorer phone_errors.py."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

from timing import main, measured, table
from audio import clipped_wav, decoded, saved
from programs import ROOT, SPARSEFEAT, matrix, run
from recipes import data, errors, percent

MODELS = os.environ.get("SPARSEFEAT_MODELS", "english-2 english-1").split()
MUSIC = [
    *sorted(Path("/usr/share/games/asc/music").glob("*.mp3")),
    *sorted(Path("/usr/share/games/frozen-bubble/snd").glob("*zik*.ogg")),
]
KEYS = sorted(Path("/usr/share/buckle/wav").glob("*-[01].wav"))


def at_16_khz(path, seconds=100):
    command = ["ffmpeg", "-v", "error", "-i", path, "-t", str(seconds), "-ac", "1", "-ar", "16000"]
    return np.frombuffer(subprocess.check_output([*command, "-f", "s16le", "-"]), "<i2")


def typing(rng, strokes, seconds=30):
    """Bursts of keys, over faint noise."""
    samples, at = rng.normal(0, 10, 16000 * (seconds + 2)), 0
    while at < 16000 * seconds:
        stroke = strokes[rng.integers(len(strokes))][:16000]
        samples[at : at + len(stroke)] += stroke * rng.uniform(0.2, 0.6)
        at += int(16000 * (rng.uniform(0.04, 0.15) if rng.random() < 0.95 else rng.uniform(0.3, 1)))
    return samples


def sounds():
    """No model has heard these recordings, or any from the sources of the last two."""
    rng, strokes = np.random.default_rng(0), [at_16_khz(path) for path in KEYS[::4]]
    return {
        "ESC-10": [decoded(path) for path in sorted(data().glob("non-speech/test/*/*"))],
        "music": [at_16_khz(path) for path in MUSIC],
        "a keyboard": [typing(rng, strokes) for _ in range(10)],
    }


def false_phones():
    rows = [["False phones a minute", *MODELS]]
    for name, recordings in sounds().items():
        shutil.rmtree("sounds", ignore_errors=True)
        for index, samples in enumerate(recordings):
            saved(f"sounds/{index}.wav", clipped_wav(samples))
        minutes = sum(map(len, recordings)) / 16000 / 60
        heard = [run("phones", "sounds", "--model", m).stdout.split()[4::6] for m in MODELS]
        rows.append([name, *(f"{(len(h) - h.count(b'sil')) / minutes:.1f}" for h in heard)])
    table(*rows)


def sentences_among(recordings):
    """One stream, and for each sample 1 in a phone, -1 in one of the sounds, and otherwise 0.
    Each sound lasts 5 s, at the sentence's level or up to 20 dB under it. Its padding is 0."""
    rng, parts, truths = np.random.default_rng(0), [], []
    for index, path in enumerate(sorted(data().glob("timit-sample/*/s[ix]*.wav"))):
        speech, sound = decoded(path), recordings[index % len(recordings)]
        truth = np.zeros(len(speech))
        for start, end, phone in map(str.split, path.with_suffix(".phn").read_text().splitlines()):
            truth[int(start) : int(end)] = phone not in ("h#", "pau", "epi")
        sound = sound[rng.integers(max(len(sound) - 80000, 0) + 1) :][:80000].astype(float)
        parts += [speech, sound * speech.std() / (sound.std() + 1) * 10 ** -rng.uniform(0, 1)]
        truths += [truth, np.where(np.convolve(sound != 0, np.ones(400), "same") > 0, -1, 0)]
    return np.concatenate(parts), np.concatenate(truths)


def our_decisions(model):
    """The centre of each frame in samples, and whether it is speech."""
    listed = run("info", model).stdout.decode().split("\nphones")[1].split()
    silence = matrix("extract", "stream.wav", "--model", model, "--stage", "posteriors")
    silence = silence[:, listed.index("sil")]
    return 200 + 160 * np.arange(len(silence)), silence < 0.5


def silero_decisions(command):
    peer = Path(__file__).resolve().with_name("silero_peer.py")
    python, model = command.split()
    probabilities = np.array(measured(f"{python} {peer} {model} stream.wav").output.split(), float)
    return 256 + 512 * np.arange(len(probabilities)), probabilities > 0.5


def detector():
    """SPARSEFEAT_SILERO adds Silero: a Python that has onnxruntime, a space, and its .onnx file."""
    rows = [["Between the sentences", "Detector", "Sound called speech, %", "Speech found, %"]]
    for name, recordings in sounds().items():
        samples, truth = sentences_among(recordings)
        saved("stream.wav", clipped_wav(samples))
        decisions = {model: our_decisions(model) for model in MODELS}
        if os.environ.get("SPARSEFEAT_SILERO"):
            decisions["Silero"] = silero_decisions(os.environ["SPARSEFEAT_SILERO"])
        for who, (centres, is_speech) in decisions.items():
            shares = (100 * is_speech[truth[centres] == kind].mean() for kind in (-1, 1))
            rows.append([name, who, *(f"{share:.1f}" for share in shares)])
    table(*rows)


def synthetic_corpora():
    texts = sorted(data().glob("timit-sample/*/s[ix]*.txt"))
    saved("sentences", "".join(path.read_text().split(maxsplit=2)[2] for path in texts))
    corpora = {
        "Flite": "flite-{kal,kal16,awb,rms,slt}",
        "eSpeak": "espeak-{en-us,en-gb,en-us+f3,en-us+m3,en-gb+f4}",
        "eSpeak-unheard": "espeak-{en-us+f2,en-us+f5,en-us+m7,en-gb-x-rp+m2,en-us+klatt}",
    }
    for name, voices in corpora.items():
        measured(f"{ROOT}/scripts/synthesise-voices sentences {name} {voices}")
    return list(corpora)


def voices():
    """The truth is the dictionary's pronunciation that english-1 finds to fit best. Further corpora
    with transcripts may be named in SPARSEFEAT_VOICES, with colons between."""
    others = filter(None, os.environ.get("SPARSEFEAT_VOICES", "").split(":"))
    rows = [["Errors, %", "Phones", *MODELS]]
    for corpus in [*synthetic_corpora(), *others]:
        shutil.rmtree("truth", ignore_errors=True)
        subprocess.run(
            [SPARSEFEAT, "align", corpus, "--model", "english-1", "--jobs", "2", "-o", "truth"],
            stderr=subprocess.DEVNULL,
        )
        counts = [errors(model, corpus, truth="truth") for model in MODELS]
        rows.append([corpus, f"{counts[0][1]:.0f}", *map(percent, counts)])
    table(*rows)


if __name__ == "__main__":
    if not (MUSIC and KEYS):
        sys.exit("skipped: install asc-music, frozen-bubble-data and bucklespring-data")
    main([false_phones, detector, voices])
