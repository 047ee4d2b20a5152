"""Usage: SPARSEFEAT_TEST_DATA=FOLDER /usr/bin/python3 tests/bench/accuracy.py [TABLE...]
The tables of docs/accuracy.md, or those named.
Uses the release build in build/, FOLDER/timit-sample, FOLDER/librispeech, sox
and Debian's festvox-ru."""

import os
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from functools import cache
from itertools import groupby
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))
import scoring  # noqa: E402
from audio import VOICE  # noqa: E402
from pauses import BACKGROUNDS, with_noise  # noqa: E402
from programs import Daemon, matrix, run  # noqa: E402
from reference import read_model  # noqa: E402

TIMIT = Path(os.environ["SPARSEFEAT_TEST_DATA"]).resolve() / "timit-sample"
RUSSIAN, HELD_OUT, SEEDS = sorted(VOICE.glob("wav/*.wav")), 60, range(1, 4)
MFCC = "--stage", "deltas"
BUNDLED = {name: ("--model", name) for name in ("speech-1", "english-1", "english-2")}
PAPER_SCALE_RECIPES = [
    "--method random --plain",
    "--plain --iterations 60",
    "--method random",
    "",
    "--self-supervised --learning-rate 0 --epochs 1",
    "--self-supervised",
]


def telephone(x):
    command = "sox -R -V1 -t f32 -r 16000 -c 1 - -t f32 - rate 8000 rate 16000".split()
    return 32768 * np.frombuffer(subprocess.check_output(command, input=(x / 32768).tobytes()), "f")


def noisy(x):
    return with_noise(x, 10)


CONDITIONS = {"clean": lambda x: x, "quiet": lambda x: x / 10, "noisy": noisy, "8 kHz": telephone}


@cache
def sentences(name):
    if name == "russian":
        return scoring.russian(HELD_OUT)
    return [s._replace(samples=CONDITIONS[name](s.samples)) for s in scoring.english(TIMIT)]


@cache
def classifiers(options, name="clean", kernel="linear"):
    return scoring.Classifiers(sentences(name), scoring.vectors(sentences(name), *options), kernel)


def accuracy(options, name="clean", trained_on=None, kernel="linear"):
    tested = scoring.vectors(sentences(name), *options) if trained_on else None
    return classifiers(options, trained_on or name, kernel).accuracy(tested)


@cache
def model(flags, seed, count):
    name = f"{flags}-{seed}-{count}.safetensors".replace(" ", "").lstrip("-")
    Path("list.txt").write_text("\n".join(map(str, RUSSIAN[:count])))
    run("train", "list.txt", "--seed", seed, *flags.split(), "-o", name)
    return "--model", name


def row(*cells):
    print(
        "|", " | ".join(f"{c:.1f}" if isinstance(c, float) else c for c in cells), "|", flush=True
    )


def recipe_row(flags, count=len(RUSSIAN) - HELD_OUT):
    models = [model(flags, seed, count) for seed in SEEDS]
    steps = sorted({int(read_model(name)[0]["iterations_run"]) for _, name in models})
    english, russian = ([accuracy(m, name) for m in models] for name in ("clean", "russian"))
    spread = f"{min(english):.1f}-{max(english):.1f}"
    row(f"`{flags}`", str(count), str(steps), np.mean(english), spread, np.mean(russian))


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
    for count in (6, 62):  # one minute and ten
        recipe_row("", count)


def learners():
    """One seed of each."""
    methods = "rica ica sparse-autoencoder sparse-coding kmeans".split()
    for flags in ["--features 256,128", *(f"--method {method}" for method in methods)]:
        options = model(flags, 1, len(RUSSIAN) - HELD_OUT)
        row(f"`{flags}`", accuracy(options), accuracy(options, "russian"))


def conditions():
    for name in CONDITIONS:
        for trained_on in [None] if name == "clean" else [None, "clean"]:
            feature_sets = [
                (MFCC, "linear"),
                (MFCC, "rbf"),
                *((m, "linear") for m in BUNDLED.values()),
            ]
            scores = (
                accuracy(options, name, trained_on, kernel) for options, kernel in feature_sets
            )
            row(name, f"trained on {trained_on or name}", *scores)
    row("russian", "", *(accuracy(options, "russian", None, k) for options, k in feature_sets))


def half_an_hour():
    """The first 36 s or so of each speaker."""
    paths = []
    for speaker in sorted(TIMIT.with_name("librispeech").glob("train/*")):
        seconds = 0
        for path in sorted(p for p in speaker.iterdir() if p.suffix != ".phn"):
            length = int(path.with_suffix(".phn").read_text().split()[-2]) / 16000
            if seconds + length / 2 > 36:
                break
            seconds += length
            paths.append(path)
    return paths


