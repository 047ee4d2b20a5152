"""Label files as people have them, and where they lie."""

import csv
import io
import json
import os
import unicodedata

import numpy as np
import pytest

import corpora
from audio import saved, sweep, wav
from corpora import textgrid
from programs import matrix, refusal, run
from tables import read_ark

ROWS = [(0, 0.2, "sil"), (0.2, 0.35, "sh"), (0.35, 0.6, "iy"), (0.6, 1, "sil")]
WORDS = [(0, 0.2, ""), (0.2, 0.6, 'say "2 ʃ"\nx = 3'), (0.6, 1, "")]


@pytest.fixture(autouse=True)
def recording(in_own_folder):
    saved("a.wav", wav(sweep()))


def rows(layout, unit=None, of=ROWS):
    def time(seconds):
        return round(seconds * unit) if unit else f"{seconds:.6f}"

    return "".join(layout.format(time(a), time(b), name, time(b - a)) for a, b, name in of)


def read(labels, *options):
    """The durations, and each run of the frames' names."""
    durations = np.exp(matrix("extract", "a.wav", "--labels", labels, *options)[:, -1])
    names = matrix("extract", "a.wav", "--labels", labels, "--frame-labels", *options).tolist()
    runs = [name for name, before in zip(names, [None, *names]) if name != before]
    return durations.astype(float).round(4).tolist(), runs


def states(layout):
    halves = [(a, (a + b) / 2, b, name) for a, b, name in ROWS]
    return "".join(layout.format(*(round(t * 1e7) for t in row[:3]), row[3]) for row in halves)


