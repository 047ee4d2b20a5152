"""sparsefeat align, on five sentences of an audiobook."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from audio import BOOK, samples_of, saved, wav
from corpora import textgrid
from programs import call, from_environment, refusal, run

CMU = Path("/usr/share/pocketsphinx/model/en-us/cmudict-en-us.dict")
SAID = {
    name[-4:]: (BOOK / f"{name}.wav", text)
    for text, name in re.findall(r"<s> (.*) </s> \((.*)\)", (BOOK / "transcription").read_text())
}
AUDIO, SENTENCE = SAID["0880"]
PHONES = "hh iy w ah z n aa t ah n ih l d ih s p ow z d y ah ng m ae n".split()
ENTRIES = [
    ("he", "hh iy"),
    ("was", "w ah z"),
    ("not", "n aa t"),
    ("an", "ah n"),
    ("ill", "ih l"),
    ("disposed", "d ih s p ow z d"),
    ("young", "y ah ng"),
    ("man", "m ae n"),
]


@pytest.fixture(scope="module")
def book_entries():
    """The CMU dictionary's lines for these sentences, which load much sooner than all of it."""
    words = {word for _, text in SAID.values() for word in text.split()}
    lines = CMU.read_text().splitlines(keepends=True)
    return "".join(line for line in lines if line.split()[0].split("(")[0] in words)


@pytest.fixture(autouse=True)
def dictionary(in_own_folder, book_entries):
    saved("d.dict", book_entries)


def aligned(audio, text, *options, status=0, dictionary="d.dict"):
    """The rows of JSON, and the messages."""
    options = ["--text", saved("said.txt", text), "--dictionary", dictionary, *options]
    result = run("align", audio, "--format", "jsonl", *options, status=status)
    return [json.loads(line) for line in result.stdout.splitlines()], result.stderr


def words_of(audio, text, *options, **more):
    return aligned(audio, text, "--tier", "words", *options, **more)


def column(rows, name):
    return [row[name] for row in rows]


def spoken(rows):
    return [name for name in column(rows, "phone") if name != "sil"]


def corpus(texts=None):
    for key, (audio, text) in SAID.items():
        saved(f"c/{key}.wav", audio.read_bytes())
        saved(f"c/{key}.txt", (texts or {}).get(key, text))
    return "c", "--dictionary", "d.dict"


def test_the_defaults_find_the_transcript_and_the_cmu_dictionary():
    saved("a.txt", "He was not an ill-disposed young man.\n")
    result = run("align", saved("a.wav", AUDIO.read_bytes()))
    rows = [line.split("\t") for line in result.stdout.decode().splitlines()]
    assert [name for _, _, name in rows if name != "sil"] == PHONES
    assert [row[0] for row in rows[1:]] == [row[1] for row in rows[:-1]]
    assert (float(rows[0][0]), float(rows[-1][1]), result.stderr) == (0, 2.985, "")


def test_words_are_found_where_they_were_put():
    samples = samples_of(AUDIO)
    room = np.tile(samples[:3000], 4)
    cut = int(1.05 * 16000)  # in the pause after "not"
    alone, _ = words_of(AUDIO, SENTENCE)
    moved = np.concatenate([room, samples[:cut], room, samples[cut:]])
    rows, _ = words_of(saved("a.wav", wav(moved)), SENTENCE)
    shifts = np.subtract(column(rows, "start"), column(alone, "start"))
    assert shifts == pytest.approx([0.75] * 3 + [1.5] * 5, abs=0.03)


def test_a_boundary_does_not_keep_to_the_grid_of_frames():
    samples, starts = samples_of(AUDIO), []
    for cut in (0, 80):
        rows, _ = aligned(saved("a.wav", wav(samples[cut:])), SENTENCE)
        starts.append([row["start"] + cut / 16000 for row in rows if row["phone"] != "sil"])
    assert np.median(np.abs(np.subtract(*starts))) < 0.004  # On the grid, each is 5 ms or more.


