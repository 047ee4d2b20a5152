"""Corpora that have sentences: tables, and transcripts in files."""

import csv
import io
import json
import subprocess
from pathlib import Path

import numpy as np
import pytest

import corpora
from audio import saved, wav
from programs import BUILD, matrix, refusal, run
from tables import read_ark

SAMPLES, SEGMENTS = corpora.utterance(1)
SENTENCES = {"a": '"Well," said Zoë; "no".', "b": '"Twice', "c": "1,000 and 2 more"}


def recordings(*paths):
    for path in paths:
        saved(path, wav(SAMPLES))


def show(*arguments, status=0):
    """What the library finds in a corpus, given --text; and under "said", what it leaves out."""
    done = subprocess.run(
        [BUILD / "tests/e2e/show-corpus", *arguments], capture_output=True, errors="replace"
    )
    assert done.returncode == status, done.stderr
    return {"said": done.stderr, **json.loads(done.stdout or "{}")}


def texts(*arguments):
    return show(*arguments)["texts"]


def rows(pattern):
    return "".join(pattern.format(key, text) + "\n" for key, text in SENTENCES.items())


def as_csv(titles, **dialect):
    text = io.StringIO()
    table = [titles, *([f"clips/{key}.wav", sentence] for key, sentence in SENTENCES.items())]
    csv.writer(text, **dialect).writerows(table)
    return text.getvalue()


def as_json(path, text):
    lines = [{path: f"clips/{key}.wav", "duration": 0.1, text: s} for key, s in SENTENCES.items()]
    return "".join(json.dumps(line) + "\n" for line in lines)


TABLES = {
    "validated.tsv": "client_id\tpath\tsentence_id\tsentence\tage\n" + rows("s\t{}.wav\t7\t{}\t"),
    "pandas.tsv": as_csv(["path", "sentence"], delimiter="\t"),
    "metadata.csv": as_csv(["file_name", "transcription"]),
    "excel.csv": "\ufeffMy clips;\r\n;\r\n" + as_csv(["File Name", "TEXT"], delimiter=";") + ";\n",
    "quoted.csv": as_csv(["wav_filename", "transcript"], quoting=csv.QUOTE_ALL).encode("utf-16"),
    "lj.csv": rows("{0}|as printed|{1}"),
    "filelist.txt": rows("clips/{}.wav|{}|"),
    "nemo.json": as_json("audio_filepath", "text"),
    "metadata.jsonl": as_json("file_name", "transcription"),
}


@pytest.mark.parametrize("name", TABLES)
def test_a_table_is_a_corpus_or_a_file_of_transcripts(name):
    recordings(*(f"{folder}/{key}.wav" for key in SENTENCES for folder in ["c/clips", "moved"]))
    table = saved(f"c/{name}", TABLES[name])
    found = show(table)
    assert found["texts"] == SENTENCES and found["has_transcripts"]
    assert texts("moved", table) == SENTENCES
    if not name.endswith(".txt"):
        assert texts("moved/b.wav", table) == {"b": SENTENCES["b"]}
    if name.startswith("metadata"):
        assert list(texts("c").values()) == list(SENTENCES.values())


def test_every_command_reads_a_table_and_its_speakers():
    files = [corpora.add(f"cv/clips/{i}", i) for i in range(4)]
    lines = [f"reader{i % 2}\t{path.name}\tSome words.\n" for i, path in enumerate(files)]
    table = saved("cv/train.tsv", "client_id\tpath\tsentence\n" + "".join(lines))
    for command in [("extract", "-o", "ark:-"), ("phones",)]:
        assert run(*command, table).stdout == run(*command, "cv/clips").stdout != b""
    for corpus, model in [(table, "a"), ("cv/clips", "b")]:
        run("train", corpus, "-o", model, "--method", "random", "--features", 2)
    assert matrix("extract", files[0], "--model", "a").tobytes() == (
        matrix("extract", files[0], "--model", "b").tobytes()
    )
    report = json.loads(run("eval", table, "--rows", "mfcc", "--folds", 2, "--json").stdout)
    assert (report["sets"]["all"]["speakers"], report["speakers_are_folders"]) == (2, False)
    assert "is both" in refusal("extract", table, "-o", f"ark:{table}", status=2)


def test_where_a_tables_recordings_are():
    recordings("lj/wavs/a.wav", "lj/b.wav", "b.wav", "c.wav", "d.wav", "d.flac")
    paths = ["a", "b.wav", "c.wav", Path("d.wav").resolve(), "../d.flac"]
    found = show(saved("lj/t.csv", "".join(f"{path}|x\n" for path in paths)))
    assert list(found["texts"]) == ["lj/wavs/a", "lj/b", "c", "d", "d.flac"]
    assert len(set(found["speakers"].values())) == 3


