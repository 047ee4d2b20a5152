"""The files that phones, classify and extract --frame-labels write."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import corpora
from audio import BOOK, SPEECH, samples_of, saved, wav
from programs import matrix, refusal, run

SENTENCE = next(BOOK.glob("*0880.wav"))


def rows_of(audio):
    lines = run("phones", audio).stdout.decode().splitlines()
    return [(float(a), float(b), name) for a, b, name in (line.split("\t") for line in lines)]


def frame_labels(audio, *options):
    return list(matrix("extract", audio, "--frame-labels", *options))


def names_of_frames(rows):
    centres = np.arange(0.0125, rows[-1][1] - 0.012, 0.01)
    return [next(name for _, end, name in rows if centre < end) for centre in centres]


@pytest.mark.parametrize("rate", [16000, 22050])
@pytest.mark.parametrize("extension", ["phn", "TextGrid", "ctm", "jsonl", "tsv"])
def test_each_format_is_read_back(extension, rate):
    audio = saved("a.wav", wav(samples_of(SENTENCE), rate))
    run("phones", audio, "-o", f"guess.{extension}")
    labels, rows = ["--labels", f"guess.{extension}"], rows_of(audio)
    durations = np.exp(matrix("extract", audio, *labels)[:, -1])
    assert np.allclose(durations, [end - start for start, end, _ in rows], atol=1e-4)
    assert frame_labels(audio, *labels) == names_of_frames(rows)


def test_praat_opens_the_textgrid():
    if not shutil.which("praat"):
        pytest.skip("Praat is not installed")
    run("phones", SENTENCE, "-o", "a.TextGrid")
    script = """Read from file: "a.TextGrid"
        count = Get number of intervals: 1
        for i to count
            name$ = Get label of interval: 1, i
            time = Get end time of interval: 1, i
            appendInfoLine: time, " ", name$
        endfor"""
    command = ["praat", "--run", "--no-pref-files", saved("read.praat", script).resolve()]
    lines = subprocess.check_output(command, text=True).splitlines()
    assert [(float(end), name) for end, name in map(str.split, lines)] == [
        row[1:] for row in rows_of(SENTENCE)
    ]


def corpus():
    for name, path in {"x/a": SENTENCE, "y/a": SPEECH}.items():
        saved(f"c/{name}.wav", path.read_bytes())
    return "c"


def test_a_corpus_goes_to_a_folder_or_to_one_file_with_keys():
    run("phones", corpus(), "-o", "out", "--jobs", 2)
    assert Path("out/y/a.phn").read_bytes() == run("phones", SPEECH, "--format", "phn").stdout
    lines = run("phones", "c", "--format", "jsonl").stdout.splitlines()
    keys = [json.loads(line)["key"] for line in lines]
    assert keys == ["x/a"] * len(rows_of(SENTENCE)) + ["y/a"] * len(rows_of(SPEECH))
    assert "ctm or jsonl" in refusal("phones", "c", "-o", "all.TextGrid", status=2)
    run("extract", "c", "--labels", "out", "-o", "ark:folder.ark")
    for name in ("all.ctm", "all.jsonl"):
        run("phones", "c", "-o", name)
        run("extract", "c", "--labels", name, "-o", "ark:file.ark")
        assert Path("file.ark").read_bytes() == Path("folder.ark").read_bytes()


def test_a_bad_recording_is_named_and_the_rest_is_written():
    saved(f"{corpus()}/x/b.wav", "not audio at all")
    result = run("phones", "c", status=1)
    assert "c/x/b.wav" in result.stderr and b"y/a 1 0.0000" in result.stdout


def test_a_corpus_keeps_its_own_labels():
    kept = saved(f"{corpus()}/x/a.phn", "0 16000 precious\n")
    assert "c/x/a.phn" in run("phones", "c", "-o", "c", status=1).stderr
    assert kept.read_text() == "0 16000 precious\n"


def test_frame_labels_go_with_the_rows():
    audio = saved("c/a.wav", wav(samples_of(SPEECH)[:2000]))
    saved("c/a.lab", "0.0 0.03 é\n0.05 0.08 long-name\n")
    expected = 2 * ["é"] + 2 * ["<none>"] + 3 * ["long-name"] + 4 * ["<none>"]
    assert frame_labels(audio) == expected and len(matrix("extract", audio)) == len(expected)
    table = run("extract", "c", "--frame-labels", "-o", "ark,t:-").stdout.decode()
    assert table.split() == ["a", *expected]
    run("extract", "c", "--frame-labels", "-o", "out")
    assert list(np.load("out/a.labels.npy")) == expected


def test_frame_labels_of_timit_are_folded():
    assert set(frame_labels(corpora.add("a", 1))) == {"sil", "iy", "s", "ih", "<none>"}
