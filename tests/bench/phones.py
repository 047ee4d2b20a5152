"""Phone recognition beside Debian's PocketSphinx. The errors need SPARSEFEAT_TEST_DATA, with
timit-sample/, librispeech/ and the scorer phone_errors.py."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np

from timing import CORES, FESTVOX, main, measured, table
import pauses
from audio import BOOK, decoded, samples_of, saved, wav
from live import binding, heard_live
from onsets import agreement
from programs import ROOT, SPARSEFEAT

DATA = os.environ.get("SPARSEFEAT_TEST_DATA") and ROOT / os.environ["SPARSEFEAT_TEST_DATA"]
MODELS = "/usr/share/pocketsphinx/model/en-us"
SPHINX = (
    f"pocketsphinx_batch -hmm {MODELS}/en-us -allphone {MODELS}/en-us-phone.lm.bin "
    "-allphone_ci yes "
    "-beam 1e-20 -pbeam 1e-20 -lw 2 -adcin yes -adchdr 44 -cepdir audio -cepext .wav -ctl keys "
    "-hyp heard -logfn /dev/null"
)


def errors(corpus, guesses):
    if not DATA:
        return "skipped"
    said = measured(f"{sys.executable} {DATA}/phone_errors.py {DATA}/{corpus} {guesses}").output
    return said.split("%")[0]


def save_sphinx_phones():
    for line in Path("heard").read_text().splitlines():
        names, key = line.rsplit("(", 1)
        rows = (f"0 0 {name}\n" for name in names.split() if not name.startswith("+"))
        saved(f"sphinx/{key.split()[0]}.phn", "".join(rows))


def peer():
    """Three runs of each, in turn."""
    folder, seconds, keys = DATA / "timit-sample" if DATA else FESTVOX / "wav", 0, []
    for path in sorted(folder.rglob("*.wav"))[:120]:
        samples = decoded(path).astype("<i2")
        keys.append(str(path.relative_to(folder).with_suffix("")))
        saved(f"audio/{keys[-1]}.wav", wav(samples))
        seconds += len(samples) / 16000
    saved("keys", "\n".join(keys) + "\n")
    commands = f"{SPARSEFEAT} phones audio -o ours", SPHINX
    runs = np.array([[measured(c, CORES[:1]).seconds for c in commands] for _ in range(3)])
    save_sphinx_phones()
    rows = [["Recogniser", "Errors, %", "Times real time", "Range"]]
    for name, guesses, speeds in zip(
        ["sparsefeat", "PocketSphinx"], ["ours", "sphinx"], seconds / runs.T
    ):
        spread = f"{speeds.min():.0f}-{speeds.max():.0f}"
        rows.append([name, errors("timit-sample", guesses), f"{np.median(speeds):.0f}", spread])
    table(*rows)
    low, median, high = np.sort(runs[:, 1] / runs[:, 0])
    print(f"\nThe speed-up is {median:.0f}x ({low:.0f}-{high:.0f}).")


def delay():
    if not DATA:
        print("skipped: SPARSEFEAT_TEST_DATA is not set")
        return
    rows = [["`--max-delay`", "TIMIT", "LibriSpeech"]]
    for ms in (108, 120, 150, 200, 300, 2000):
        rows.append([ms])
        for corpus in ("timit-sample", "librispeech/test"):
            measured(f"{SPARSEFEAT} phones {DATA}/{corpus} --max-delay {ms} -o guesses")
            rows[-1].append(errors(corpus, "guesses"))
    table(*rows)


def told_live(model, samples):
    """The onsets, the delay of each in seconds, and the final phones. The audio is pushed 5 ms at
    a time, so each frame ends where a push does."""
    (told, chunks), (final, _) = heard_live(model, samples, 80)
    pushed = np.minimum(80 * (chunks + 1), len(samples))
    return told, pushed / 16000 - [onset.start for onset in told], final


def onsets():
    if not DATA:
        print("skipped: SPARSEFEAT_TEST_DATA is not set")
        return
    model = binding.Model()
    rows = [["Corpus", "Frames that agree, %", "Worst delay, ms", "Onsets for each final phone"]]
    for corpus in ("timit-sample", "librispeech/test"):
        paths = [path for path in (DATA / corpus).rglob("*") if path.suffix in (".wav", ".flac")]
        told, delays, final = zip(*(told_live(model, decoded(p).astype("<i2")) for p in paths))
        agrees = np.concatenate(list(map(agreement, told, final)))
        worst_ms = 1000 * np.concatenate(delays).max()
        ratio = sum(map(len, told)) / sum(map(len, final))
        rows.append([corpus, f"{100 * agrees.mean():.1f}", f"{worst_ms:.1f}", f"{ratio:.2f}"])
    table(*rows)


def no_speech():
    room = samples_of(next(BOOK.glob("*0880.wav")))[:3000].astype(float)
    rows = [["Ten minutes of", "False phones"]]
    for background in [*pauses.BACKGROUNDS, *pauses.NOISES]:
        sound = wav(background(600 * 16000, np.random.default_rng(0), room).astype("<i2"))
        said = subprocess.check_output([SPARSEFEAT, "phones", "-"], input=sound).splitlines()
        rows.append([background.__name__, sum(not line.endswith(b"sil") for line in said)])
    table(*rows)


if __name__ == "__main__":
    main([peer, delay, onsets, no_speech])