def test_a_quoted_cell_may_hold_anything():
    recordings("a.wav", "b.wav")
    assert texts(saved("t.tsv", 'path\ttext\na.wav\t"one\ttwo"')) == {"a": "one\ttwo"}
    table = saved("t.csv", 'path,text\r\na.wav,"one\r\n""two"""\r\nb.wav,three\r\nc.wav,x\r\n')
    found = show(table, status=1)
    assert found["texts"] == {"a": 'one "two"', "b": "three"}
    assert "t.csv:5: no recording 'c.wav'" in found["said"]
    assert texts(saved("t.json", '{"path": "a.wav", "text": "one\\ntwo "}')) == {"a": "one two"}


def test_nemos_offsets_cut_the_recording():
    recordings("long.wav")
    parts = [{"offset": 0.05, "duration": 0.25, "speaker": 7}, {"offset": 0.25, "duration": None}]
    lines = [json.dumps({"audio_filepath": "long.wav", **part}) for part in parts]
    manifest = saved("m.json", "\n".join(lines))
    found = read_ark(run("extract", manifest, "--stage", "mfcc", "-o", "ark:-").stdout)
    for key, part in [("long-00000050", SAMPLES[800:4800]), ("long-00000250", SAMPLES[4000:])]:
        assert np.array_equal(
            found[key], matrix("extract", "-", "--stage", "mfcc", stdin=wav(part))
        )
    saved("long.txt", "the whole recording's words")
    found = show(manifest)
    assert found["speakers"]["long-00000050"] == "7" and not any(found["texts"].values())


@pytest.mark.parametrize(
    "name, row, cause",
    [
        ("t.csv", "b.wav,one, two,", "3: 4 cells under 3 titles"),
        ("t.csv", ",words", "3: the row gives no path"),
        ("t.csv", "a.wav,other words", "3: 'a.wav' has an earlier row"),
        ("t.csv", "b.wav,words,soon", "3: expected an offset"),
        ("t.csv", "b.wav,words,-1", "3: expected an offset"),
        ("t.json", '{"path": "b.wav"', "3: expected a whole JSON object"),
        ("t.json", '{"text": "words"}', "3: the row gives no path"),
    ],
)
def test_a_bad_row_is_named_and_left_out(name, row, cause):
    recordings("a.wav", "b.wav")
    good = "a.wav,words," if name == "t.csv" else '{"path": "a.wav", "text": "words"}'
    titles = "path,text,offset" if name == "t.csv" else ""
    found = show(saved(name, f"{titles}\n{good}\n{row}\n{good}\n"), status=1)
    assert found["texts"] == {"a": "words"}
    assert found["said"].startswith(f"{name}:{cause}") and found["said"].count("\n") == 1


def test_what_is_no_table_is_refused_with_its_cause():
    recordings("a.wav")
    for name, text, cause in [
        ("t.csv", "clip,words\na.wav,hello\n", "the title 'path'"),
        ("t.json", json.dumps([{"path": "a.wav"}]), "an object on each line"),
        ("t.json", json.dumps({"path": "a.wav"}, indent=1), "an object on each line"),
    ]:
        assert cause in refusal("extract", saved(name, text), "-o", "ark:-")


@pytest.mark.parametrize(
    "name, written, read",
    [
        ("a.txt", "\ufeffOne line,\r\n\r\n  and another.\r\n", "One line, and another."),
        ("a.txt", "Zoë".encode("utf-16"), "Zoë"),
        ("a.TXT", "0 46797 She had your dark suit.\n", "She had your dark suit."),
        ("a.txt", "0 1 2 3", "0 1 2 3"),
        ("a.txt", "0.1\t0.5\tAudacity's label\n", None),
        ("a.txt", "\n", None),
        ("a.lab", "0 2000000 sil\n", None),
        ("a.lab", "0.0 0.2 sil\n0.2 O.4 a\n", None),
        ("a.lab", "#\n0.2 125 pau\n", None),
    ],
)
def test_a_transcript_beside_the_audio(name, written, read):
    recordings("c/a.wav")
    saved(f"c/{name}", written)
    found = show("c")
    assert found["texts"] == texts("c/a.wav") == {"a": read}
    assert found["has_transcripts"] == bool(read)


def test_phone_times_and_sentences_mix():
    sentences = ["1984 was cold", "Ёж съел 2", "{laugh} no", '"3 ducks"', "In 1984\nand 5 more"]
    corpora.speakers("c", 2)
    for i, sentence in enumerate(sentences):
        recordings(f"c/more/{i}.wav")
        saved(f"c/more/{i}.lab", sentence)
    saved("c/speaker0/0.lab", "0 2000000 sil\n")
    saved("c/speaker0/0.txt", "both")
    wanted = [sentence.replace("\n", " ") for sentence in sentences] + ["both", None, None, None]
    assert list(texts("c").values()) == wanted
    report = json.loads(run("eval", "c", "--rows", "mfcc", "--folds", 2, "--json").stdout)
    assert report["unlabelled_utterances"] == len(sentences)