@pytest.mark.parametrize(
    "text, words",
    [
        ("“HE was, (not) an ill‑disposed—young… ‘man’!”", "HE was not an ill‑disposed young man"),
        ("he was -- not--an ill/disposed - young\u00a0ma\u00adn ...", None),
    ],
)
def test_a_sentence_as_people_write_it(text, words):
    rows, said = words_of(AUDIO, text)
    assert " ".join(column(rows, "word")) == (words or "he was not an ill/disposed young ma\u00adn")
    assert said == ""
    assert spoken(aligned(AUDIO, text)[0]) == PHONES


def test_the_spelling_as_written_comes_first():
    entries = (
        "he s s\nHe hh iy\nwa's w ah z\nnot s s\nnot. n aa t\n'an ah n\nan s s\ni\u0301ll ih l\n"
    )
    saved("own.dict", entries + "".join(f"{word} {phones}\n" for word, phones in ENTRIES[5:]))
    text = "He WA’S not. (’an) Íll disposed young man."
    assert spoken(aligned(AUDIO, text, dictionary="own.dict")[0]) == PHONES
    rows, _ = words_of(AUDIO, text, dictionary="own.dict")
    assert column(rows, "word")[:5] == ["He", "WA’S", "not.", "’an", "Íll"]


def stressed(phones):
    return re.sub(r"\b([AEIOU].)", r"\g<1>1", phones.upper())


@pytest.mark.parametrize(
    "line",
    [
        lambda word, phones: f"{word.upper()}  {stressed(phones)}\r\n",
        lambda word, phones: f";;; a note\n{word} zh zh zh\n{word}(2) {phones} # another\n# more\n",
        lambda word, phones: f"{word}\t0.5\t{phones}\n",
        lambda word, phones: f"{word} 1 {phones}\n",
        lambda word, phones: f"{word}\u00a0{phones}\n",
        lambda word, phones: f"{word}\t1\t0.07\t1e-2\t1.04\t{phones}\n\n{word}\t{phones}\n",
    ],
)
def test_dictionaries_as_they_are_published(line):
    saved("own.dict", "".join(line(*entry) for entry in ENTRIES))
    rows, said = aligned(AUDIO, SENTENCE, dictionary="own.dict")
    assert (spoken(rows), said) == (PHONES, "")


def test_an_entry_that_cannot_be_used_is_named_and_left_out():
    saved("own.dict", b"he 2 hh\nwas\nnot 0.5 9 t\nd\xe9j\xe0 d\nman m ae n\n")
    rows, said = aligned(AUDIO, SENTENCE, "--dictionary", "own.dict")
    assert spoken(rows) == PHONES
    assert "own.dict:1: the model has no phone '2'" in said
    assert "own.dict:2: 'was' has no phones" in said
    assert "own.dict:3: the model has no phone '9'" in said
    assert "own.dict:4: the text is not UTF-8" in said


def test_letters_spell_the_words_that_no_file_has():
    rows, said = aligned(AUDIO, SENTENCE.replace("was", "Wz"), "--dictionary", "letters")
    assert (spoken(rows), said) == (PHONES[:3] + PHONES[4:], "")


@pytest.mark.parametrize("word", ["dizpozed", "1811", "[man]"])
def test_an_unknown_word_is_a_filler_and_is_listed(word):
    known, _ = words_of(AUDIO, SENTENCE)
    text = SENTENCE.replace("disposed", word)
    rows, said = words_of(AUDIO, text, "--unknown-words", "unknown.txt")
    assert column(rows, "start") == pytest.approx(column(known, "start"), abs=0.1)
    assert (rows[5]["word"], rows[5]["confidence"]) == (word, 0)
    assert f"{word} (1)" in said and Path("unknown.txt").read_text() == f"1\t{word}\n"
    assert spoken(aligned(AUDIO, text)[0]) == PHONES[:12] + ["spn"] + PHONES[19:]


def test_a_wrong_word_has_the_worst_fit():
    rows, _ = words_of(AUDIO, SENTENCE.replace("young", "selfish"))
    assert min(rows, key=lambda row: row["fit"])["word"] == "selfish"
    assert min(rows, key=lambda row: row["confidence"])["word"] == "selfish"


