"""Corpora and label files as people have them."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import corpora
import reference
from audio import converted, saved, wav
from programs import matrix, refusal, run

SAMPLES, SEGMENTS = corpora.utterance(1)


def fingerprint(corpus, *options):
    """The id of a tiny model, which depends on every sample and on their order."""
    run("train", corpus, "-o", "m", "--method", "random", "--features", 2, "--context", 0, *options)
    return reference.read_model("m")[0]["id"]


def test_every_layout_gives_the_same_utterances():
    files = sorted(corpora.speakers("plain", 2).rglob("*.wav"))
    wanted = fingerprint("plain")

    shutil.copytree("plain", "doubled")
    for path in list(Path("doubled").rglob("*.wav")):
        path.rename(path.with_suffix(".WAV.wav"))
        saved(path.with_suffix(".WAV"), "stands for SPHERE compressed with shorten")
        saved(path.with_name("._" + path.name), "a resource fork")
    assert fingerprint("doubled") == wanted

    saved("a.list", "\ufeffpath\r\n" + "".join(f' "{p}"\t\r\n\r\n' for p in reversed(files)))
    saved(
        "plain/beside.txt", "# mine\n" + "\n".join(str(p.relative_to("plain")) for p in files * 2)
    )
    assert fingerprint("a.list") == fingerprint("plain/beside.txt") == wanted

    saved("data/wav.scp", "".join(f"u{i}\t{p}\r\n\n" for i, p in enumerate(files)))
    saved("piped.scp", "".join(f"u{i} cat {p} |\n" for i, p in enumerate(files)))
    assert fingerprint("data") == fingerprint("scp:data/wav.scp") == wanted
    assert fingerprint("piped.scp", "--allow-commands") == wanted
    assert "piped.scp:1: " in refusal("train", "piped.scp", "-o", "other")


@pytest.mark.parametrize("recording", ["long.wav", "long.flac", "cat long.wav |"])
def test_kaldi_segments_are_the_cut_samples(recording):
    saved("long.flac", converted(saved("long.wav", wav(SAMPLES)).read_bytes(), "-t", "flac"))
    saved("data/wav.scp", f"long {recording}\n")
    saved("data/segments", "a long 0.05 0.3\nb long 0.25 -1\n")
    run("extract", "data", "-o", "out", "--stage", "mfcc", "--allow-commands")
    for key, part in [("a", SAMPLES[800:4800]), ("b", SAMPLES[4000:])]:
        assert np.array_equal(
            np.load(f"out/{key}.npy"), matrix("extract", "-", "--stage", "mfcc", stdin=wav(part))
        )


@pytest.mark.parametrize(
    "name, text, cause",
    [
        ("wav.scp", "a a.wav\n\nb\n", "wav.scp:3: 'b' needs a value"),
        ("wav.scp", "a a.wav\na a.wav\n", "key 'a' is also on line"),
        ("wav.scp", "a a.wav\n".encode("utf-16-le"), "zero bytes"),
        ("segments", "x a 0 0.2\ny b 0 0.2\n", "segments:2: recording 'b'"),
        ("segments", "x a 0,1 0,2\n", "segments:1: expected"),
        ("segments", "x a 0.3 0.2\n", "segments:1: "),
        ("segments", "x a 9 10\n", "ends before 9.00 s"),
        ("utt2spk", "z me\n", "no speaker for 'a'"),
    ],
)
def test_a_bad_kaldi_folder(name, text, cause):
    saved("a.wav", wav(SAMPLES))
    saved("data/wav.scp", "a a.wav\n")
    saved(f"data/{name}", text)
    assert cause in refusal("train", "data", "-o", "m")


def test_files_that_differ_only_in_extension_are_both_kept():
    saved("in/a.wav", wav(SAMPLES))
    saved("in/a.flac", converted(wav(SAMPLES), "-t", "flac"))
    run("extract", "in", "-o", "out")
    assert sorted(path.name for path in Path("out").iterdir()) == ["a.flac.npy", "a.wav.npy"]


@pytest.mark.parametrize("case", [str.upper, str.lower])
def test_training_on_timit_takes_train_without_sa_and_writes_nothing_there(case):
    root = corpora.ldc_tree("timit", ["fcjf0", "mcpm0"], ["mdab0", "faks0"], case)
    before = sorted(root.rglob("*"))
    said = run("train", root, "-o", "m", "--features", 2, "--iterations", 1).stderr
    assert "TRAIN, without the SA sentences: 4 utterances of 2 speakers" in said
    wanted = [p for p in before if p.match(case("train/*/*/s[ix]1.wav"))]
    assert fingerprint(root) == fingerprint(saved("list.txt", "\n".join(map(str, wanted))))
    assert sorted(root.rglob("*")) == before


def rows(layout, unit=1):
    return "".join(layout.format(s * unit, e * unit, p) for s, e, p in SEGMENTS)


def textgrid(short=False):
    def tier(kind, name, items):
        return (
            f'item [1]:\n class = "{kind}"\n name = "{name}"\n xmin = 0\n xmax = 1\n'
            f" intervals: size = {len(items)}\n" + "".join(items)
        )

    def interval(start, end, text):
        return (
            f' intervals [1]:\n xmin = {start / 16000}\n xmax = {end / 16000}\n text = "{text}"\n'
        )

    text = (
        'File type = "ooTextFile"\nObject class = "TextGrid"\n\nxmin = 0\nxmax = 1\n'
        "tiers? <exists>\nsize = 3\nitem []:\n"
        + tier("IntervalTier", "words", [interval(0, 9000, 'say ""2 ʃ""\nx = 3')])
        + tier("TextTier", "tones", [' points [1]:\n number = 0.1\n mark = "H*"\n'])
        + tier("IntervalTier", "phones", [interval(*segment) for segment in SEGMENTS])
    )
    if short:
        lines = [line.split(" = ")[-1] for line in text.splitlines() if not line.endswith(":")]
        return "\n".join(lines) + "\n"
    return text


LABELS = {
    "a.PHN": rows("{}\t{}\t{} \r\n\r\n").upper(),
    "mac.phn": rows("{} {} {}\r").rstrip(),
    "titled.phn": "\ufeffstart,end,phone\n" + rows("{},{},{}\n") + ",,\n",
    "quoted.phn": rows('"{}";"{}";"{}"\n'),
    "htk.lab": rows("{} {} {} -31.5\n", 625),
    "seconds.txt": rows("{:.7f}\t{:.7f}\t{}\n", 1 / 16000),
    "festival.lab": "separator ;\nnfields 1\n#\n" + rows("  {1:.5f} 125 {2}\n", 1 / 16000),
    "hash.lab": "#\n" + rows("{} {} {}\n", 625),
    "spaced.csv": rows("{:.7f},{:.7f},{} x\n", 1 / 16000),
    "long.TextGrid": textgrid().replace("words", "phonological words"),
    "short.textgrid": textgrid(short=True).replace("\n", "\r\n"),
    "wide.lab": rows("{:.7f} {:.7f} {}\n", 1 / 16000).encode("utf-16"),
    "wide.TextGrid": textgrid().encode("utf-16"),
}


@pytest.mark.parametrize("name", LABELS)
def test_every_label_format_gives_the_same_segments(name):
    common = ["extract", saved("audio.wav", wav(SAMPLES)), "--stage", "mfcc", "--labels"]
    wanted = matrix(*common, saved("plain.phn", corpora.phn(SEGMENTS)))
    assert wanted.shape == (8, 66)
    assert np.array_equal(matrix(*common, saved(name, LABELS[name])), wanted)


@pytest.mark.parametrize(
    "name, text, cause",
    [
        ("a.phn", "0 900 h#\n\n900 x iy\n", "a.phn:3: expected two numbers"),
        ("a.phn", "x 900 h#\n900 2000 iy\n", "a.phn:1: "),
        ("a.phn", "0 900 h#\n2000 1000 iy\n", "a.phn:2: "),
        ("a.phn", "900 2000 iy\n0 900 h#\n", "a.phn:2: "),
        ("a.phn", "0 90000 h#\n90000 99000 iy\n", "a.phn:2: a segment ends at 6.19 s"),
        ("a.phn", "0.0 0.1 h#\n0.1 0.2 iy\n", "unit"),
        ("a.phn", "\n", "no segments"),
        ("a.lab", "0 900 h#\n900 2000 iy\n", "unit"),
        ("a.lab", "0,0 0,1 h#\n", "a.lab:1: "),
        ("a.lab", "0.1 125 pau\n0.2 125 a\n", "a.lab:2: "),
        ("a.TextGrid", textgrid()[:-30], "of a TextGrid"),
        ("a.TextGrid", textgrid().replace("xmax = 1", "xmax = 1,5", 1), "a.TextGrid:5: "),
        ("a.TextGrid", textgrid().replace("phones", "other"), "2 tiers could be"),
        ("a.TextGrid", textgrid().replace("words", "B - phones"), "2 tiers could be"),
        ("a.phn", ",start,end,phone\n0,0,900,h#\n1,900,2000,iy\n", "numbers the rows"),
        ("a.lab", "0.0 0.1 a\n0.1 500 b\n", "a.lab:2: a segment ends at 500"),
    ],
)
def test_a_bad_label_names_its_file_and_line(name, text, cause):
    audio = saved("audio.wav", wav(SAMPLES))
    assert cause in refusal("extract", audio, "--labels", saved(name, text), "-o", "out.npy")


def test_a_phn_counts_samples_at_the_recordings_rate(daemon):
    labels = saved("a.phn", corpora.phn(SEGMENTS))
    common = ["--stage", "mfcc", "--labels", labels]
    wanted = matrix("extract", saved("a.wav", wav(SAMPLES, 8000)), *common)
    assert np.allclose(np.exp(wanted[:, -1]), [(e - s) / 8000 for s, e, _ in SEGMENTS])
    raw = [saved("a.raw", SAMPLES.tobytes()), "--raw", "s16le:8000:1"]
    for arguments in [
        ["extract", saved("a.odd", wav(SAMPLES, 8000))],
        ["extract", *raw],
        ["stream", "--socket", daemon.socket, *raw],
    ]:
        assert np.array_equal(matrix(*arguments, *common), wanted)
    upsampled = saved("b.wav", wav(SAMPLES.repeat(3), 48000))
    assert "a.phn: the labels end at" in run("extract", upsampled, *common, "-o", "v.npy").stderr


def test_a_kaldi_segment_takes_its_recordings_labels_and_warns_if_cut_short():
    saved("long.wav", wav(SAMPLES))
    saved("labs/take1.phn", corpora.phn(SEGMENTS))
    saved("data/wav.scp", "take1 cat long.wav |\n")
    saved("data/segments", f"a take1 {SEGMENTS[3][0] / 16000} 60\n")
    said = run("extract", "data", "--labels", "labs", "--allow-commands", "-o", "out").stderr
    assert len(np.load("out/a.npy")) == 5 and "before the segment does" in said


def test_nothing_in_a_corpus_is_passed_over_in_silence():
    good = saved("in/a.wav", wav(SAMPLES))
    saved("in/b.m4a", b"\0\0\0 ftypM4A " + bytes(99))
    assert "b.m4a: not audio" in run("extract", "in", "-o", "out", status=1).stderr
    for first in ["in", "title\ngone", "in/gone"]:
        saved("list.txt", f"{first}\n{good}\n")
        assert "skipped 1 of 2" in run("extract", "list.txt", "-o", "out", status=1).stderr


@pytest.mark.parametrize(
    "arguments",
    [
        "extract data -o ark,scp:f.ark,data/utt2spk",
        "extract scp:data/wav.scp -o ark:c/speaker0/0.wav",
        "train data -o data/wav.scp",
        "train scp:data/wav.scp -o data/wav.scp",
        "train c -o c/speaker1/1.wav",
        "eval c --model m --confusion m",
        "eval c --save-classifier c/speaker0/0.phn",
    ],
)
def test_an_output_never_destroys_an_input(arguments):
    files = sorted(corpora.speakers("c", 2).rglob("*.wav"))
    saved("data/wav.scp", "".join(f"u{i} {path}\n" for i, path in enumerate(files)))
    saved("data/utt2spk", "".join(f"u{i} me\n" for i in range(4)))
    reference.write_model("m", *reference.random_model(2))
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    assert "is both" in refusal(*arguments.split())
    assert all(path.read_bytes() == data for path, data in before.items())
