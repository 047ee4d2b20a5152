"""Which label file a recording gets, and that phones never replaces or hides it."""

import os
import random
from pathlib import Path

import pytest

import corpora
from audio import SPEECH, saved, sweep, wav
from programs import refusal, run

AUDIO = wav(sweep()[:1600])


def lay_out(files):
    """Saves recordings, and label files whose one label is their own path."""
    for name in files.split():
        if name.endswith((".wav", ".flac")):
            saved(name, AUDIO)
        elif name.endswith(".TextGrid"):
            saved(name, corpora.textgrid({"phones": [(0, 0.1, name)]}))
        else:
            saved(
                name, f"0 1600 {name}\n" if name.lower().endswith(".phn") else f"0.0 0.1 {name}\n"
            )


def found(*arguments, status=0):
    """The first label of each key, and the messages."""
    result = run("extract", *arguments, "--frame-labels", "-o", "ark,t:-", status=status)
    return dict(line.split()[:2] for line in result.stdout.decode().splitlines()), result.stderr


@pytest.mark.parametrize(
    "arguments, others, wanted",
    [
        ("c", "c/a.lab", {"c/a.wav": "c/a.phn"}),
        ("c", "", {"c/sa1.wav": "c/SA1.PHN", "c/b.WAV.wav": "c/b.lab"}),
        ("v/wav", "v/prompt-wav/a.wav v/prompt-lab/a.lab", {"v/wav/a.wav": "v/lab/a.lab"}),
        ("v", "", {"v/wav/a.wav": "v/lab/a.lab", "v/flac/a.flac": "v/lab/a.lab"}),
        ("c", "", {"c/s1/a.wav": "c/lab/a.lab", "c/s2/b.wav": "c/lab/b.lab"}),
        ("c", "", {f"c/{s}/wav/u.wav": f"c/{s}/grid/u.TextGrid" for s in "AB"}),
        ("c --labels c", "", {f"c/{s}/wav/u.wav": f"c/{s}/grid/u.TextGrid" for s in "AB"}),
        ("c --labels g", "c/1/0/a.lab", {"c/1/0/a.wav": "g/x/a.lab", "c/2/0/b.wav": "g/b.lab"}),
        ("c --labels g/", "", {f"c/{s}/day/u.wav": f"g/all/{s}/u.lab" for s in "AB"}),
        ("c --labels g", "g/old/u.lab", {"c/u.wav": "g/u.lab", "c/s/u.wav": "g/s/u.lab"}),
        ("c/B --labels g", "g/A/u.lab", {"c/B/u.wav": "g/B/u.lab"}),
    ],
)
def test_the_nearest_file_is_read(arguments, others, wanted):
    lay_out(" ".join([others, *wanted, *wanted.values()]))
    root = arguments.split()[0]
    keys = {os.path.relpath(audio, root).split(".")[0]: file for audio, file in wanted.items()}
    assert found(*arguments.split())[0] == keys


@pytest.mark.parametrize(
    "arguments, files, cause",
    [
        ("c --labels g", "c/A/u.wav g/A/u.lab", "no labels: sought B/u.phn, "),
        ("c --labels g", "c/A/u.wav g/all/A/u.lab", "like under g, beside"),
        ("c --labels c", "c/u.wav c/u.lab", "no labels"),
        ("c", "c/A/v.wav c/C/u.lab", "no labels"),
        ("c", "c/lab/u.wav c/lab/u.lab", "no labels"),
        ("c/B", "c/A/u.lab", "no labels"),
        ("c --labels g", "c/A/u.wav g/u.lab", "no labels"),
        ("c", "c/A/u.wav c/lab/u.lab", "no labels"),
        ("c --labels g", "c/B/v.wav c/C/v.wav g/A/u.lab", "no labels"),
        ("c --labels g", "g/A/u.lab g/A/v.lab g/C/v.lab", "no labels"),
        ("c --labels g", "g/x/B/u.lab g/y/B/u.phn", "both g/"),
    ],
)
def test_a_file_that_may_be_anothers_is_not_taken(arguments, files, cause):
    lay_out(f"c/B/u.wav {files}")
    labels, said = found(*arguments.split(), status=1)
    assert cause in said and ("B/u" if "c/B" not in arguments else "u") not in labels


