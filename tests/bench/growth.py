"""Time and memory at one size and at ten times it, where they could outgrow the input."""

import json
import subprocess
from pathlib import Path

import numpy as np

from timing import CORES, FESTVOX, main, measured, table
from audio import samples_of, saved, wav
from programs import SPARSEFEAT


def recording(minutes):
    """Speech, with a label every 80 ms and a Kaldi segment every 4 s."""
    speech = np.concatenate([samples_of(p) for p in sorted(FESTVOX.glob("wav/*.wav"))[:20]])
    saved("r.wav", wav(np.resize(speech, 16000 * 60 * minutes)))
    ends = range(1280, 16000 * 60 * minutes, 1280)
    saved("r.phn", "".join(f"{end - 1280} {end} p{end % 7}\n" for end in ends))
    saved("data/wav.scp", "r r.wav\n")
    starts = range(0, 60 * minutes, 4)
    saved("data/segments", "".join(f"u{t:06} r {t} {t + 4}\n" for t in starts))


def segments_with_labels(scale):
    recording(6 * scale)
    return "eval data --rows mfcc --cost 1 --folds 2 --max-segments 500"


def segments_of_an_mp3(scale):
    recording(6 * scale)
    subprocess.run("lame --quiet -f r.wav r.mp3".split(), check=True)
    saved("data/wav.scp", "r r.mp3\n")
    return "extract data --stage mfcc -o ark:/dev/null"


def one_long_segment(scale):
    recording(6 * scale)
    saved("one.lab", f"0.0 {360 * scale} speech\n")
    return "extract r.wav --labels one.lab -o /dev/null"


def folders_that_link_to_each_other(scale):
    for i in range(9 * scale):
        saved(f"c{scale}/{i}/a.wav", wav(np.zeros(16000, "<i2")))
        for j in range(9):
            Path(f"c{scale}/{i}/{j}").symlink_to(f"../{(i + j) % (9 * scale)}")
    return f"extract c{scale} -o ark:/dev/null"


def a_wide_matrix(scale):
    np.save("wide.npy", np.random.default_rng(0).normal(size=(20, 1638 * scale)))
    return "train wide.npy --iterations 5 -o model" + " 2>&1 | grep limit" * (scale > 1)


def a_large_report(scale):
    saved("report.json", json.dumps({"rows": [[]] * 375000 * scale}))
    return "plot confusion report.json -o a.png 2>&1 | grep 'not a report\\|limit'"


def growth():
    rows = [["Case", "Seconds", "At 10x", "MiB", "At 10x"]]
    for case in [
        segments_with_labels,
        segments_of_an_mp3,
        one_long_segment,
        folders_that_link_to_each_other,
        a_wide_matrix,
        a_large_report,
    ]:
        one, ten = (
            measured(f"set +o pipefail; {SPARSEFEAT} {case(n)}", CORES[:1]) for n in (1, 10)
        )
        times, sizes = [f"{c.cpu_seconds:.2f}" for c in (one, ten)], [
            f"{c.mebibytes:.0f}" for c in (one, ten)
        ]
        rows.append([case.__name__.replace("_", " "), *times, *sizes])
    table(*rows)


if __name__ == "__main__":
    main([growth])
