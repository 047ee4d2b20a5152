"""Corpora as people have them."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import corpora
import reference
from audio import converted, saved, wav
from programs import matrix, refusal, run
from tables import read_ark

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

    saved("a.list", "\ufeff# path\r\n" + "".join(f' "{p}"\t\r\n\r\n' for p in reversed(files)))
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
        ("wav.scp", "\n\nb\n", "wav.scp:3: 'b' needs a value"),
        ("wav.scp", "a a.wav\na a.wav\n", "wav.scp:1: key 'a' is also on line 2"),
        ("wav.scp", "a a.wav\n".encode("utf-16-le"), "zero bytes"),
        ("segments", "\ny b 0 0.2\n", "segments:2: recording 'b'"),
        ("segments", "x a 0.1 end\n", "segments:1: expected"),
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
    assert "samples at 16000 Hz" in refusal("extract", upsampled, *common, "-o", "v.npy")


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
    assert "b.m4a: ffmpeg cannot decode it" in run("extract", "in", "-o", "out", status=1).stderr
    for first in ["in", "title", "# title\ngone", "in/gone"]:
        saved("list.txt", f"{first}\n{good}\n")
        assert "skipped 1 of 2" in run("extract", "list.txt", "-o", "out", status=1).stderr


def test_a_bad_line_or_recording_is_named_and_skipped():
    saved("a.wav", wav(SAMPLES))
    saved("data/wav.scp", "a a.wav\nb gone.wav\nc\n")
    saved("data/segments", "w a 0 0.3\nx a 0.3 0.3\ny b 0 0.3\nz c 0 0.3\n")
    for command in (["extract", "-o", "out"], ["train", "--features", 2, "-o", "m"]):
        said = run(command[0], "data", *command[1:], status=1).stderr
        assert all(cause in said for cause in ("segments:2: ", "gone.wav", "wav.scp:3: "))
    assert len(np.load("out/w.npy")) == int(reference.read_model("m")[0]["examples"]) == 28


def test_a_segments_channel_and_audio_in_an_archive():
    first = b"u1 " + wav(SAMPLES[:999]) + b"u2 "
    saved("wav.ark", first + wav(np.stack([SAMPLES[::-1], SAMPLES], 1)) + first)
    saved("data/wav.scp", f"u1 wav.ark:3\nu2 wav.ark:{len(first)}\n")
    assert run("extract", "data", "-o", "out").stderr == "" and len(np.load("out/u1.npy")) == 4
    saved("data/segments", "s u2 0 -1 1\n")
    run("extract", "data", "-o", "out")
    assert np.array_equal(np.load("out/s.npy"), matrix("extract", "-", stdin=wav(SAMPLES)))


def test_a_recording_counts_once_however_many_links_lead_to_it():
    for i in range(9):
        saved(f"c/{i}/a.wav", wav(SAMPLES))
        for j in range(9):
            Path(f"c/{i}/{j}").symlink_to(f"../{j}")
    Path("c/0/0.wav").symlink_to("../5/a.wav")
    Path("c/outside").symlink_to(saved("d/b.wav", wav(SAMPLES)).parent.resolve())
    assert "counts once" in run("extract", "c", "-o", "out").stderr
    keys = sorted(str(path) for path in Path("out").rglob("*.npy"))
    assert keys == [f"out/{i}/a.npy" for i in range(9)] + ["out/outside/b.npy"]


def test_each_line_of_a_repeated_key_names_another():
    saved("a.wav", wav(SAMPLES))
    keys = "one two one six six six".split()
    saved("data/wav.scp", "".join(f"{key} a.wav\n" for key in keys))
    said = run("extract", "data", "-o", "out", status=1).stderr
    pairs = [(int(a), int(b)) for a, b in re.findall(r"scp:(\d): .* on line (\d)", said)]
    assert [line for line, _ in pairs] == [1, 3, 4, 5, 6]
    assert all(a != b and keys[a - 1] == keys[b - 1] for a, b in pairs)


def keys_of(*arguments, **more):
    return list(read_ark(run("extract", *arguments, "-o", "ark:-", **more).stdout))


def test_an_extension_or_a_prefix_makes_a_list():
    text = "".join(f"{saved(name, wav(SAMPLES))}\r\n" for name in ("a.wav", "é.wav"))
    for name in ("files.lst", "FILES.TXT", "files.csv"):
        assert keys_of(saved(name, text.encode("utf-16"))) == ["a", "é"]
    assert keys_of(f"list:{saved('files', text)}") == ["a", "é"]
    assert keys_of("list:-", stdin=text.encode()) == ["a", "é"]
    assert "files: " in refusal("extract", "files", "-o", "ark:out.ark")
    assert "is both" in refusal("extract", "list:files", "-o", "ark:files")


def test_headerless_audio_is_no_list_however_much_it_looks_like_text():
    saved("a.ulaw", b"~}|\n" * 2000)
    assert "--raw" in refusal("extract", "a.ulaw", "-o", "a.npy")
    assert len(matrix("extract", "a.ulaw", "--raw", "s16le:16000:1")) == 23


def test_a_tree_passes_over_nothing_that_a_phone_records():
    extensions = "m4a aac mp4 MOV 3gp 3g2 amr awb webm mka mkv wma".split()
    for extension in [*extensions, "jpg", "json"]:
        saved(f"in/{extension}.{extension}", bytes(99))
    saved("in/a.wav", wav(SAMPLES))
    said = run("extract", "in", "-o", "out", status=1, env={"PATH": ""}).stderr
    assert all(f"in/{extension}.{extension}" in said for extension in extensions)
    assert "skipped 12 of 13" in said