GRID = textgrid({"phonological words": WORDS, "tones": None, "phones": ROWS})
MLF = '#!MLF!#\n"*/b.rec"\n0 500000 x\n.\n"*/a.rec"\n' + rows("{} {} {} -3.5\n", 1e7)
MONTREAL = "Begin,End,Label,Type,Speaker\n0.2,0.6,she,words,s\n" + rows("{},{},{},phones,s\n")
SAME = {
    "a.PHN": rows("{}\t{}\t{} \r\n\r\n", 16000),
    "mac.phn": rows("{} {} {}\r", 16000).rstrip(),
    "titled.phn": "\ufeffstart,end,phone\n" + rows("{},{},{}\n", 16000) + ",,\n",
    "quoted.phn": rows('"{}";"{}";"{}"\n', 16000),
    "indexed.phn": ",start,end,phone\n" + rows("7,{},{},{}\n", 16000),
    "htk.lab": rows("{} {} {} -31.5 WORD\n", 1e7),
    "hash.lab": "#\n" + rows("{} {} {}\n", 1e7),
    "triphones.lab": rows("{} {} x-{}+y\n", 1e7),
    "context.lab": rows("{} {} w^x-{}+y=z/A:0_1/B:1-1+2\n", 1e7),
    "hvite.lab": states("{0} {1} s2 -6.1 {3} -12.5\n{1} {2} s4 -6.4\n"),
    "hts.lab": states("{0} {1} w^x-{3}+y[2]\n{1} {2} w^x-{3}+y[3]\n"),
    "audacity.txt": rows("{}\t{}\t{}\n\\\t200.0\t3000.0\n"),
    "aligned.txt": rows("{}\t\t{}\t\t{}\n"),
    "commas.txt": rows("{}\t{}\t{}\n").replace(".", ","),
    "german.csv": "Anfang;Ende;Laut\n" + rows("{};{};{}\n").replace(".", ","),
    "notes.csv": "My labels\nstart time,end time,label,note\n" + rows('{},{},{},"ok, or not"\n'),
    "reordered.tsv": "text\ttmax\ttmin\n" + rows("{2}\t{1}\t{0}\n"),
    "durations.csv": "onset,duration,phone\n" + rows("{0},{3},{2}\n"),
    "both.csv": "start,end,duration,phone\n" + rows("{0},{1},{3},{2}\n"),
    "named.csv": "name,start,end,label\n" + rows("utt1,{},{},{}\n"),
    "first.csv": "segment,start,end,duration\n" + rows("{2},{0},{1},{3}\n"),
    "gaps.tsv": "\tstart\tend\tword\tphone\n" + rows("7\t{}\t{}\t\t{}\n"),
    "scored.phn": rows("{}\t{}\t{} 0.9\n", 16000),
    "timit context.lab": rows("{} {} ax-h-{}+y\n", 1e7),
    "late triphone.lab": "0.0 0.2 sil\n0.2 0.35 sil-sh+iy SHE\n0.35 0.6 sh-iy+sil\n0.6 1.0 sil\n",
    "scores and words.lab": rows("{} {} {} -3.5 WORD\n"),
    "bare words.lab": rows("{} {} {} WORD\n", 1e7),
    "titled notes.txt": "start end label note\n" + rows("{} {} {} ok\n"),
    "transcription.TextGrid": textgrid({"phonetic transcription": ROWS}),
    "lone note.tsv": "tmin\ttmax\ttier\ttext\n0.1\t0.3\tnotes\tx\n" + rows("{}\t{}\tphones\t{}\n"),
    "late states.lab": "0 2000000 sil\n"
    + states("{0} {1} {3}[2]\n{1} {2} {3}[3]\n").split("\n", 2)[2],
    "tabs and states.lab": states("{0}\t{1}\ts2 -6.1 {3}\n{1}\t{2}\ts3 -6.4\n"),
    "tabs and spaces.lab": rows("{}\t{}\t{}\n", of=ROWS[:2]) + rows("{} {} {}\n", of=ROWS[2:]),
    "padded.phn": rows("{}, {}, {}\n", 16000),
    "decimal commas.lab": rows("{} {} {}\n").replace(".", ","),
    "headings.csv": "Session 3 take 2\nt0,t1,x\n" + rows("{},{},{}\n"),
    "types.csv": "start,end,phone,type\n" + rows("{},{},{},vowel\n"),
    "montreal.csv": MONTREAL,
    "praat.tsv": "tmin\ttier\ttext\ttmax\n" + rows("{0}\twords\tshe\t{1}\n{0}\tphones\t{2}\t{1}\n"),
    "festival.lab": "#\n" + rows("  {1} 125 {2}\n"),
    "buckeye.phones": "signal a.sd\nseparator ;\nnfields 1\n#\n" + rows("  {1} 122 {2}; *\n"),
    "wide.lab": rows("{} {} {}\n").encode("utf-16"),
    "a.ctm": ";; a comment\n" + rows("b 1 {0} {3} x\na 1 {0} {3} {2} 0.9\n"),
    "a.mlf": MLF + "///\n0 10000000 other\n.\n",
    "a.jsonl": rows('{{"start": {}, "end": {}, "phone": "{}"}}\n'),
    "long.TextGrid": GRID,
    "wide.TextGrid": GRID.encode("utf-16"),
    "a.TextGrid.txt": GRID,
    "short.textgrid": textgrid({"phones": ROWS}, short=True).replace("\n", ' ! 1 "x"\r\n'),
    "rounded.TextGrid": GRID.replace("xmax = 0.35", "xmax = 0.35000000000000004"),
}


@pytest.mark.parametrize("name", SAME)
def test_every_format_gives_the_same_segments(name):
    assert read(saved(name, SAME[name])) == ([0.2, 0.15, 0.25, 0.4], ["sil", "sh", "iy", "sil"])


@pytest.mark.parametrize(
    "layout", ["{}\t{}\t{}\n", '{},{},"{}"\n', "{};{};{};note\n", '{} {} "{}"\n']
)
def test_a_label_may_hold_spaces(layout):
    spaced = [(0, 0.5, "t closure"), (0.5, 1, "t burst")]
    assert read(saved("a.lab", rows(layout, of=spaced)))[1] == ["t closure", "t burst"]


def test_names_that_other_formats_make_hard():
    spaced = [(0, 0.5, "t closure"), (0.5, 1, "t burst")]
    assert read(saved("a.lab", rows("{}\t{}\t{}\n", 1e7, spaced)))[1] == ["t closure", "t burst"]
    assert read(saved("a.ctm", "a\t1\t0\t1\tt burst\t0.9\n"))[1] == ["t burst"]
    assert read(saved("a.mlf", '#!MLF!#\n"a.lab"\n0 10000000 \\303\\243\n.\n'))[1] == ["ã"]


