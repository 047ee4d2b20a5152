"""sparsefeat beside its peers, in one run. docs/performance.md explains the figures."""

import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from timing import CORES, FESTVOX, main, measured, table
import reference
from audio import samples_of, saved, wav
from programs import BUILD, BUNDLED, SPARSEFEAT, SPARSEFEATD, Daemon
from wire import AUDIO, FRAMES, RAW, Connection, message, start

PEER = f"{sys.executable} {Path(__file__).resolve().with_name('numpy_peer.py')}"
RECORDINGS = sorted((FESTVOX / "wav").glob("*.wav"))
KALDI_MFCC = "compute-mfcc-feats --dither=0 scp:wav.scp"
KALDI = (
    f"{KALDI_MFCC} ark:- | add-deltas ark:- ark:- | "
    "splice-feats --left-context=5 --right-context=5 ark:- ark:- | transform-feats matrix ark:-"
)


def set_up():
    """Writes the peers' inputs, and returns all the samples end to end."""
    if os.environ.get("SPARSEFEAT_KALDI"):
        os.environ["PATH"] += ":" + os.environ["SPARSEFEAT_KALDI"]
    saved("wav.scp", "".join(f"{path.stem} {path}\n" for path in RECORDINGS))
    saved("names", "".join(f"{path.stem}\n" for path in RECORDINGS))
    weights = reference.read_model(BUNDLED)[1]["layer0.weights"]
    saved("matrix", "[\n" + "\n".join(" ".join(map(str, row)) for row in weights) + " ]\n")
    return np.concatenate([samples_of(path) for path in RECORDINGS])


def best(command, cores=CORES[:1], rounds=5):
    """The least seconds, or NaN for a peer that is not installed."""
    if not shutil.which(command.split()[0]):
        print(f"skipped: {command.split()[0]} is not installed")
        return float("nan")
    times = []
    for _ in range(rounds):
        subprocess.run("rm -rf out; sync", shell=True, check=True)
        times.append(measured(command, cores).seconds)
    return min(times)


def daemon_seconds(daemon):
    tasks = Path(f"/proc/{daemon.process.pid}/task").iterdir()
    return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9


def pinned_daemon(*arguments):
    return Daemon("--workers", 1, *arguments, command=["taskset", "-c", str(CORES[0]), SPARSEFEATD])