@pytest.mark.parametrize("seed", range(6))
def test_speakers_who_read_the_same_sentences_keep_their_own_labels(seed):
    rng = random.Random(seed)
    audio = rng.choice(["c/{s}/{u}", "c/{s}/wav/{u}", "c/r{r}/{s}/{u}"]) + ".wav"
    labels = rng.choice(["g/{s}/{u}", "g/{s}/grid/{u}", "g/all/r{r}/{s}/{u}"]) + ".lab"
    wanted = {}
    for s in range(5):
        for u in rng.sample("uvwxy", 4):
            names = {"s": f"s{s}", "r": s % 2, "u": u}
            lay_out(audio.format(**names))
            if rng.random() < 0.6:
                lay_out(labels.format(**names))
                wanted[audio.format(**names)[2:-4]] = labels.format(**names)
    assert found("c", "--labels", "g", status=1)[0] == wanted


def test_a_kaldi_recording_is_found_by_its_keys_or_its_base_name():
    lay_out("x.wav y.wav z.wav g/own.lab g/r2.lab g/3/z.lab")
    saved("data/wav.scp", "r1 x.wav\nr2 y.wav\nz z.wav\n")
    saved("data/segments", "own r1 0 0.1\nb r2 0 0.1\nc z 0 0.1\nd z 0 0.1\n")
    wanted = {"own": "g/own.lab", "b": "g/r2.lab", "c": "g/3/z.lab", "d": "g/3/z.lab"}
    assert found("data", "--labels", "g")[0] == wanted


def test_one_key_of_a_ctm_does_not_label_two_recordings():
    lay_out("c/A/u.wav c/B/u.wav c/B/v.wav")
    saved("all.ctm", "u 1 0 0.1 x\nv 1 0 0.1 y\n")
    assert found("c", "--labels", "all.ctm", status=1)[0] == {"B/v": "y"}


def test_a_transcript_hides_no_labels():
    lay_out("c/a.wav c/b.wav g/c/b.TextGrid")
    saved("c/a.ctm", "a 1 0 0.1 timed\n")
    for name in ("c/a.lab", "g/b.lab"):
        saved(name, "she had\n")
    assert found("c", "--labels", "g")[0] == {"a": "timed", "b": "g/c/b.TextGrid"}
    assert "another folder" in refusal("phones", "c", "-o", "c")


def test_a_segment_named_like_its_audio_keeps_its_labels_to_itself():
    lay_out("a.wav g/a.lab")
    saved("data/wav.scp", "r a.wav\n")
    saved("data/segments", "a r 0 0.1\nb r 0 0.1\n")
    assert found("data", "--labels", "g", status=1)[0] == {"a": "g/a.lab"}


def test_a_corpus_without_labels_says_what_was_sought():
    lay_out("c/a.wav g/b.lab")
    assert "c/a.wav: no labels: sought a.phn" in refusal("eval", "c", "--labels", "g")


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "arguments, files",
    [
        ("c/a.wav -o c/", "c/a.wav c/a.phn"),
        ("c/a.wav -o c", "c/a.wav c/a.lab"),
        ("c -o c/ --format textgrid", "c/0.wav c/a.wav c/a.phn c/a.TextGrid"),
        ("c -o c/", "c/0/a.wav c/1/a.wav c/1/A.LAB"),
        ("c/wav -o c/lab/", "c/wav/a.wav c/lab/a.phn"),
        ("c/wav -o c/lab/", "c/wav/a.wav c/lab/a.lab"),
        ("c/wav -o c/wav/", "c/wav/a.wav c/lab/a.lab"),
        ("c/wav -o c/marks/", "c/wav/a.wav c/marks/a.lab c/other/a.lab"),
        ("c/a.wav c/b.wav -o c/", "c/a.wav c/b.wav c/b.lab"),
        ("list.txt -o c/", "c/a.wav c/a.lab"),
        ("data -o c/", "c/a.wav c/a.lab"),
        ("c/a.wav -o link/", "c/a.wav c/a.lab"),
        ("c/wav -o c/lab/a.ctm", "c/wav/a.wav c/lab/a.ctm"),
    ],
)
def test_phones_refuses_to_replace_or_hide_labels(arguments, files):
    lay_out(files)
    saved("list.txt", "c/a.wav\n")
    saved("data/wav.scp", "b c/a.wav\n")
    Path("link").symlink_to("c")
    before = contents()
    said = refusal("phones", *arguments.split())
    assert "another folder" in said or "is both" in said
    assert contents() == before