def test_a_transcript_that_cannot_be_read_is_named():
    recordings("c/a.wav", "c/b.wav")
    saved("c/a.txt", "fine\nZoë".encode("latin-1"))
    saved("c/b.txt", "fine")
    saved("t.csv", "path,text\nc/a.wav,Zoë\nc/b.wav,\n".encode("latin-1"))
    saved("keys", "a Zoë\n".encode("latin-1"))
    saved("twice", "a one\nb fine\na two\nb fine\n")
    for arguments, cause in [
        (["c"], "c/a.txt:2: the transcript is not UTF-8"),
        (["t.csv"], "a.wav: its sentence in the table is not UTF-8"),
        (["c", "keys"], "keys:1: the transcript is not UTF-8"),
        (["c", "twice"], "twice:1: 'a' has another sentence, on line 3"),
    ]:
        found = show(*arguments, status=1)
        assert found["texts"] == {"a": None, "b": "fine"} and cause in found["said"]
    run("extract", "t.csv", "-o", "ark:-")


def test_librispeechs_chapters():
    for chapter in ["19/198", "19/227", "26/495"]:
        name = chapter.replace("/", "-")
        recordings(f"c/{chapter}/{name}-0000.wav", f"c/{chapter}/{name}-0001.wav")
        saved(f"c/{chapter}/{name}.trans.txt", f"{name}-0000 FIRST\n{name}-0001 OF {name}\n")
    recordings("c/2024/01/2024-01-15.wav", "c/2024/02/2024-02-15.wav")
    found = show("c")
    assert found["has_transcripts"] and found["texts"]["19/227/19-227-0001"] == "OF 19-227"
    speakers = ["19"] * 4 + ["c/2024/01/", "c/2024/02/"] + ["26"] * 2
    assert list(found["speakers"].values()) == speakers
    assert texts("c/26/495/26-495-0000.wav") == {"26-495-0000": "FIRST"}
    recordings("flat/19-198-0001.wav")
    assert texts("flat", "c") == {"19-198-0001": "OF 19-198"}


def test_kaldis_text_is_found_by_key_alone():
    recordings("1.wav", "2.wav")
    saved("data/wav.scp", "2 1.wav\n3 2.wav\n4 1.wav\n")
    saved("data/text", "4\tfile\r\n2 one,  two\n3\n")
    found = show("data")
    assert found["texts"] == {"2": "one,  two", "3": None, "4": "file"} and found["has_transcripts"]
    saved("data/segments", "x 2 0 0.2\ny 2 0.2 0.4\n")
    saved("data/text", "y part\n2 whole\n")
    assert texts("data") == {"x": None, "y": "part"}
    saved("data/text", b"\0")
    assert "data/text: " in show("data", status=1)["said"]
    run("extract", "data", "-o", "ark:-")


def test_a_named_tree_comes_first_and_gives_no_speaker_anothers_words():
    recordings("c/s1/a.wav", "c/s2/a.wav", "c/s3/a.wav", "c/s1/b.wav", "c/s1/c.wav")
    for path in ["t/s1/a.txt", "t/s2/a.lab", "t/deep/er/b.txt", "c/s1/a.txt", "c/s1/c.txt"]:
        saved(path, path)
    assert texts("c", "t/") == {
        "s1/a": "t/s1/a.txt",
        "s1/b": "t/deep/er/b.txt",
        "s1/c": "c/s1/c.txt",
        "s2/a": "t/s2/a.lab",
        "s3/a": None,
    }
    assert texts("c/s2/a.wav", "t") == {"a": "t/s2/a.lab"}
    Path("t/s2/a.lab").unlink()
    assert texts("c", "t")["s2/a"] is None


def test_a_named_file_is_one_transcript_or_has_keys():
    recordings("c/a.wav")
    saved("words.txt", "a cat sat\n")
    saved("txt.done.data", '( b "no" )\n( a "Say \\"a\\"." )\n')
    assert texts("c/a.wav", "words.txt") == {"a": "a cat sat"}
    assert texts("c", "words.txt") == {"a": "cat sat"}
    assert texts("c", "txt.done.data") == texts("c/a.wav", "txt.done.data") == {"a": 'Say "a".'}
    for arguments, cause in [
        (["c", saved("other.txt", "the cat sat\n")], "no transcript for 'a'"),
        (["c", "c"], "expected KEY.txt"),
        (["c", "nowhere"], "nowhere: cannot"),
        (["c/a.wav", saved("a.lab", "0 2000000 sil\n")], "has timed labels"),
    ]:
        found = show(*arguments, status=1)
        assert cause in found["said"] and "texts" not in found
