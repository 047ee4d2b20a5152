"""`eval`, and `classify` with what it saves."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.multiclass import OneVsOneClassifier
from sklearn.svm import SVC, LinearSVC

import corpora
import reference
from audio import SPEECH, samples_of, saved, wav
from programs import Daemon, matrix, refusal, run

CORE = """fdhc0 felc0 fjlm0 fmgd0 fmld0 fnlp0 fpas0 fpkt0 mbpm0 mcmj0 mdab0 mgrt0 mjdh0 mjln0 mjmp0
mklt0 mlll0 mlnt0 mnjm0 mpam0 mtas1 mtls0 mwbt0 mwew0""".split()
DEV = """fadg0 faks0 fcal1 fcmh0 fdac1 fdms0 fdrw0 fedw0 fgjd0 fjem0 fjmg0 fjsj0 fkms0 fmah0 fmml0
fnmr0 frew0 fsem0 majc0 mbdg0 mbns0 mbwm0 mcsh0 mdlf0 mdls0 mdvc0 mers0 mgjf0 mglb0 mgwt0 mjar0
mjfc0 mjsw0 mmdb1 mmdm2 mmjr0 mmwh0 mpdf0 mrcs0 mreb0 mrjm4 mrjr0 mroa0 mrtk0 mrws1 mtaa0 mtdt0
mteb0 mthc0 mwjg0""".split()


def report(*arguments):
    return json.loads(run("eval", *arguments, "--json").stdout)


def small_model(name="m", seed=0):
    return reference.write_model(name, *reference.random_model(12, seed, context=1))


def test_the_ldc_tree_gives_the_standard_sets():
    root = corpora.ldc_tree("timit", ["fcjf0", "mcpm0", "fdaw0"], CORE + DEV + ["mrjo0", "fjre0"])
    run("train", root, "-o", "m", "--features", 12, "--context", 1, "--iterations", 2)
    found = report(root, "--model", "m")
    assert found["split"] == "standard" and found["sa_utterances_dropped"] == 79
    assert found["sets"] == {
        name: {"speakers": n, "utterances": 2 * n, "segments": 14 * n}
        for name, n in [("train", 3), ("dev", 50), ("core_test", 24)]
    }
    assert (found["trained_classes"], found["classes"]) == (5, ["ih", "iy", "s", "sil"])
    assert [(row["name"], row["width"], row["total"]) for row in found["rows"]] == [
        ("MFCC", 196, 336),
        ("random weights", 121, 336),
        ("m", 121, 336),
        ("MFCC + m", 316, 336),
    ]
    assert all(row["accuracy"] > 0.9 for row in found["rows"])
    assert all("without the test speakers" in row["fitted"] for row in found["rows"][1:3])


def muddled_corpus():
    """A third of the labels are wrong, so that the classifier's details show."""
    rng = np.random.default_rng(0)
    for i in range(24):
        samples, segments = corpora.utterance(i, ["iy", "s", "ih"] * 3)
        saved(f"c/s{i % 4}/{i}.wav", wav(samples))
        saved(
            f"c/s{i % 4}/{i}.phn",
            corpora.phn(
                (s, e, rng.choice(["iy", "s", "ih"]) if rng.random() < 0.5 else p)
                for s, e, p in segments
            ),
        )
    return sorted(Path("c").rglob("*.phn"))


