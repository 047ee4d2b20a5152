"""Many live streams on one worker of the daemon."""

import os
import sys
from pathlib import Path

import numpy as np

from timing import CORES, THINNING, main, measured, spread, table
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


def load(daemon, stage, streams, chunk_ms):
    save_expected(stage, chunk_ms)
    command = f"{BUILD}/tests/bench/load {daemon.socket} {streams} {chunk_ms} {RAW} stage={stage}"
    before = daemon_seconds(daemon)
    kept_up, wrong, p50, p99 = map(float, measured(command, CORES[1:2]).output.split())
    assert wrong == 0, "the daemon gave other results than the library"
    busy = daemon_seconds(daemon) - before
    return p99, int(kept_up), f"{p50:.2f}", f"{busy / SECONDS:.0%}"


def live():
    """The loads take turns, for three rounds. A row is the run with the median p99, but gives the
    fewest streams that kept up in any."""
    loads = [("features", 1, 10)]
    crowds = {"features": (600, 1200), "phones,onsets": (600, 1800)}
    loads += [(stage, n // THINNING, 20) for stage in crowds for n in crowds[stage]]
    with pinned_daemon("--max-connections", 10000) as daemon:
        rounds = [[load(daemon, *each) for each in loads] for _ in range(3)]
    rows = [["Stage", "Streams", "Chunk, ms", "Kept up", "p99, ms (range)", "p50, ms"]]
    rows[0] += ["Daemon CPU"]
    for each, runs in zip(loads, zip(*rounds)):
        best, median, worst = sorted(runs)
        p99 = f"{median[0]:.2f} ({best[0]:.2f}-{worst[0]:.2f})"
        rows.append([*each, min(run[1] for run in runs), p99, *median[2:]])
    table(*rows)


def sharing():
    """In the library, with no daemon, so that nothing else differs."""
    saved("audio.s16le", samples_of(next(BOOK.glob("*0870.wav")))[:32000].tobytes())
    said = measured(f"{BUILD}/tests/bench/sharing audio.s16le", CORES[:1]).output
    alone, shared = np.loadtxt(said.splitlines()).T
    ratios = alone / shared
    table(
        ["A chunk alone, us", "In a shared pass, us", "Speed-up", "Range"],
        [*(f"{np.median(x):.2f}" for x in (alone, shared, ratios)), spread(ratios)],
    )


if __name__ == "__main__":
    main([live, sharing])