def batch():
    samples = set_up()
    frames = sum((len(samples_of(path)) - 240) // 160 for path in RECORDINGS)
    extract = f"{SPARSEFEAT} extract scp:wav.scp"
    rows = [["Work", "sparsefeat, us a frame", "Peer", "Peer, us a frame", "Ratio"]]

    def compare(work, ours, peer, theirs):
        rows.append(
            [
                work,
                f"{1e6 * ours / frames:.2f}",
                peer,
                f"{1e6 * theirs / frames:.2f}",
                f"{theirs / ours:.1f}x",
            ]
        )

    kaldi, ours = {}, {}
    for output, name in [("/dev/null", "discarded"), ("out", "to a file")]:
        kaldi[name], ours[name] = best(f"{KALDI} ark:{output}", rounds=2), best(
            f"{extract} -o ark:{output}"
        )
        compare(f"features, {name}", ours[name], "Kaldi pipeline", kaldi[name])
        two = best(f"{extract} --jobs 2 -o ark:{output}", CORES[:2])
        compare(f"features, {name}, `--jobs 2`", two, "one job", ours[name])
    compare(
        "features, .npy tree, `--jobs 2`",
        best(f"{extract} --jobs 2 -o out", CORES[:2]),
        "one job",
        best(f"{extract} -o out"),
    )
    compare(
        "features, to a file",
        ours["to a file"],
        "numpy",
        best(f"{PEER} extract {FESTVOX}/wav {BUNDLED} out", rounds=1),
    )
    measured(f"{SPARSEFEAT} extract {RECORDINGS[0]} -o first.npy")
    first = np.load("first.npy").ravel()
    assert np.abs(np.fromfile("out", "f4", len(first)) - first).max() < 1e-3, "the peer differs"

    mfcc = best(f"{extract} --stage mfcc -o ark:out")
    compare("MFCC, to a file", mfcc, "compute-mfcc-feats", best(f"{KALDI_MFCC} ark:out", rounds=2))
    sphinx = f"sphinx_fe -c names -di {FESTVOX}/wav -ei wav -do out -eo mfc -mswav yes"
    sphinx += " -remove_noise no -remove_silence no"
    compare(
        "MFCC, to files",
        best(f"{extract} --stage mfcc -o out"),
        "sphinx_fe",
        best(sphinx, rounds=1),
    )

    saved("all.wav", wav(samples))
    saved("silence.wav", wav(0 * samples))
    with pinned_daemon() as daemon:
        costs = []
        for _ in range(3):
            before = daemon_seconds(daemon)
            measured(
                f"{SPARSEFEAT} stream all.wav --socket {daemon.socket} -o /dev/null --format raw",
                CORES[1:2],
            )
            costs.append(daemon_seconds(daemon) - before)
    compare(
        "one bulk stream, daemon CPU time",
        min(costs),
        "Kaldi pipeline, discarded",
        kaldi["discarded"],
    )
    one_file = f"{SPARSEFEAT} extract {{}} --format raw -o /dev/null"
    compare(
        "digital silence",
        best(one_file.format("silence.wav")),
        "speech",
        best(one_file.format("all.wav")),
    )
    table(*rows)

    saved("ten.scp", "".join(f"{path.stem}-{i} {path}\n" for i in range(10) for path in RECORDINGS))
    once, ten = (
        measured(f"{SPARSEFEAT} extract scp:{name}.scp -o ark:/dev/null", CORES[:1])
        for name in ["wav", "ten"]
    )
    print(f"\nTo a file, {len(samples) / 16000 / ours['to a file']:.0f} times real time.")
    print(f"Ten times the input takes {ten.seconds / once.seconds:.1f} times as long, ", end="")
    print(f"and {ten.mebibytes:.0f} MiB against {once.mebibytes:.0f}.")


def load(daemon, streams, chunk_ms, seconds):
    samples = np.concatenate([samples_of(path) for path in RECORDINGS[:9]])[: 16000 * seconds]
    saved("audio", samples.tobytes())
    measured(f"{SPARSEFEAT} extract audio --raw s16le:16000:1 -o features.f32")
    command = f"{BUILD}/tests/bench/load {daemon.socket} {streams} {chunk_ms} {seconds}"
    before = daemon_seconds(daemon)
    result = json.loads(measured(f"{command} audio features.f32", CORES[1:2]).output)
    assert result["wrong"] == 0, "the daemon gave other bytes than extract"
    busy = (daemon_seconds(daemon) - before) / seconds
    held = result["whole"] == streams and result["p99_ms"] < 10
    return held, [
        streams,
        chunk_ms,
        result["whole"],
        f"{result['p50_ms']:.3f}",
        f"{result['p99_ms']:.3f}",
        f"{busy:.0%}",
    ]


def live():
    rows = [["Streams", "Chunk, ms", "Kept up", "p50, ms", "p99, ms", "Daemon CPU"]]
    most = 0
    with pinned_daemon("--max-connections", 10000) as daemon:
        rows.append(load(daemon, 1, 10, 20)[1])
        for streams in range(500, 10000, 250):
            held, row = load(daemon, streams, 20, 10)
            rows.append(row)
            if not held:
                break
            most = streams
    table(*rows)
    print(f"\nMost streams held on one worker: {most}.")


def first_frame_from_daemon():
    began = time.perf_counter()
    with subprocess.Popen([SPARSEFEATD, "--socket", "socket"], stderr=subprocess.PIPE) as daemon:
        while b"serving" not in daemon.stderr.readline():
            assert daemon.poll() is None
        with Connection("socket") as client:
            client.sendall(start(RAW) + message(AUDIO, bytes(3680)))
            while client.receive()[0] != FRAMES:
                pass
            seconds = time.perf_counter() - began
        daemon.terminate()
    return seconds


def first_frame_from(*arguments):
    began = time.perf_counter()
    with subprocess.Popen(
        [SPARSEFEAT, *arguments, "-o", "-", "--format", "raw"], stdout=subprocess.PIPE
    ) as process:
        assert len(process.stdout.read(2048)) == 2048
        seconds = time.perf_counter() - began
        process.stdout.read()
    return seconds


def startup():
    with Daemon() as daemon:
        ways = {
            "`sparsefeatd`, with a client waiting": first_frame_from_daemon,
            "`sparsefeat extract`": lambda: first_frame_from("extract", RECORDINGS[0]),
            "`sparsefeat stream`, to a running daemon": lambda: first_frame_from(
                "stream", RECORDINGS[0], "--socket", daemon.socket
            ),
        }
        table(
            ["Program", "Start to first frame, ms"],
            *(
                [name, f"{1e3 * statistics.median(way() for _ in range(21)):.1f}"]
                for name, way in ways.items()
            ),
        )


def objective():
    saved("all.wav", wav(set_up()[:17_000_000]))
    measured(f"{SPARSEFEAT} extract all.wav --stage mfcc -o statics.f32")
    ours = json.loads(measured(f"{BUILD}/tests/bench/probe statics.f32 100000 2").output)
    theirs = float(
        measured(f"{PEER} objective statics.f32 100000", env={"OPENBLAS_NUM_THREADS": "2"}).output
    )
    product = 2 * 247 * 256 / ours["peak_flops"]
    table(
        ["sparsefeat, s", "numpy, s", "Ratio", "Floor, s"],
        [
            f"{ours['objective_s']:.3f}",
            f"{theirs:.3f}",
            f"{theirs / ours['objective_s']:.1f}x",
            f"{100000 * product:.3f}",
        ],
    )
    print(
        f"\nOne core peaks at {ours['peak_flops'] / 1e9:.0f} GFLOP/s, so a frame's floor is "
        f"{1e6 * product:.2f} us for the product and {1e6 * ours['fft_s']:.2f} us for the FFT."
    )


def stages():
    if not shutil.which("perf"):
        print("skipped: perf is not installed")
        return
    set_up()
    kinds = {
        "matrix product": r"multiply",
        "FFT": r"libfftw",
        "rest of the MFCC": r"run_frames|sfe_mfcc",
        "normalise and split": r"normalise|shape",
        "decoding": r"libsndfile|mix_down|sfe_decoder",
        "reading and writing, in Linux": r"\[k\]",
        "the rest": r"",
    }
    shares = dict.fromkeys(kinds, 0.0)
    measured(
        f"perf record -e cpu-clock -o profile {SPARSEFEAT} extract scp:wav.scp -o ark:out",
        CORES[:1],
    )
    for line in measured("perf report -i profile --stdio -q --sort dso,symbol").output.splitlines():
        if "%" in line:
            shares[next(kind for kind in kinds if re.search(kinds[kind], line))] += float(
                line.split("%")[0]
            )
    table(
        ["Stage", "Share of `extract` to a file"],
        *([kind, f"{share:.0f}%"] for kind, share in shares.items()),
    )


if __name__ == "__main__":
    main([batch, live, startup, objective, stages])
