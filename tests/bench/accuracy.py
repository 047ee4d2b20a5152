"""Usage: SPARSEFEAT_TEST_DATA=FOLDER /usr/bin/python3 tests/bench/accuracy.py [TABLE...]
The tables of docs/accuracy.md: ingredients, stopping, amount and conditions, or those named.
Uses the release build in build/, FOLDER/timit-sample, sox and Debian's festvox-ru."""

import os
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
from sklearn.svm import SVC

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from audio import wav  # noqa: E402
from programs import run  # noqa: E402
from reference import read_model  # noqa: E402

TIMIT = Path(os.environ["SPARSEFEAT_TEST_DATA"]).resolve() / "timit-sample"
VOICE = Path("/usr/share/festival/voices/russian/msu_ru_nsh_clunits")
RUSSIAN, HELD_OUT, SEEDS = sorted(VOICE.glob("wav/*.wav")), 60, range(1, 4)
SAME = "aa ao,ah ax ax-h,er axr,hh hv,ih ix,l el,m em,n en nx,ng eng,sh zh,uw ux"
SAME += ",sil pcl tcl kcl bcl dcl gcl h# pau epi"
FOLD = {phone: group.split()[0] for group in SAME.split(",") for phone in group.split()}
MFCC = ("--stage", "deltas")


def sox(source, options, data=None):
    command = ["sox", "-R", "-V1", *source, *"-t f32 -".split(), *options.split()]
    return np.frombuffer(subprocess.check_output(command, input=data), "<f4")


def telephone(x):
    return sox("-t f32 -r 16000 -c 1 -".split(), "rate 8000 rate 16000", x.tobytes())


def noisy(x):
    return x + x.std() / 10**0.5 * np.random.default_rng(len(x)).standard_normal(len(x), "f")


CONDITIONS = {"clean": lambda x: x, "quiet": lambda x: x / 10, "noisy": noisy, "8 kHz": telephone}


@cache
def task(name):
    """Copies a corpus, and gives its recordings' keys and each segment's label and fold."""
    keys, labels, folds = [], [], []
    is_russian = name == "russian"
    paths = RUSSIAN[-HELD_OUT:] if is_russian else sorted(TIMIT.glob("dr*/s[ix]*.wav"))
    Path(name).mkdir()
    for index, path in enumerate(paths):
        source = VOICE / f"lab/{path.stem}.lab" if is_russian else path.with_suffix(".phn")
        lines = [line for line in source.read_text().splitlines() if not line.endswith(" q")]
        Path(f"{name}/{index}{source.suffix}").write_text("\n".join(lines))
        samples = CONDITIONS["clean" if is_russian else name](sox([path], ""))
        Path(f"{name}/{index}.wav").write_bytes(wav(samples))
        phones = [line.split()[2] for line in lines if line != "#"]
        keys.append(index)
        labels += phones if is_russian else [FOLD.get(phone, phone) for phone in phones]
        folds += [index % 2 if is_russian else path.parent.name[:3]] * len(phones)
    return keys, np.array(labels), np.array(folds)


def vectors(name, options):
    keys = task(name)[0]
    run("extract", name, "--labels", name, *options, "-o", "vectors")
    return np.vstack([np.load(f"vectors/{key}.npy") for key in keys])


@cache
def accuracy(options, name="clean", taught_on=None, kernel="linear"):
    """Percent right, with each fold held out in turn from an SVM that learns from `taught_on`."""
    _, labels, folds = task(name)
    tested = vectors(name, options)
    taught = vectors(taught_on, options) if taught_on else tested
    right = 0
    for fold in np.unique(folds):
        out = folds == fold
        known = taught[~out]
        mean, spread = known.mean(0), (known.std(0) + 1e-6) * known.shape[1] ** 0.5
        x, y = (known - mean) / spread, (tested[out] - mean) / spread
        grams = [x @ x.T, y @ x.T]
        if kernel == "rbf":
            squares = [(rows * rows).sum(1) for rows in (x, y)]
            grams = [np.exp(g - (s[:, None] + squares[0]) / 2) for g, s in zip(grams, squares)]
        svm = SVC(kernel="precomputed", C=3).fit(grams[0], labels[~out])
        right += (svm.predict(grams[1]) == labels[out]).sum()
    return 100 * right / len(labels)


@cache
def model(flags, seed, sentences):
    name = f"{flags}-{seed}-{sentences}.safetensors".replace(" ", "").lstrip("-")
    Path("list").write_text("\n".join(map(str, RUSSIAN[:sentences])))
    run("train", "list", "--seed", seed, *flags.split(), "-o", name)
    return "--model", name


def row(*cells):
    print(
        "|", " | ".join(f"{c:.1f}" if isinstance(c, float) else c for c in cells), "|", flush=True
    )


def recipe_row(flags, sentences=len(RUSSIAN) - HELD_OUT):
    models = [model(flags, seed, sentences) for seed in SEEDS]
    steps = sorted({int(read_model(name)[0]["iterations_run"]) for _, name in models})
    english, russian = ([accuracy(m, name) for m in models] for name in ("clean", "russian"))
    spread = f"{min(english):.1f}-{max(english):.1f}"
    row(f"`{flags}`", str(sentences), str(steps), np.mean(english), spread, np.mean(russian))


def ingredients():
    for kernel in ("linear", "rbf"):
        row(
            f"MFCC, {kernel}",
            *(accuracy(MFCC, name, None, kernel) for name in ("clean", "russian")),
        )
    steps = ["--offsets 0", "--start dense", "--cmvn none"]
    recipe_row("--method random --plain")
    for count in (3, 2, 1, 0):
        recipe_row(" ".join(["--method random", *steps[:count]]))
    for flags in ["", "--start dense", "--cmvn none"]:
        recipe_row(flags)


def stopping():
    for flags in ["--iterations 40", "--plain"]:
        recipe_row(flags, 62)


def amount():
    for sentences in (6, 62):  # one minute and ten
        recipe_row("", sentences)


def conditions():
    """Of the bundled model."""
    for name in CONDITIONS:
        for taught_on in [None] if name == "clean" else [None, "clean"]:
            contenders = [(MFCC, "linear"), (MFCC, "rbf"), ((), "linear")]
            scores = (accuracy(options, name, taught_on, kernel) for options, kernel in contenders)
            row(name, f"taught on {taught_on or name}", *scores)


if __name__ == "__main__":
    tables = {table.__name__: table for table in (ingredients, stopping, amount, conditions)}
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for title in sys.argv[1:] or tables:
            print(f"\n{title}")
            tables[title]()