@pytest.mark.parametrize("name, layout", [("a.lab", "{}"), ("a.mlf", '#!MLF!#\n"a.lab"\n{}.\n')])
def test_htks_escapes_are_undone(name, layout):
    written = [r"\303\251", r"r\\", r"\"a", r"r\`", '"t burst"']
    segments = [(i / 5, (i + 1) / 5, text) for i, text in enumerate(written)]
    path = saved(name, layout.format(rows("{} {} {} -3.5\n", 1e7, segments)))
    assert read(path)[1] == ["é", "r\\", '"a', "r\\`", "t burst"]


def test_a_tables_tier_can_be_chosen():
    assert read(saved("a.csv", MONTREAL), "--tier", "words") == ([0.4], ["<none>", "she", "<none>"])
    said = refusal("extract", "a.wav", "--labels", "a.csv", "--tier", "tones", "-o", "a.npy")
    assert "among: 'words', 'phones'" in said


@pytest.mark.parametrize("text", ["start\tend\n" + rows("{}\t{}\n"), rows("{} {}\n")])
def test_times_alone_give_segments_but_no_frame_labels(text):
    common = ["extract", "a.wav", "--labels", saved("a.tsv", text)]
    assert len(matrix(*common)) == 4
    assert "times but no labels" in refusal(*common, "--frame-labels", "-o", "a.npy")


def test_frame_labels_stay_text_in_a_spreadsheet():
    names = ["=1+1", "a,b", '"a', "@", "'@", "-", "t"]
    segments = [(i / 7, (i + 1) / 7, name) for i, name in enumerate(names)]
    options = ["--labels", saved("a.phn", rows("{} {} {}\n", 16000, segments)), "--frame-labels"]
    text = run("extract", "a.wav", *options, "--format", "csv", "-o", "-").stdout.decode()
    cells = [cell for cell, in csv.reader(io.StringIO(text), strict=True)]
    assert len(cells) == 98 and text.endswith("\nt\n")
    assert list(dict.fromkeys(cells)) == ["'=1+1", "a,b", '"a', "'@", "''@", "'-", "t"]


def test_words_are_labels_only_when_asked_for():
    words = saved("a.TextGrid", textgrid({"words": ROWS}))
    assert "--tier among: 'words'" in refusal("extract", "a.wav", "--labels", words, "-o", "a.npy")
    assert read(words, "--tier", "words")[1] == ["sil", "sh", "iy", "sil"]


def thirds(names, layout="{}\t{}\t{}\n", unit=None):
    return rows(layout, unit, [(i / 3, (i + 1) / 3, name) for i, name in enumerate(names)])


@pytest.mark.parametrize("kind", ["phone", "phones", "word"])
def test_types_are_not_tiers_unless_asked_for(kind):
    typed = thirds([f"a,{kind}", "sil,silence", f"b,{kind}"], "{},{},{}\n")
    assert read(saved("a.csv", "start,end,label,type\n" + typed))[1] == ["a", "sil", "b"]
    assert read("a.csv", "--tier", "silence")[1] == ["<none>", "sil", "<none>"]


def test_types_may_be_the_labels():
    names = ["word", "noise", "phone"]
    assert read(saved("a.csv", "start,end,type\n" + thirds(names, "{},{},{}\n")))[1] == names


@pytest.mark.parametrize("unit", [None, 1e7])
@pytest.mark.parametrize(
    "names",
    [
        ["t-shirt", "non-speech+noise", "uh-huh"],
        ["uh-huh", "non-speech+noise", "noise"],
        ["s1", "s2 x", "s3"],
        ["a[1]", "a[2]", "a[3]"],
    ],
    ids=str,
)
def test_labels_that_only_resemble_htks_are_kept(names, unit):
    assert read(saved("a.lab", thirds(names, unit=unit)))[1] == names


def test_names_that_resemble_states_are_not_joined():
    spaced = thirds(["s1", "s2 x", "s3"], "{} {} {}\n", 1e7)
    assert read(saved("a.lab", spaced))[1] == ["s1", "s2", "s3"]