def labels():
    """One seed of each."""
    Path("half.list").write_text("\n".join(map(str, half_an_hour())))
    changes = ["--perturb no", "--pretraining 0 --sparsity-cost 0"]
    recipes = [f"--supervised {flags}" for flags in ["", *changes]]
    recipes += ["--self-supervised", ""]
    for index, flags in enumerate(recipes):
        options = "--model", f"labels-{index}"
        run("train", "half.list", *flags.split(), "-o", options[1], timeout=3600)
        measures = run("info", *options, "--data", TIMIT).stdout.decode().split()
        sparsity = measures[measures.index("population_sparsity") + 1][:4]
        unheard = [accuracy(options, name, "clean") for name in ("noisy", "8 kHz")]
        row(f"`{flags}`", accuracy(options), *unheard, accuracy(options, "russian"), sparsity)


def segment_vectors(paths, options):
    """A row for each labelled segment, and its phone. An unknown word is left out."""
    for path in paths:
        labels = path.with_suffix(".phn")
        phones = np.array(labels.read_text().split()[2::3])
        rows = matrix("extract", path, "--labels", labels, *options)
        yield rows[phones != "spn"], phones[phones != "spn"]


def discriminant_accuracy(taught, tested, options):
    """A linear discriminant, from running sums. Its covariance is shrunk by a hundredth."""
    sums, counts, products = defaultdict(int), Counter(), 0
    for first in range(0, len(taught), 50):
        rows, phones = map(np.concatenate, zip(*segment_vectors(taught[first:][:50], options)))
        products += (rows.T @ rows).astype(float)
        counts.update(phones)
        for phone in set(phones):
            sums[phone] += rows[phones == phone].sum(0, dtype=float)
    names, sizes = np.array(list(counts)), np.array(list(counts.values()))
    means = np.array([sums[name] for name in names]) / sizes[:, None]
    within = (products - (sizes * means.T) @ means) / sizes.sum()
    weights = np.linalg.solve(within + np.diag(np.diag(within) / 100 + 1e-12), means.T)
    bias = np.log(sizes) - (means * weights.T).sum(1) / 2
    rows, phones = map(np.concatenate, zip(*segment_vectors(tested, options)))
    return 100 * np.mean(names[(rows @ weights + bias).argmax(1)] == phones), sizes.sum(), len(rows)


def paper_scale():
    """The models learn from all of librispeech/train, and the classifier from every second file."""
    corpus = TIMIT.with_name("librispeech") / "train"
    taught = sorted(path for path in corpus.glob("*/*") if path.suffix != ".phn")[::2]
    tested = sorted(corpus.with_name("test").glob("*/*.flac"))
    feature_sets = {"MFCC": MFCC} | BUNDLED
    for index, flags in enumerate(PAPER_SCALE_RECIPES):
        run("train", corpus, *flags.split(), "-o", f"scale-{index}", timeout=7200)
        feature_sets[f"`{flags}`"] = "--model", f"scale-{index}"
    for name, options in feature_sets.items():
        right, *segments = discriminant_accuracy(taught, tested, options)
        unheard = [accuracy(options, condition, "clean") for condition in ("noisy", "8 kHz")]
        row(name, right, accuracy(options), *unheard, str(segments))


def pauses_of(options):
    """With the SVM trained on plain sentences."""
    svms, plain = classifiers(options), sentences("clean")
    speakers = [list(group) for _, group in groupby(plain, lambda s: s.speaker)]

    def score(groups, background, seconds, *more, command="extract"):
        recordings = (scoring.joined(group, background, seconds) for group in groups)
        return svms.accuracy(scoring.vectors(recordings, *options, *more, command=command))

    row("no pause", svms.accuracy())
    with Daemon() as daemon:
        served = ["--socket", daemon.socket]
        for background in BACKGROUNDS:
            before = [score([[s] for s in plain], background, n) for n in (1, 5, 600)]
            between = [
                score(speakers, background, n, *served, command="stream") for n in (1, 5, 600)
            ]
            row(background.__name__, *before, *between)


def pauses():
    for name, options in BUNDLED.items():
        print(name)
        pauses_of(options)


if __name__ == "__main__":
    every = [ingredients, paper_scale, stopping, amount, learners, labels, conditions, pauses]
    tables = {table.__name__: table for table in every}
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for title in sys.argv[1:] or tables:
            print(f"\n{title}")
            tables[title]()