@pytest.mark.parametrize(
    "text, cause",
    [
        (SAID["0930"][1], r"does not fit the audio: its fit is -[3-6]\."),
        ("he was not", r"1\.\d s of speech have no words, from 1\.\d s"),
        (SENTENCE + " unless to be rather cold", "5 of 13 words are not heard, from 'unless'"),
        ("he 2", "speech have no words"),
        ("он не был", "100% of the speech is in unknown words"),
        ("Xqzvbn a Ghjkllp Wertzuiop", "% of the speech is in unknown words"),
    ],
)
def test_a_transcript_that_does_not_fit_is_reported(text, cause):
    rows, said = aligned(AUDIO, text, status=1)
    assert re.search(cause, said) and rows[-1]["end"] == 2.985


def test_one_file_aligns_as_its_sentences_do_and_a_repeat_stays_in_order():
    starts, parts = [], [samples_of(audio) for audio, _ in SAID.values()]
    for index, (audio, text) in enumerate(SAID.values()):
        before = sum(map(len, parts[:index])) / 16000
        starts += [before + row["start"] for row in words_of(audio, text)[0]]
    once = np.concatenate(parts)
    text = "\n".join(text for _, text in SAID.values())
    rows, _ = words_of(saved("a.wav", wav(np.tile(once, 2))), f"{text}\n{text}")
    errors = np.abs(np.r_[starts, np.add(starts, len(once) / 16000)] - column(rows, "start"))
    assert np.mean(errors < 0.02) > 0.9 and errors.max() < 0.15


def test_a_wrong_sentence_among_many_is_reported_with_its_time():
    parts = [samples_of(audio) for audio, _ in SAID.values()] * 2
    texts = [text for _, text in SAID.values()] * 2
    texts[6] = "he was not choose young man"
    audio = saved("a.wav", wav(np.concatenate(parts)))
    _, said = aligned(audio, " ".join(texts), status=1, dictionary="cmu")
    start, end = (sum(map(len, parts[:count])) / 16000 for count in (6, 7))
    assert start - 0.5 < float(re.search(r"but -\S+ from (\S+) s", said)[1]) < end


def test_a_note_of_several_words_is_one_unknown_word():
    rows, _ = words_of(AUDIO, SENTENCE.replace("not", "not [door slams]"))
    assert column(rows, "word")[2:5] == ["not", "[door_slams]", "an"]


@pytest.mark.parametrize(
    "tiers",
    [
        {"words": [(i, i + 1, word) for i, word in enumerate(["", *SENTENCE.split()])]},
        {"ana": [(0, 1, "he was"), (2, 3, "young\nman")], "ben": [(1, 2, "not an ill disposed")]},
    ],
)
def test_a_textgrid_with_no_phones_is_a_transcript(tiers):
    saved("a.TextGrid", textgrid(tiers))
    options = [saved("a.wav", AUDIO.read_bytes()), "--dictionary", "d.dict", "--tier", "words"]
    assert run("align", *options).stdout.decode().split()[2::3] == SENTENCE.split()
    assert "both an input and the output" in refusal("align", *options, "-o", "a.TextGrid")


def test_a_corpus_goes_on_past_recordings_at_fault():
    options = corpus({"0870": SENTENCE, "0880": SENTENCE + f" {SENTENCE}" * 9})
    Path("c/0890.txt").unlink()
    said = run("align", *options, "-o", "out", status=1).stderr
    assert "0870.wav: the transcript does not fit" in said
    assert (
        "0880.wav: the transcript is too long for the audio: its 80 words need 750 frames" in said
    )
    assert "0890.wav: it has no transcript" in said
    assert sorted(path.stem for path in Path("out").glob("*.phn")) == ["0870", "0920", "0930"]


def test_jobs_and_shards_change_no_result():
    whole = run("align", *corpus(), "--tier", "words").stdout
    options = [*corpus(), "--tier", "words", "--jobs", 3]
    assert b"".join(run("align", *options, "--shard", f"{i}/2").stdout for i in (1, 2)) == whole
    rows = [line.split() for line in whole.decode().splitlines()]
    assert [row[4] for row in rows] == " ".join(text for _, text in SAID.values()).split()
    assert 0.5 < np.mean([float(row[5]) for row in rows]) < 1