def test_a_link_does_not_lead_guesses_over_labels():
    lay_out("c/a.wav c/a.lab")
    Path("g").mkdir()
    Path("g/a.phn").symlink_to("../c/a.lab")
    before = contents()
    assert "is both" in refusal("phones", "c", "-o", "g") and contents() == before


@pytest.mark.parametrize("folder", ["guesses", "lab", "wav"])
def test_guesses_are_written_again_and_read_only_when_named(folder):
    saved("wav/a.wav", SPEECH.read_bytes())
    for delay in (108, 300):
        assert run("phones", "wav", "-o", folder, "--max-delay", delay).stderr == ""
        wanted = run("phones", "wav/a.wav", "--max-delay", delay, "--format", "phn").stdout
        assert Path(folder, "a.phn").read_bytes() == wanted
    assert "no labels" in found("wav", status=1)[1]
    lay_out("marks/a.lab")
    assert found("wav")[0] == {"a": "marks/a.lab"}
    assert found("wav", "--labels", folder)[0] == {"a": wanted.split()[2].decode()}


@pytest.mark.parametrize("corpus", ["c", "c/s/day"])
def test_guesses_in_a_tree_of_labels_do_not_hide_them(corpus):
    lay_out("c/s/day/a.wav g/s/a.lab")
    run("phones", corpus, "-o", "g")
    assert list(Path("g").rglob("a.phn"))
    assert list(found(corpus, "--labels", "g")[0].values()) == ["g/s/a.lab"]


@pytest.mark.parametrize("change", ["none", "removed", "corrected"])
def test_another_speakers_guesses_are_not_taken(change):
    for speaker, audio in [("s1", AUDIO), ("s2", SPEECH.read_bytes())]:
        for name in "ab":
            saved(f"c/{speaker}/{name}.wav", audio)
    run("phones", "c", "-o", "g")
    if change == "corrected":
        lay_out("g/s2/a.phn g/s2/b.phn")
    wanted = found("c", "--labels", "g")[0]
    wanted = {name: wanted[f"s1/{name}"] for name in "ab"}
    if change == "removed":
        Path("g/s1/a.phn").unlink()
        del wanted["a"]
    labels, said = found("c/s1", "--labels", "g", status=int(change == "removed"))
    assert labels == wanted and ("a.wav: no labels" in said) == (change == "removed")


def test_labels_beside_other_guesses_come_before_a_guess():
    lay_out("c/s/a.wav c/b.wav g/a.lab")
    run("phones", "c", "-o", "g")
    assert found("c", "--labels", "g")[0]["s/a"] == "g/a.lab"


def test_guesses_written_twice_do_not_hide_labels():
    lay_out("c/s/day/a.wav g/s/a.lab")
    for corpus in ("c", "c/s/day"):
        run("phones", corpus, "-o", "g")
    assert found("c/s/day", "--labels", "g")[0] == {"a": "g/s/a.lab"}


def test_a_corrected_guess_is_a_label_file():
    lay_out("wav/a.wav")
    run("phones", "wav", "-o", "lab")
    lay_out("lab/a.phn")
    assert found("wav")[0] == {"a": "lab/a.phn"}
    assert "another folder" in refusal("phones", "wav", "-o", "lab")


@pytest.mark.parametrize("form", ["phn", "tsv"])
def test_any_other_file_in_the_way_is_kept(form):
    lay_out("c/a.wav")
    for number in (1, 2):
        saved(f"out/a.{form}", f"mine {number}")
        assert "is kept" in run("phones", "c", "-o", "out", "--format", form).stderr
    assert [Path(f"out/a.{form}.~{n}~").read_text() for n in (1, 2)] == ["mine 1", "mine 2"]


def test_phones_may_label_what_has_only_a_transcript():
    lay_out("c/a.wav c/b.wav c/b.lab")
    saved("c/a.lab", "she had\n")
    run("phones", "c/a.wav", "-o", "c/")
    assert list(found("c", "--labels", "c")[0]) == ["a", "b"]


def test_the_sister_of_each_of_many_folders_is_found_in_any_order():
    pairs = [(s, u) for u in "uv" for s in "ABC"]
    lay_out(" ".join(f"c/{s}/wav/{u}.wav c/{s}/grid/{u}.lab" for s, u in pairs))
    saved("data/wav.scp", "".join(f"{s}{u} c/{s}/wav/{u}.wav\n" for s, u in pairs))
    assert found("data")[0] == {s + u: f"c/{s}/grid/{u}.lab" for s, u in pairs}