@pytest.mark.parametrize("kernel, features", [("linear", 2), ("linear", 40), ("rbf", 12)])
def test_classifiers_are_scikit_learns(kernel, features):
    """With 2 features the pairs have more segments than values, and with 40 fewer."""
    files = muddled_corpus()
    model = reference.write_model("m", *reference.random_model(features, context=1))
    row = report(
        "c",
        "--model",
        model,
        "--rows",
        "model",
        "--kernel",
        kernel,
        "--cost",
        2,
        "--save-classifier",
        "saved",
    )["rows"][0]
    run("extract", "c", "--model", model, "--labels", "c", "-o", "v")
    x = np.vstack([np.load(Path("v", *p.parts[1:]).with_suffix(".npy")) for p in files])
    y = np.array([line.split()[2] for p in files for line in p.read_text().splitlines()])
    folds = np.repeat([int(p.parent.name[1]) for p in files], 9)

    def fitted(rows):
        spread = x[rows].std(0)
        z = (x - x[rows].mean(0)) / np.where(spread > 1e-6, spread, np.inf) / x.shape[1] ** 0.5
        svm = (
            SVC(C=2, gamma=0.5, decision_function_shape="ovo")
            if kernel == "rbf"
            else OneVsOneClassifier(LinearSVC(C=2, max_iter=10000))
        )
        return z, svm.fit(z[rows], y[rows])

    right = 0
    for fold in range(4):
        z, svm = fitted(folds != fold)
        right += (svm.predict(z[folds == fold]) == y[folds == fold]).sum()
    assert abs(row["right"] - right) <= 5 and row["total"] == len(y) == np.sum(row["confusion"])
    assert np.allclose(
        row["interval"], binomtest(row["right"], len(y)).proportion_ci(method="wilson")
    )

    z, svm = fitted(folds >= 0)
    tensors = reference.read_model("saved")[1]
    terms = (x - tensors["mean"]) * tensors["gain"]
    if kernel == "rbf":
        terms = np.exp(-((terms[:, None] - tensors["support"]) ** 2).sum(2) / 2)
    wanted = (
        svm.decision_function(z)
        if kernel == "rbf"
        else -np.stack([pair.decision_function(z) for pair in svm.estimators_], 1)
    )
    assert np.abs(terms @ tensors["weights"].T + tensors["bias"] - wanted).max() < 0.06


def test_nothing_is_learned_from_the_test_speakers():
    """Fold 0 tests s0 and s2. Each segment of s0 has a class of its own, so its row of the
    confusion matrix is the answer for that segment alone. Only what s1 and s3 say may change it."""
    for path in muddled_corpus()[:6]:
        lines = enumerate(map(str.split, path.read_text().splitlines()))
        saved(path, corpora.phn((s, e, f"own{path.stem}.{i}") for i, (s, e, _) in lines))
    common = ["c", "--model", small_model(), "--rows", "mfcc,random,model", "--refit", "--folds", 2]

    def answers(*options):
        found = report(*common, *options)
        own = [name.startswith("own") for name in found["classes"]]
        return [(row["c"][0], np.array(row["confusion"])[own].tolist()) for row in found["rows"]]

    def spoil(speaker):
        for path in Path("c", speaker).glob("*.wav"):
            saved(path, wav(np.resize(samples_of(SPEECH), len(samples_of(path)))))
            labels = path.with_suffix(".phn")
            saved(labels, labels.read_text().replace("iy", "s"))

    before = answers("--jobs", 1)
    spoil("s2")
    assert answers("--jobs", 3) == before
    spoil("s1")
    assert all(now != then for now, then in zip(answers(), before))


def test_one_speaker_with_labels_in_a_sister_folder():
    for i in range(6):
        samples, segments = corpora.utterance(i, ["iy", "s", "iy"])
        saved(f"voice/wav/{i}.wav", wav(samples))
        names = {"iy": "=1+1", "s": 'a"b'}
        saved(
            f"voice/lab/{i}.lab",
            "#\n" + "".join(f"{e / 16000} 125 {names[p]}\n" for _, e, p in segments),
        )
    saved("voice/wav/unlabelled.wav", wav(samples))
    table = run(
        "eval",
        "voice",
        "--model",
        small_model("a"),
        "--model",
        small_model("b", 1),
        "--rows",
        "model",
        "--confusion",
        "c.csv",
        "--max-segments",
        12,
    ).stdout.decode()
    for text in [
        "5 folds by utterance",
        "1 recordings without labels",
        "at most 12",
        "\na  ",
        "\nb  ",
        "not known to be without",
    ]:
        assert text in table
    assert list(csv.reader(Path("c.csv").open())) == [
        ["true/guessed", "'=1+1", 'a"b'],
        ["'=1+1", "12", "0"],
        ['a"b', "0", "6"],
    ]