@pytest.mark.parametrize("unit", [None, 1e7])
@pytest.mark.parametrize("odd", [0, 2])
def test_tabs_count_as_spaces_in_a_file_that_has_rows_of_both(odd, unit):
    lines = thirds(["a", "t", "b"], unit=unit).splitlines(keepends=True)
    lines[odd] = lines[odd].replace("\t", " ")
    text = "".join(lines)
    assert read(saved("a.lab", text))[1] == ["a", "t", "b"]
    for doubtful, cause in [
        (text.replace("t", "t burst"), "a.lab:2: more words"),
        (text.replace("ab"[odd // 2], "k burst"), f"a.lab:{odd + 1}: more words"),
        ("start\tend\tlabel\n" + text, "a.lab:1: the rows under these titles mix"),
    ]:
        saved("a.lab", doubtful)
        assert cause in refusal("extract", "a.wav", "--labels", "a.lab", "-o", "a.npy")


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf16_is_read_whole_or_refused(encoding):
    names = ["é", "ʃ€", "\U0001df00\U0010fffd"]
    text = "\ufeff" + thirds(names).rstrip()
    assert read(saved("a.lab", text.encode(encoding)))[1] == names
    unpaired = [text.replace("é", half) for half in ("\ud800", "\udc00")]
    damaged = [each.encode(encoding, "surrogatepass") for each in unpaired]
    for data in [*damaged, text.encode(encoding)[:-1], text.encode(encoding)[:-2]]:
        said = refusal("extract", "a.wav", "--labels", saved("a.lab", data), "-o", "a.npy")
        assert "not UTF-8 or UTF-16" in said


@pytest.mark.parametrize("rate, counted", [(44100, 16000), (16000, 8000), (44100, 48000)])
def test_samples_at_another_rate_are_refused_but_a_part_is_not(rate, counted):
    saved("a.wav", wav(sweep(rate), rate))
    saved("a.phn", rows("{} {} {}\n", counted))
    for options in ([], ["--frame-labels"]):
        said = refusal("extract", "a.wav", "--labels", "a.phn", *options, "-o", "a.npy")
        assert f"samples at {counted} Hz" in said
    saved("a.phn", rows("{} {} {}\n", rate, ROWS[:3]))
    assert read("a.phn")[1] == ["sil", "sh", "iy", "<none>"]


@pytest.mark.parametrize("rate, end", [(48000, 44100), (24000, 22050)])
def test_an_unlabelled_final_silence_is_not_taken_for_another_rate(rate, end):
    saved("a.wav", wav(sweep(rate), rate))
    assert read(saved("a.phn", f"0 9000 a\n9000 {end} b\n"))[1] == ["a", "b", "<none>"]


def test_a_tier_can_be_chosen():
    grid = saved("a.TextGrid", textgrid({"A - phones": WORDS, "B - phones": ROWS}))
    assert read(grid, "--tier", "B - phones")[1] == ["sil", "sh", "iy", "sil"]
    for choice in ([], ["--tier", "C"]):
        said = refusal("extract", "a.wav", "--labels", grid, *choice, "-o", "a.npy")
        assert "'A - phones', 'B - phones'" in said


def test_a_segment_of_no_length_survives_rounding():
    zero = [(0, 0.1 + 0.2, ""), (0.3, 0.3, "sp"), (0.3, 1, "iy")]
    assert read(saved("a.TextGrid", textgrid({"phones": zero})))[0] == [0.3, 0.0001, 0.7]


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
        ("a.phn", "0,0,900,h#\n1,900,2000,iy\n", "numbers the rows"),
        ("a.lab", "0 900 h#\n900 2000 iy\n", "unit"),
        ("a.lab", "#REF!\t0.2\tsil\n0.2\t0.6\tiy\n", "a.lab:1: "),
        ("a.tsv", "phone\tstart\tend\nsil\tn/a\t0.2\niy\t0.2\t0.6\n", "a.tsv:2: "),
        ("a.tsv", "NA\tNA\tsil\n0.2\t0.6\tiy\n", "a.tsv:1: "),
        ("a.lab", "O.0 O.3 a\n0.3 0.6 b\n", "a.lab:1: expected two numbers"),
        ("a.phn", "O,32OO,a\n3200,6400,b\n", "a.phn:1: expected two numbers"),
        ("a.csv", "Labels\n;;a\n0,3;0,6;b\n", "a.csv:2: expected two numbers"),
        ("a.txt", "0.2 0.04 a\n0.3 0.004 b\n", "a.txt:1: the segment ends before it starts"),
        ("a.csv", "Begin,End,Type,Speaker\n0.0,0.2,phones,s\n", "a.csv:2: expected both"),
        ("a.csv", MONTREAL.replace("iy,phones", "iy,phnes"), "a.csv:5: no other row has the tier"),
        ("a.tsv", SAME["praat.tsv"].replace("phones\tsil", "fones\tsil", 1), "a.tsv:3: no other"),
        ("a.txt", "0.0\t0.2\t\tnote\n", "a.txt:1: the label's column is empty"),
        ("a.lab", "0.0 0.5 t closure\n", "a.lab:1: more words"),
        ("a.phn", "0 900 h#\n900 16000 t burst\n", "a.phn:2: more words"),
        ("a.csv", MONTREAL.replace("iy,phones", "iy,"), "a.csv:5: expected both"),
        ("a.TextGrid", GRID[: GRID.index("size = 4")] + "size = 0\n", "no segments"),
        ("a.csv", "a,b,start,end\nx,y,0.0,0.2\n", "several columns"),
        ("a.lab", "0.1 125 pau\n0.2 125 a\n", "a.lab:2: "),
        ("a.lab", "0.0 0.1 a\n0.1 500 b\n", "a.lab:2: a segment ends at 500"),
        ("a.lab", "SHE HAD 2 SUITS\n", "a transcript"),
        ("a.ctm", "a 1 0 0.2 x\na 1 0.2 iy\n", "a.ctm:2: expected KEY"),
        ("a.ctm", "a A 0 0.2 x\na B 0.2 0.2 iy\n", "several channels"),
        ("a.ctm", "b 1 0 0.2 x\nc 1 0 0.2 x\n", "keys is 'a'"),
        ("a.mlf", '#!MLF!#\n"a.lab"\nsil\niy\n.\n', "a.mlf:3: "),
        ("a.json", '{\n"tiers": {}\n}\n', "other JSON is not read"),
        ("a.TextGrid", GRID[:-9], "of a TextGrid"),
        ("a.TextGrid", GRID.replace("xmax = 1", "xmax = 1,5", 1), "a.TextGrid:5: "),
        ("a.TextGrid", GRID.replace("size = 4", "size = 2"), "has 2 parts, and holds 4"),
        ("a.TextGrid", GRID.replace("size = 3", "size = 1", 1), "has 1 tiers, and holds 3"),
        ("a.TextGrid", b"ooBinaryFile\x08TextGrid\0\0", "binary TextGrid"),
        ("a.TextGrid", '"Praat chronological TextGrid text file"\n0 1\n', "as a text file"),
        ("a.eaf", '<?xml version="1.0"?>\n', "ELAN"),
    ],
    ids=lambda value: str(value)[:16],
)
def test_a_bad_label_file_is_named_with_its_cause(name, text, cause):
    assert cause in refusal("extract", "a.wav", "--labels", saved(name, text), "-o", "out.npy")


def report(*arguments, status=0):
    result = run("eval", *arguments, *"--rows mfcc --cost 1 --json".split(), status=status)
    return json.loads(result.stdout) | {"said": result.stderr}


def corpus(name, text, audio="c/{0}.wav"):
    for i in range(3):
        saved(audio.format(i), wav(sweep()))
        saved(name.format(i), text)


def test_letter_case_tells_labels_apart_unless_capitals_are_a_habit():
    sampa = [(0, 0.3, "s"), (0.3, 0.6, "S"), (0.6, 1, "E")]
    corpus("c/{}.phn", rows("{} {} {}\n", 16000))
    saved("c/0.phn", rows("{} {} {}\n", 16000).upper())
    assert report("c")["classes"] == ["iy", "sh", "sil"]
    corpus("c/{}.phn", rows("{} {} {}\n", 16000, sampa))
    assert report("c")["classes"] == ["E", "S", "s"]
    corpus("c/{}.phn", thirds(["s", "a", "s"], unit=16000))
    for other, classes in [("a", ["S", "a", "s"]), ("E", ["E", "S", "a", "s"])]:
        saved("c/0.phn", thirds(["S", other, "S"], unit=16000))
        assert report("c")["classes"] == classes


def test_an_accent_is_one_class_however_it_is_encoded():
    both = [(0, 0.3, "ã"), (0.3, 0.6, unicodedata.normalize("NFD", "ã")), (0.6, 1, "n")]
    corpus("c/{}.lab", rows("{} {} {}\n", of=both))
    assert report("c")["classes"] == ["n", "ã"]


@pytest.mark.parametrize("folder", ["wav", "takes"])
def test_labels_are_found_in_a_sister_folder(folder):
    corpus("c/{}/marks/u.TextGrid", GRID, f"c/{{}}/{folder}/u.wav")
    assert report("c")["sets"]["all"] == {"speakers": 3, "utterances": 3, "segments": 12}
    saved("c/1/other/u.TextGrid", GRID)
    assert "say which with --labels" in refusal("eval", "c")


def test_a_speaker_does_not_take_the_labels_of_another():
    corpus("c/{}/u.TextGrid", GRID, "c/{}/u.wav")
    saved("c/3/u.wav", wav(sweep()))
    saved("c/4/u.TextGrid", GRID)
    assert report("c")["unlabelled_utterances"] == 1


def test_an_aligners_transcript_is_no_label_file():
    corpus("aligned/{}.TextGrid", GRID)
    saved("c/3.wav", wav(sweep()))
    saved("c/3.lab", "she\n")
    found = report("c", "--labels", "aligned")
    assert (found["sets"]["all"]["segments"], found["unlabelled_utterances"]) == (12, 1)


def counts(*arguments, status=0):
    result = run("extract", *arguments, "--stage", "mfcc", "-o", "ark:-", status=status)
    return {key: len(vectors) for key, vectors in read_ark(result.stdout).items()}, result.stderr


def test_one_file_labels_a_corpus_and_a_bad_line_spoils_one_recording():
    for key in ("x/a", "y/a", "z/a"):
        saved(f"c/{key}.wav", wav(sweep()))
    entries = {"/data/lab/x/a.lab": ROWS, "*/y/a.lab": ROWS[:2], "z/a.lab": ROWS[::-1]}
    mlf = "".join(f'"{key}"\n' + rows("{} {} {}\n", 1e7, of) + ".\n" for key, of in entries.items())
    found, said = counts("c", "--labels", saved("all.mlf", "#!MLF!#\n" + mlf), status=1)
    assert found == {"x/a": 4, "y/a": 2} and "all.mlf:14: " in said
    assert "with keys" in refusal("eval", "c", "--labels", saved("a.lab", rows("{} {} {}\n")))


def test_a_segment_takes_its_own_labels_or_a_cut_of_its_recordings():
    saved("data/wav.scp", "r a.wav\n")
    saved("data/segments", "own r 0.5 1\npart r 0 0.35\nr r 0.35 1\n")
    saved("labels/r.lab", rows("{} {} {}\n"))
    saved("labels/own.lab", "0.0 0.5 x\n")
    saved("all.ctm", rows("r 1 {0} {3} {2}\n") + "own 1 0 0.5 x\n")
    for labels in ("labels", "all.ctm"):
        assert counts("data", "--labels", labels)[0] == {"own": 1, "part": 2, "r": 2}


def test_a_list_of_raw_recordings_counts_samples_at_their_rate():
    saved("list.txt", str(saved("b.ul", sweep(8000).tobytes())))
    saved("labels/b.phn", rows("{} {} {}\n", 8000))
    run("extract", "list.txt", "--raw", "s16le:8000:1", "--labels", "labels", "-o", "out")
    assert np.allclose(np.exp(np.load("out/b.ul.npy")[:, -1]), [0.2, 0.15, 0.25, 0.4])


def test_eval_names_and_skips_each_bad_recording():
    corpora.speakers("c", 4)
    saved("c/speaker0/0.phn", "0 2000 h#\n2000 4000 zz\n")
    saved("c/speaker1/0.phn", "0 2000\n")
    saved("c/speaker2/0.phn", "0 900000 iy\n")
    saved("c/speaker3/0.wav", "not audio at all")
    found = report("c", status=1)
    assert found["sets"]["all"]["utterances"] == 4
    for cause in ("0.phn:2: 'zz' is not", "0.phn:1: the segment has no", "at 56.25 s", "not audio"):
        assert cause in found["said"]


def test_of_two_paths_to_a_recording_the_labelled_one_counts():
    corpus("c/named/{}.TextGrid", GRID, "c/all/{}.wav")
    for i in range(3):
        os.symlink(f"../all/{i}.wav", f"c/named/{i}.wav")
    assert report("c")["sets"]["all"]["utterances"] == 3
