"""Many live streams on one worker of the daemon."""

import json
import os
import sys
from pathlib import Path

import numpy as np

from timing import CORES, main, measured, table
from audio import BOOK, samples_of, saved
from programs import BUILD, ROOT, SPARSEFEAT, SPARSEFEATD, Daemon
from wire import RAW

os.environ["SPARSEFEAT_LIBRARY"] = str(BUILD / "model/libsparsefeat.so.0")
sys.path.append(str(ROOT / "proto/python"))
from sparsefeat import _model as binding  # noqa: E402

SECONDS = 4


def daemon_seconds(daemon):
    tasks = Path(f"/proc/{daemon.process.pid}/task").iterdir()
    return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9


def pinned_daemon(*arguments):
    return Daemon("--workers", 1, *arguments, command=["taskset", "-c", str(CORES[0]), SPARSEFEATD])


def heard_live(model, samples, chunk):
    """The onsets and the final phones, and for each of them the number of the chunk that told it.
    The end of the audio counts as one more chunk."""
    settings = binding.c_strings([RAW.encode(), b"stage=onsets,phones"])
    handle = binding.opened(binding.library().sfe_extractor_open, model._engine, settings)
    extractor, totals = binding.Extractor(handle), []

    def chunks():
        for start in range(0, len(samples), chunk):
            yield samples[start : start + chunk].tobytes()
            totals.append([len(extractor.onsets), len(extractor.phones)])

    extractor.take(chunks())
    extractor.pull()
    binding.library().sfe_extractor_close(handle)
    return [
        (told, np.searchsorted(counts, np.arange(len(told)), "right"))
        for told, counts in zip([extractor.onsets, extractor.phones], np.transpose(totals))
    ]


def save_expected(stage, chunk_ms):
    samples = samples_of(next(BOOK.glob("*0870.wav")))[: 16000 * SECONDS]
    saved("audio.s16le", samples.tobytes())
    saved("rows.f32", b"")
    if stage == "features":
        measured(f"{SPARSEFEAT} extract audio.s16le --raw s16le:16000:1 -o rows.f32")
    model = binding.Model()
    for kind, (told, chunks) in zip(
        ["onsets", "phones"], heard_live(model, samples, 16 * chunk_ms)
    ):
        rows = [(c, p.start, model.phone_names.index(p.name)) for c, p in zip(chunks, told)]
        saved(f"{kind}.f64", np.array(rows if kind in stage else [], float).tobytes())


def daemon_counts(daemon):
    """Its CPU seconds, and its ticks in itself and in Linux."""
    ticks = Path(f"/proc/{daemon.process.pid}/stat").read_text().split()[13:15]
    return np.array([daemon_seconds(daemon), *map(int, ticks)])


def load(daemon, stage, streams, chunk_ms):
    save_expected(stage, chunk_ms)
    command = f"{BUILD}/tests/bench/load {daemon.socket} {streams} {chunk_ms} {RAW} stage={stage}"
    before = daemon_counts(daemon)
    result = json.loads(measured(command, CORES[1:2]).output)
    assert result["wrong"] == 0, "the daemon gave other results than the library"
    busy, own, linux = daemon_counts(daemon) - before
    shares = f"{busy / SECONDS:.0%}", f"{linux / max(own + linux, 1):.0%}"
    return result["p99_ms"], result["whole"], f"{result['p50_ms']:.2f}", *shares


def live():
    """The loads take turns, for three rounds. A row is the run with the median p99, but gives the
    fewest streams that kept up in any."""
    loads = [("features", 1, 10), ("features", 600, 20), ("features", 1200, 20)]
    loads += [("phones,onsets", 600, 20), ("phones,onsets", 1200, 20)]
    with pinned_daemon("--max-connections", 10000) as daemon:
        rounds = [[load(daemon, *each) for each in loads] for _ in range(3)]
    rows = [["Stage", "Streams", "Chunk, ms", "Kept up", "p99, ms (range)", "p50, ms"]]
    rows[0] += ["Daemon CPU", "Linux's share of that"]
    for each, runs in zip(loads, zip(*rounds)):
        best, median, worst = sorted(runs)
        p99 = f"{median[0]:.2f} ({best[0]:.2f}-{worst[0]:.2f})"
        rows.append([*each, min(run[1] for run in runs), p99, *median[2:]])
    table(*rows)


if __name__ == "__main__":
    main([live])
