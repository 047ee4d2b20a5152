"""What adaptation and training from transcripts achieve. It needs SPARSEFEAT_TEST_DATA, with
timit-sample/, librispeech/ and the scorer phone_errors.py. Transcripts need SPARSEFEAT_TEST_CLEAN
too, the folder of LibriSpeech's test-clean."""

import os
import re
import shutil
import sys
from pathlib import Path

import numpy as np

from timing import FESTVOX, main, measured, table
from audio import clipped_wav, decoded, saved
from programs import ROOT, SPARSEFEAT


def folder_in(variable):
    if not os.environ.get(variable):
        sys.exit(f"skipped: {variable} is not set")
    return ROOT / os.environ[variable]


def data():
    return folder_in("SPARSEFEAT_TEST_DATA")


def errors(model, corpus, truth=None):
    """The number of errors, and of phones."""
    shutil.rmtree("guesses", ignore_errors=True)
    measured(f"{SPARSEFEAT} phones {corpus} --model {model} -o guesses")
    said = measured(f"{sys.executable} {data()}/phone_errors.py {truth or corpus} guesses").output
    percent, phones = map(float, re.findall(r"[\d.]+", said))
    return np.array([percent * phones / 100, phones])


def percent(counts):
    return f"{100 * counts[0] / counts[1]:.1f}"


def copy_into(folder, paths):
    shutil.rmtree(folder, ignore_errors=True)
    for path in paths:
        for file in path, path.with_suffix(".phn"):
            saved(f"{folder}/{file.name}", file.read_bytes())


def split_after(seconds, paths):
    lengths = np.array([int(p.with_suffix(".phn").read_text().split()[-2]) for p in paths]) / 16000
    count = np.searchsorted(np.cumsum(lengths) - lengths / 2, seconds)
    return paths[:count], paths[count:]


def adaptation():
    """Three times for each speaker, from another place in their sentences. The rest are tested."""
    timit = data() / "timit-sample"
    rows = [["Speaker", "Seconds", "Errors before", "After", "TIMIT, at worst"]]
    for speaker in sorted(data().glob("librispeech/test/*")):
        paths = sorted(speaker.glob("*.flac"))
        for seconds in (20, 60, 180):
            before, after, others = 0, 0, []
            for first in (len(paths) * i // 3 for i in range(3)):
                taught, tested = split_after(seconds, paths[first:] + paths[:first])
                copy_into("taught", taught)
                copy_into("tested", tested)
                measured(f"{SPARSEFEAT} train taught --init english-2 -o model")
                before += errors("english-2", "tested")
                after += errors("model", "tested")
                others.append(errors("model", timit))
            worst = max(others, key=lambda counts: counts[0])
            rows.append([speaker.name, seconds, *map(percent, [before, after, worst])])
    table(*rows)


def new_language():
    """Three minutes of Russian, tested on the last 40 sentences."""
    paths = sorted(FESTVOX.glob("wav/*.wav"))
    saved("taught.list", "\n".join(map(str, paths[:19])))
    for path in paths[-40:]:
        saved(f"tested/{path.name}", path.read_bytes())
        rows = (FESTVOX / "lab" / f"{path.stem}.lab").read_text().splitlines()[1:]
        saved(f"tested/{path.stem}.phn", "".join(f"0 0 {row.split()[2]}\n" for row in rows))
    rows = [["`train` options", "Errors"]]
    for options in ["--supervised", "--init english-2"]:
        measured(f"{SPARSEFEAT} train taught.list --labels {FESTVOX}/lab {options} -o model")
        rows.append([f"`{options}`", percent(errors("model", "tested"))])
    table(*rows)


def pretraining():
    """Ten minutes of labels, with and without a start from all the audio of librispeech/train."""
    corpus = data() / "librispeech/train"
    speakers = sorted(corpus.iterdir())
    own = [sorted(p for p in folder.iterdir() if p.suffix != ".phn") for folder in speakers]
    paths, _ = split_after(600, [paths[i] for i in (1, 2) for paths in own])
    saved("taught.list", "\n".join(map(str, paths)))
    measured(f"{SPARSEFEAT} train {corpus} --self-supervised -o start")
    rows = [["`train` options", "TIMIT", "LibriSpeech"]]
    for options in ["--supervised", "--init start", "--init english-2"]:
        measured(f"{SPARSEFEAT} train taught.list {options} -o model")
        tests = data() / "timit-sample", data() / "librispeech/test"
        rows.append([f"`{options}`", *(percent(errors("model", test)) for test in tests)])
    table(*rows)


def an_hour():
    """The key, samples and sentence of each recording in the first 90 s of each speaker."""
    for speaker in sorted(folder_in("SPARSEFEAT_TEST_CLEAN").iterdir()):
        lines = "".join(path.read_text() for path in speaker.glob("*/*.trans.txt")).splitlines()
        sentences, seconds = dict(line.split(" ", 1) for line in lines), 0
        for path in sorted(speaker.glob("*/*.flac")):
            samples = decoded(path)
            if seconds + len(samples) / 32000 > 90:
                break
            seconds += len(samples) / 16000
            yield f"{speaker.name}/{path.stem}", samples, sentences[path.stem]


def as_recorded(recordings, rng):
    return recordings


def with_clicks(recordings, rng):
    """Each end gets a second of brownish noise, 20 to 40 dB under the speech, and a loud click."""

    def lead_in(level):
        noise = np.convolve(rng.normal(size=16000), 0.9 ** np.arange(60), "same")
        noise *= level * 10 ** -rng.uniform(1, 2) / noise.std()
        at = rng.integers(200, 3000)
        noise[at : at + 400] += rng.normal(0, 8 * level, 400) * np.exp(-np.arange(400) / 80)
        return noise

    return [
        (key, np.r_[lead_in(x.std()), x, lead_in(x.std())[::-1]], text)
        for key, x, text in recordings
    ]


def with_a_tenth_wrong(recordings, rng):
    wrong = rng.permutation(len(recordings))[: len(recordings) // 10]
    text_of = {i: recordings[j][2] for i, j in zip(wrong, np.roll(wrong, 1))}
    return [
        (f"{key}-wrong", x, text_of[i]) if i in text_of else (key, x, text)
        for i, (key, x, text) in enumerate(recordings)
    ]


def transcripts():
    rows = [["Corpus", "TIMIT", "LibriSpeech", "Wrong left out", "Right left out", "Seconds"]]
    for change in as_recorded, with_clicks, with_a_tenth_wrong:
        recordings = change(list(an_hour()), np.random.default_rng(0))
        shutil.rmtree("corpus", ignore_errors=True)
        for key, samples, text in recordings:
            saved(f"corpus/{key}.wav", clipped_wav(samples))
            saved(f"corpus/{key}.txt", text)
        cost = measured(
            f"{SPARSEFEAT} train corpus --dictionary cmu -o model 2>&1 || test -f model"
        )
        left_out = re.findall(r"left out: corpus/(.*)\.wav", cost.output)
        wrong = {key for key, _, _ in recordings if key.endswith("-wrong")}
        right = {key for key, _, _ in recordings} - wrong
        counts = [f"{len(keys.intersection(left_out))} of {len(keys)}" for keys in (wrong, right)]
        scores = [
            percent(errors("model", data() / c)) for c in ("timit-sample", "librispeech/test")
        ]
        rows.append([change.__name__, *scores, *counts, f"{cost.seconds:.0f}"])
        Path("model").unlink()
    table(*rows)


if __name__ == "__main__":
    main([adaptation, new_language, pretraining, transcripts])
