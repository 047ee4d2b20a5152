"""Forced alignment beside Debian's PocketSphinx. It needs SPARSEFEAT_TEST_DATA, with timit-sample/
and the scorer boundary_errors.py."""

import os
import re
import sys
from collections import defaultdict
from difflib import SequenceMatcher
from pathlib import Path

import numpy as np

from timing import CORES, main, measured, table
from audio import decoded, saved, wav
from programs import ROOT, SPARSEFEAT

MODELS = Path("/usr/share/pocketsphinx/model/en-us")
SPHINX = (
    f"pocketsphinx_batch -hmm {MODELS}/en-us -adcin yes -adchdr 44 -cepdir audio -cepext .wav "
    "-ctl keys -fsgctl keys -fsgext .fsg -remove_silence no -bestpath no -logfn /dev/null "
    "-beam 1e-100 -pbeam 1e-100 -wbeam 1e-80 -lpbeam 1e-80 -lponlybeam 1e-80"
)
ERRORS = ["Mean error, ms", "Within 10 ms, %", "20", "50"]


def data():
    if not os.environ.get("SPARSEFEAT_TEST_DATA"):
        sys.exit("skipped: SPARSEFEAT_TEST_DATA is not set")
    return ROOT / os.environ["SPARSEFEAT_TEST_DATA"]


def sample():
    """The samples and the sentence of each key."""
    folder = data() / "timit-sample"
    return {
        str(path.relative_to(folder).with_suffix("")): (
            decoded(path).astype("<i2"),
            path.with_suffix(".txt").read_text().split(maxsplit=2)[2].strip(),
        )
        for path in sorted(folder.rglob("*.wav"))
    }


def save_corpus(recordings):
    for key, (samples, text) in recordings.items():
        saved(f"audio/{key}.wav", wav(samples))
        saved(f"audio/{key}.txt", text)


def save_phn(path, rows):
    saved(path, "".join(f"{start} {end} {name}\n" for start, end, name in rows))


def read_phn(path):
    rows = map(str.split, Path(path).read_text().splitlines())
    return [(int(start), int(end), name) for start, end, name in rows]


def phone_errors(guesses):
    scorer = f"{sys.executable} {data()}/boundary_errors.py {data()}/timit-sample"
    return re.findall(r"\d+\.\d|inf", measured(f"{scorer} {guesses}").output)


def word_errors(guesses):
    """The same figures for the starts of the words that are spelled alike."""
    errors, folder = [], data() / "timit-sample"
    for path in sorted(folder.rglob("s[ix]*.wrd")):
        both = read_phn(path), read_phn(guesses / path.relative_to(folder).with_suffix(".phn"))
        names = ([name.lower().split("(")[0] for _, _, name in rows] for rows in both)
        for i, j, size in SequenceMatcher(None, *names).get_matching_blocks():
            errors += [abs(both[0][i + k][0] - both[1][j + k][0]) / 16 for k in range(size)]
    shares = [100 * np.mean(np.less_equal(errors, ms)) for ms in (10, 20, 50)]
    return [f"{figure:.1f}" for figure in [np.mean(errors), *shares]]


def save_grammar(path, words):
    """A chain of the words' parts, which may be silent only between words."""
    parts, pauses = [part for word in words for part in word], np.cumsum([0, *map(len, words)])
    lines = ["FSG_BEGIN chain", f"NUM_STATES {len(parts) + 1}", "START_STATE 0"]
    lines += [f"FINAL_STATE {len(parts)}"]
    lines += [f"TRANSITION {i} {i + 1} 1.0 {part}" for i, part in enumerate(parts)]
    lines += [f"TRANSITION {i} {i} 0.1 <sil>" for i in pauses]
    saved(path, "\n".join([*lines, "FSG_END\n"]))


def save_sphinx_times(tier):
    """Its boundaries are placed half-way between the centres of two frames, as ours are."""
    for line in Path(f"{tier}.seg").read_text().splitlines():
        key, *fields = line.split()
        starts = [160 * int(frame) + 120 for frame in fields[8::4]]
        names = ["sil" if name[0] in "<[" else name for name in fields[11::4]]
        save_phn(f"sphinx-{tier}/{key}.phn", zip(starts, starts[1:], names))


def sphinx_command(tier):
    return f"{SPHINX} -fsgusefiller no -fsgdir {tier} -dict {tier}.dict -hypseg {tier}.seg"