def test_eval_refuses_what_it_cannot_score():
    corpora.speakers("c", 2)
    assert "--refit" in refusal("eval", "c", "--refit", "--save-classifier", "s", status=2)
    for path in Path("c").rglob("*.phn"):
        path.unlink()
    assert "0 recordings have labels" in refusal("eval", "c")


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_classify_labels_segments_through_the_daemon(daemon, kernel):
    run(
        "eval",
        corpora.speakers("c", 4),
        "--model",
        small_model(),
        "--rows",
        "model",
        "--kernel",
        kernel,
        "--save-classifier",
        "phones",
    )
    audio = corpora.add("new", 99)
    segments = corpora.utterance(99)[1]
    times = saved("times.phn", "".join(f"{start} {end}\n" for start, end, _ in segments))
    with Daemon("--model", "m") as own:
        common = ["classify", audio, "--classifier", "phones", "--socket", own.socket]
        result = run(*common)
        run(*common, "--labels", times, "-o", "guessed.lab")
    lines = [line.split("\t") for line in result.stdout.decode().splitlines()]
    assert [float(start) for start, _, _ in lines] == [start / 16000 for start, _, _ in segments]
    assert [line[2] for line in lines[:4] + lines[5:]] == "sil iy s ih ih iy sil".split()
    assert "7 of 7" in result.stderr and Path("guessed.lab").read_bytes() == result.stdout
    assert len(matrix("extract", audio, "--labels", "guessed.lab")) == 8

    said = refusal(
        "classify", audio, "--classifier", "phones", "--socket", daemon.socket, "-o", "x.lab"
    )
    assert reference.read_model("m")[0]["id"][:12] in said
    assert "is both" in refusal("classify", audio, "--classifier", "phones", "-o", "new.phn")
    assert "not a sparsefeat classifier" in refusal("classify", audio, "--classifier", "m")


def test_a_copy_in_another_format_is_not_tested_on_its_twin():
    for path in list(corpora.speakers("c", 1, 4).rglob("*.wav")):
        saved(path.with_suffix(".sph"), path.read_bytes())
    assert report("c", "--rows", "mfcc")["sets"]["all"]["utterances"] == 4


def test_a_speaker_with_one_recording():
    corpora.add(corpora.speakers("c", 1, 5) / "speaker1/0", 9)
    assert report("c", "--rows", "mfcc")["rows"][0]["total"] == 42


@pytest.mark.parametrize("layout", ["c/{0}_mic{1}", "c/mic{1}/{0}", "c/s{2}_mic{1}/{0}"])
def test_copies_from_two_microphones_share_a_fold(layout):
    """Each recording has classes of its own, so only its copy could give away an answer."""
    for i in range(6):
        samples, segments = corpora.utterance(i, ["iy", "s"] * 4)
        for microphone in (1, 2):
            stem = layout.format(i, microphone, i // 2)
            saved(f"{stem}.wav", wav(samples // microphone))
            saved(f"{stem}.phn", corpora.phn((a, b, f"{name}{i}") for a, b, name in segments))
    found = report("c", "--rows", "mfcc", "--cost", 1)
    assert found["split"] == ("speaker" if "{2}" in layout else "utterance")
    assert (found["rows"][0]["right"], found["rows"][0]["total"]) == (0, 96)


@pytest.mark.parametrize(
    "classes, labels, agreed",
    [("s S", "s S", 2), ("s S", "S s", 0), ("s iy", "S iy", 1), ("s iy", "S IY", 2)],
)
def test_classify_distinguishes_letter_case_where_the_labels_do(classes, labels, agreed):
    def add(stem, seed, names):
        samples, segments = corpora.utterance(seed, ("s", "iy"))
        rows = [(start, end, name) for (start, end, _), name in zip(segments, names.split())]
        saved(f"{stem}.phn", corpora.phn(rows))
        return saved(f"{stem}.wav", wav(samples))

    for seed in range(8):
        add(f"c/speaker{seed}/a", seed, classes)
    options = "--rows model --folds 2 --cost 3 --save-classifier phones".split()
    run("eval", "c", "--model", small_model(), *options)
    with Daemon("--model", "m") as own:
        common = ["--classifier", "phones", "--socket", own.socket]
        result = run("classify", add("new", 99, labels), *common)
    assert result.stdout.decode().split()[2::3] == classes.split()
    assert f"{agreed} of 2 agree" in result.stderr