def test_praat_opens_both_tiers():
    if not shutil.which("praat"):
        pytest.skip("Praat is not installed")
    text = SENTENCE.replace("ill disposed", 'ill"dispösed')
    words, phones = words_of(AUDIO, text)[0], aligned(AUDIO, text)[0]
    run("align", AUDIO, "--text", "said.txt", "--dictionary", "d.dict", "-o", "a.TextGrid")
    script = """Read from file: "a.TextGrid"
        for tier to 2
            tier$ = Get tier name: tier
            count = Get number of intervals: tier
            for i to count
                name$ = Get label of interval: tier, i
                time = Get end time of interval: tier, i
                appendInfoLine: tier$, " ", time, " ", name$
            endfor
        endfor"""
    command = ["praat", "--run", "--no-pref-files", saved("read.praat", script).resolve()]
    rows = [line.split(" ") for line in subprocess.check_output(command, text=True).splitlines()]
    wanted = [("words", row["end"], row["word"]) for row in words]
    wanted += [("phones", row["end"], row["phone"]) for row in phones]
    assert [(tier, float(end), name) for tier, end, name in rows if name] == wanted
    assert ["words", "2.985", ""] in rows
    names = run("extract", AUDIO, "--labels", "a.TextGrid", "--frame-labels", "-o", "ark,t:-")
    assert set(names.stdout.decode().split()[1:]) == set(column(phones, "phone"))


def test_refusals():
    audio, options = saved("a.wav", AUDIO.read_bytes()), ["--dictionary", "d.dict"]
    assert "no transcript was found" in refusal("align", audio)
    saved("a.txt", SENTENCE)
    for output in ("a.txt", "d.dict"):
        said = refusal("align", audio, *options, "--format", "tsv", "-o", output)
        assert "both an input and the output" in said
    assert "no phone head" in refusal("align", audio, "--model", "speech-1")
    assert "no line has a word" in refusal("align", audio, "--dictionary", saved("w", "he\nwas\n"))
    assert "model's phones" in refusal("align", audio, "--dictionary", saved("w", "he h iː\n"))
    assert "a comma" in refusal("align", audio, "--dictionary", saved("w", "he,hh iy\nan,ah n"))
    subtitles = saved("a.srt", f"1\n00:00:00,000 --> 00:00:03,000\n{SENTENCE}\n")
    assert "subtitles" in refusal("align", audio, "--text", subtitles)
    labels = saved("b.TextGrid", textgrid({"phones": [(0, 1, "hh")]}))
    assert "has timed labels" in refusal("align", audio, "--text", labels)
    assert "is a label file" in refusal("align", audio, "--unknown-words", labels)
    table = saved("t.csv", "path,start,end,text\na.wav,0,1,he was\n")
    assert "give 'offset' and 'duration'" in refusal("align", table)
    assert "needs a corpus" in refusal("align", audio, "--shard", "1/2", status=2)


def test_a_plot_gains_a_row_of_words_and_one_of_phones():
    def picture(*options, status=0):
        run("plot", "features", AUDIO, *options, "-o", "p.png", status=status)
        return np.asarray(Image.open("p.png").convert("L"))

    options = ["--dictionary", "d.dict", "--text"]
    drawn = picture(*options, saved("said.txt", SENTENCE))
    assert len(drawn) == len(picture()) + 88
    for row in words_of(AUDIO, SENTENCE)[0]:
        x = round(76 + 900 * row["end"] / 2.99)
        assert drawn[18, x - 2 : x + 3].min() < 240
    assert len(picture(*options, saved("said.txt", "he"), status=1)) == len(drawn)


def test_boundaries_on_the_timit_sample():
    data = from_environment("SPARSEFEAT_TEST_DATA")
    run("align", data / "timit-sample", "-o", "out")
    said = call(
        sys.executable, data / "boundary_errors.py", data / "timit-sample", "out", text=True
    )
    mean, within_20 = re.search(r"error (\S+) ms.* (\S+)% within 20", said).groups()
    assert float(mean) <= 13.5 and float(within_20) >= 80
