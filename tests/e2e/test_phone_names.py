"""Phones' names: how labels match a model's, and which formats can hold them."""

import functools
import json

import pytest

import corpora
import reference
from audio import BOOK, samples_of, saved, wav
from programs import DEFAULT_MODEL, matrix, refusal, run

METADATA, TENSORS = reference.read_model(DEFAULT_MODEL)
NAMES = json.loads(METADATA["phones"])
SENTENCE = next(BOOK.glob("*0880.wav"))


@functools.cache
def heard():
    lines = run("phones", SENTENCE, "--format", "phn").stdout.decode().splitlines()
    return [(int(start), int(end), name) for start, end, name in map(str.split, lines)]


def spoken():
    return list(dict.fromkeys(name for _, _, name in heard() if name != "sil"))


def renamed_model(names):
    phones = json.dumps([names.get(name, name) for name in NAMES])
    metadata = {key: value for key, value in METADATA.items() if key != "id"}
    return reference.write_model("m", metadata | {"phones": phones}, TENSORS)


def head_score(spell, model="english-2"):
    """Against the model's own phones, as `spell` writes each from its index and name."""
    for copy in range(3):
        saved(f"c/{copy}.wav", SENTENCE.read_bytes())
        rows = [(a, b, spell(i, name)) for i, (a, b, name) in enumerate(heard())]
        rows[0] = (copy, *rows[0][1:])
        saved(f"c/{copy}.lab", corpora.phn((a * 625, b * 625, name) for a, b, name in rows))
    result = run("eval", "c", "--model", model, *"--rows model --cost 1 --folds 2 --json".split())
    head = json.loads(result.stdout)["rows"][0]["head"]
    assert (head is None) == ("no phone error rate" in result.stderr)
    return head and round(head["phone_error_rate"] * head["phones"] / 3)


def stressed(i, name):
    return "sp" if name == "sil" else name.upper() + (str(i % 3) if name[0] in "aeiou" else "")


def positioned(i, name):
    return "SIL" if name == "sil" else f"{stressed(i, name)}_{'BIES'[i % 4]}"


@pytest.mark.parametrize("spell", [stressed, positioned])
def test_eval_matches_an_aligners_labels(spell):
    assert head_score(spell) == 0


def test_tones_are_not_taken_for_stress():
    assert head_score(lambda i, name: name + (str(i % 4 + 1) if name[0] in "aeiou" else "")) is None


def test_case_counts_where_the_labels_or_the_model_have_both():
    count = sum(name == "z" for _, _, name in heard())
    assert count > 0
    assert head_score(lambda _, name: "S" if name == "z" else name, renamed_model({"z": "S"})) == 0
    assert head_score(lambda _, name: "s" if name == "z" else name, "m") == count
    assert head_score(lambda _, name: "Z" if name == "z" else name) == count


HARD = ["=1+1", "a,b", '"a', '"b"', '""', 'c"', "r\\\\", "\\303", "#", ";", "2", "s2", "é", "a[2]"]


@pytest.mark.parametrize("extension", ["phn", "TextGrid", "ctm", "jsonl", "tsv", "lab"])
def test_every_format_reads_back_hard_names(extension):
    names = dict(zip(spoken(), HARD))
    assert len(names) == len(HARD)
    run("phones", SENTENCE, "--model", renamed_model(names), "-o", f"a.{extension}")
    found = matrix("extract", SENTENCE, "--labels", f"a.{extension}", "--frame-labels").tolist()
    expected = [names.get(name, name) for _, _, name in heard()]
    assert list(dict.fromkeys(found)) == list(dict.fromkeys(expected))


@pytest.mark.parametrize(
    "name, extension",
    [("a-b+c", "phn"), ("a-b+c", "tsv"), (" a", "tsv"), ("a ", "TextGrid"), ("a b", "ctm")],
)
def test_a_format_refuses_a_name_that_it_cannot_hold(name, extension):
    model = renamed_model({spoken()[0]: name})
    said = refusal("phones", SENTENCE, "--model", model, "-o", f"a.{extension}")
    assert "cannot hold" in said and f"'{name}'" in said


def test_ctm_keys_find_their_recordings():
    lengths = {"x/a": 6000, "x_a": 8000, "x-a": 10000, "{é.1}": 12000}
    for key, length in lengths.items():
        saved(f"c/{key}.wav", wav(samples_of(SENTENCE)[:length]))
    saved("c/#1.wav", wav(samples_of(SENTENCE)[:6000]))
    assert "CTM cannot hold" in run("phones", "c", "-o", "all.ctm", status=1).stderr
    run("phones", "c", "-o", "all.jsonl")
    common = ["extract", "c", "--frame-labels", "-o", "ark,t:-", "--labels"]
    from_ctm = run(*common, "all.ctm", status=1).stdout.decode().splitlines()
    assert {line.split()[0] for line in from_ctm} == set(lengths)
    assert from_ctm == run(*common, "all.jsonl").stdout.decode().splitlines()[1:]