def peer():
    """PocketSphinx's program gives only the times of words. So a second pass, which is not timed,
    takes each phone of the pronunciations that it chose for a word."""
    recordings = sample()
    save_corpus(recordings)
    saved("keys", "\n".join(recordings) + "\n")
    lines = (MODELS / "cmudict-en-us.dict").read_text().splitlines()
    entries = {word: phones for word, *phones in map(str.split, lines)}
    for key, (_, text) in recordings.items():
        words = re.findall(r"[a-z]+(?:'[a-z]+)?", text.lower())
        entries |= {word: ["+SPN+"] for word in words if word not in entries}
        save_grammar(f"words/{key}.fsg", [[word] for word in words])
    saved("words.dict", "".join(f"{word} {' '.join(said)}\n" for word, said in entries.items()))

    commands = f"{SPARSEFEAT} align audio -o ours-phones", sphinx_command("words")
    runs = np.array([[measured(c, CORES[:1]).cpu_seconds for c in commands] for _ in range(3)])
    measured(f"{SPARSEFEAT} align audio --tier words -o ours-words")
    save_sphinx_times("words")
    phones = {phone: phone.strip("+") for said in entries.values() for phone in said}
    saved("phones.dict", "".join(f"{name} {phone}\n" for phone, name in phones.items()))
    for key in recordings:
        words = [word for _, _, word in read_phn(f"sphinx-words/{key}.phn") if word != "sil"]
        save_grammar(f"phones/{key}.fsg", [[phones[p] for p in entries[word]] for word in words])
    measured(sphinx_command("phones"))
    save_sphinx_times("phones")

    rows, aligners = [["Starts of", "Aligner", *ERRORS]], ["sparsefeat", "PocketSphinx"]
    for tier, errors in [("phones", phone_errors), ("words", word_errors)]:
        for name, folder in zip(aligners, ["ours", "sphinx"]):
            rows.append([tier, name, *errors(Path(f"{folder}-{tier}"))])
    table(*rows)
    seconds = sum(len(samples) for samples, _ in recordings.values()) / 16000
    ours, theirs = seconds / np.median(runs, axis=0)
    low, median, high = np.sort(runs[:, 1] / runs[:, 0])
    print(f"\nsparsefeat runs at {ours:.0f} times real time, and PocketSphinx at {theirs:.0f}.")
    print(f"The speed-up is {median:.0f}x ({low:.0f}-{high:.0f}).")


def long():
    """The sample in one file, once and many times over. Its last copy is scored."""
    recordings = sample()
    once = np.concatenate([samples for samples, _ in recordings.values()])
    rows = [["One file of", *ERRORS, "CPU seconds", "MiB"]]
    for copies in (1, 10, 100):
        saved("long.wav", wav(np.tile(once, copies)))
        saved("long.txt", "".join(f"{text}\n" for _, text in recordings.values()) * copies)
        cost = measured(f"{SPARSEFEAT} align long.wav -o long.phn", CORES[:1])
        start = (copies - 1) * len(once)
        phones = [row for row in read_phn("long.phn") if row[0] >= start]
        for key, (samples, _) in recordings.items():
            own = [row for row in phones if start <= row[0] < start + len(samples)]
            save_phn(f"cut/{key}.phn", [(a - start, b - start, name) for a, b, name in own])
            start += len(samples)
        costs = f"{cost.cpu_seconds:.2f}", f"{cost.mebibytes:.0f}"
        rows.append([f"{start / 16000 / 60:.0f} minutes", *phone_errors("cut"), *costs])
    table(*rows)


def shuffled():
    """Ten runs. In each, another tenth of the recordings have other sentences."""
    recordings, random, reported = sample(), np.random.default_rng(0), defaultdict(list)
    sentences = {text for _, text in recordings.values()}
    save_corpus(recordings)
    for wrong in np.array_split(random.permutation(list(recordings)), 10):
        for key, (_, text) in recordings.items():
            other = random.choice(sorted(sentences - {text}))
            saved(f"audio/{key}.txt", other if key in wrong else text)
        said = measured(f"{SPARSEFEAT} align audio 2>&1 >/dev/null; (($? == 1))").output
        for key in recordings:
            reported["wrong" if key in wrong else "right"].append(f"{key}.wav:" in said)
    rows = [[kind, len(each), f"{100 * np.mean(each):.1f}"] for kind, each in reported.items()]
    table(["Transcripts", "Count", "Reported, %"], *rows)


if __name__ == "__main__":
    main([peer, long, shuffled])
