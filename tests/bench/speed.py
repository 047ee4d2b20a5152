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
from programs import BUILD, BUNDLED, ROOT, SPARSEFEAT, SPARSEFEATD, Daemon
from wire import AUDIO, FRAMES, RAW, Connection, message, start

PEER = f"{sys.executable} {Path(__file__).resolve().with_name('numpy_peer.py')}"
RECORDINGS = sorted((FESTVOX / "wav").glob("*.wav"))
KALDI_MFCC = "compute-mfcc-feats --dither=0 scp:wav.scp"
KALDI_FBANK = "compute-fbank-feats --dither=0 --num-mel-bins=80 scp:wav.scp"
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


def interleaved(commands, rounds=5):
    """Each command's seconds in every round. One that is not installed is left out."""
    times = {}
    for name, command in commands.items():
        if shutil.which(command.split()[0]):
            times[name] = []
        else:
            print(f"skipped: {command.split()[0]} is not installed")
    for _ in range(rounds):
        for name in times:
            subprocess.run("rm -rf out; sync", shell=True, check=True)
            cores = CORES[:2] if "--jobs 2" in commands[name] else CORES[:1]
            times[name].append(measured(commands[name], cores).seconds)
    return {name: np.array(seconds) for name, seconds in times.items()}


def daemon_seconds(daemon):
    tasks = Path(f"/proc/{daemon.process.pid}/task").iterdir()
    return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9


def pinned_daemon(*arguments):
    return Daemon("--workers", 1, *arguments, command=["taskset", "-c", str(CORES[0]), SPARSEFEATD])


def bulk():
    """The daemon's CPU time for one long stream, beside the pipeline's."""
    samples, ours, theirs = set_up(), [], []
    saved("all.wav", wav(samples))
    if not shutil.which(KALDI.split()[0]):
        print("skipped: Kaldi is not installed")
        return
    with pinned_daemon() as daemon:
        command = f"{SPARSEFEAT} stream all.wav --socket {daemon.socket} -o /dev/null --format raw"
        for _ in range(3):
            before = daemon_seconds(daemon)
            measured(command, CORES[1:2])
            ours.append(daemon_seconds(daemon) - before)
            theirs.append(measured(f"{KALDI} ark:/dev/null", CORES[:1]).cpu_seconds)
    times = {"one bulk stream, CPU time": np.array(ours), "Kaldi, discarded": np.array(theirs)}
    compare(times, len(samples) // 160, [tuple(times)])


def compare(times, frames, pairs):
    """Medians, and the range of the ratio over the rounds."""
    rows = [["Work", "us a frame", "Peer", "Its us a frame", "Speed-up", "Range"]]
    for work, peer in pairs:
        if peer not in times:
            continue
        ours, theirs = (f"{1e6 * np.median(times[name]) / frames:.2f}" for name in (work, peer))
        ratios = times[peer] / times[work]
        spread = f"{ratios.min():.2f}-{ratios.max():.2f}"
        rows.append([work, ours, peer, theirs, f"{np.median(ratios):.2f}x", spread])
    table(*rows)


def batch():
    samples = set_up()
    frames = sum((len(samples_of(path)) - 240) // 160 for path in RECORDINGS)
    saved("all.wav", wav(samples))
    saved("silence.wav", wav(0 * samples))
    extract, whole = f"{SPARSEFEAT} extract scp:wav.scp", "--format raw -o /dev/null"
    avx2 = f"env SPARSEFEAT_KERNEL=avx2 {extract}"
    times = interleaved(
        {
            "speech-1, discarded": f"{extract} -o ark:/dev/null",
            "Kaldi, discarded": f"{KALDI} ark:/dev/null",
            "english-1, discarded": f"{extract} --model english-1 -o ark:/dev/null",
            "speech-1, discarded, `avx2`": f"{avx2} -o ark:/dev/null",
            "english-1, discarded, `avx2`": f"{avx2} --model english-1 -o ark:/dev/null",
            "speech-1": f"{extract} -o ark:out",
            "Kaldi": f"{KALDI} ark:out",
            "english-1": f"{extract} --model english-1 -o ark:out",
            "speech-1, `--jobs 2`": f"{extract} --jobs 2 -o ark:out",
            "80 log mel bands": f"{extract} --stage fbank --bands 80 -o ark:out",
            "compute-fbank-feats": f"{KALDI_FBANK} ark:out",
            "80 log mel bands, discarded": f"{extract} --stage fbank --bands 80 -o ark:/dev/null",
            "compute-fbank-feats, discarded": f"{KALDI_FBANK} ark:/dev/null",
            "MFCC": f"{extract} --stage mfcc -o ark:out",
            "compute-mfcc-feats": f"{KALDI_MFCC} ark:out",
            "digital silence": f"{SPARSEFEAT} extract silence.wav {whole}",
            "speech": f"{SPARSEFEAT} extract all.wav {whole}",
        }
    )
    pairs = [
        ("speech-1, discarded", "Kaldi, discarded"),
        ("english-1, discarded", "Kaldi, discarded"),
        ("speech-1, discarded, `avx2`", "Kaldi, discarded"),
        ("english-1, discarded, `avx2`", "Kaldi, discarded"),
        ("speech-1", "Kaldi"),
        ("english-1", "Kaldi"),
        ("speech-1, `--jobs 2`", "speech-1"),
        ("80 log mel bands, discarded", "compute-fbank-feats, discarded"),
        ("80 log mel bands", "compute-fbank-feats"),
        ("MFCC", "compute-mfcc-feats"),
        ("digital silence", "speech"),
    ]
    compare(times, frames, pairs)

    saved("ten.scp", "".join(f"{path.stem}-{i} {path}\n" for i in range(10) for path in RECORDINGS))
    once, ten = (
        measured(f"{SPARSEFEAT} extract scp:{name}.scp -o ark:/dev/null", CORES[:1])
        for name in ["wav", "ten"]
    )
    print(
        f"\nTo a file, {len(samples) / 16000 / np.median(times['speech-1']):.0f} times real time."
    )
    print(f"Ten times the input takes {ten.seconds / once.seconds:.1f} times as long, ", end="")
    print(f"and {ten.mebibytes:.0f} MiB against {once.mebibytes:.0f}.")


def other_peers():
    """The slower ones, three times each."""
    set_up()
    extract = f"{SPARSEFEAT} extract scp:wav.scp"
    sphinx = f"sphinx_fe -c names -di {FESTVOX}/wav -ei wav -do out -eo mfc -mswav yes"
    commands = {
        "MFCC, to files": f"{extract} --stage mfcc -o out",
        "sphinx_fe": f"{sphinx} -remove_noise no -remove_silence no",
        "speech-1": f"{extract} -o ark:out",
        "numpy": f"{PEER} extract {FESTVOX}/wav {BUNDLED} out",
    }
    times = interleaved(commands, rounds=3)
    measured(f"{SPARSEFEAT} extract {RECORDINGS[0]} -o first.npy")
    first = np.load("first.npy").ravel()
    assert np.abs(np.fromfile("out", "f4", len(first)) - first).max() < 1e-3, "the peer differs"
    frames = sum((len(samples_of(path)) - 240) // 160 for path in RECORDINGS)
    compare(times, frames, [("MFCC, to files", "sphinx_fe"), ("speech-1", "numpy")])


def python():
    """Model.features on recordings of 3 s, beside `extract` on the same files."""
    os.environ["SPARSEFEAT_LIBRARY"] = str(BUILD / "model/libsparsefeat.so")
    sys.path.append(str(ROOT / "proto/python"))
    import sparsefeat

    pieces = set_up()[: 1900 * 48000].reshape(-1, 48000)
    paths = [saved(f"short/{i}.wav", wav(piece)) for i, piece in enumerate(pieces)]
    model, times = sparsefeat.Model(), {"arrays": [], "paths": [], "`extract`": []}
    os.sched_setaffinity(0, CORES[:1])
    for _ in range(5):
        for name, inputs, rate in [("arrays", pieces, 16000), ("paths", paths, None)]:
            began = time.perf_counter()
            frames = sum(len(model.features(audio, rate)) for audio in inputs)
            times[name].append(time.perf_counter() - began)
        command = f"{SPARSEFEAT} extract short -o ark:/dev/null"
        times["`extract`"].append(measured(command, CORES[:1]).seconds)
    os.sched_setaffinity(0, CORES)
    times = {name: np.array(seconds) for name, seconds in times.items()}
    compare(times, frames, [("arrays", "`extract`"), ("paths", "`extract`")])


def daemon_counts(daemon):
    """Its CPU seconds, its ticks in itself and in Linux, and its reads and writes."""
    folder = Path(f"/proc/{daemon.process.pid}")
    ticks = map(int, (folder / "stat").read_text().split()[13:15])
    calls = sum(map(int, re.findall(r"sysc[rw]: (\d+)", (folder / "io").read_text())))
    return np.array([daemon_seconds(daemon), *ticks, calls])


def load(daemon, model, streams, chunk_ms, seconds=5):
    stage = "posteriors,phones" if model == "english-1" else "features"
    samples = np.concatenate([samples_of(path) for path in RECORDINGS[:9]])[: 16000 * seconds]
    saved("audio", samples.tobytes())
    options = f"--model {model} --stage {stage.removesuffix(',phones')}"
    measured(f"{SPARSEFEAT} extract audio --raw s16le:16000:1 {options} -o features.f32")
    command = f"{BUILD}/tests/bench/load {daemon.socket} {streams} {chunk_ms} {seconds}"
    before = daemon_counts(daemon)
    command += f" audio features.f32 {RAW} model={model} stage={stage}"
    result = json.loads(measured(command, CORES[1:2]).output)
    assert result["wrong"] == 0, "the daemon gave other bytes than extract"
    busy, own, linux, calls = daemon_counts(daemon) - before
    return result["p99_ms"], [
        result["whole"],
        f"{result['p50_ms']:.2f}",
        f"{busy / seconds:.0%}",
        f"{linux / max(own + linux, 1):.0%}",
        f"{calls / (streams * seconds * 1000 / chunk_ms):.2f}",
    ]


def live():
    """The loads take turns, for five rounds. A row is the run with the median p99, but gives the
    fewest streams that kept up in any."""
    loads = [("speech-1", 1, 10)]
    loads += [("speech-1", streams, 20) for streams in (500, 1000, 1500)]
    loads += [("english-1", streams, 20) for streams in (600, 900, 1200)]
    with pinned_daemon("--max-connections", 10000) as daemon:
        rounds = [[load(daemon, *each) for each in loads] for _ in range(5)]
    rows = [["Model", "Streams", "Chunk, ms", "p99, ms", "Kept up", "p50, ms", "Daemon CPU"]]
    rows[0] += ["Linux's share", "Reads and writes a chunk"]
    for each, runs in zip(loads, zip(*rounds)):
        best, _, median, _, worst = sorted(runs)
        p99 = f"{median[0]:.2f} ({best[0]:.2f}-{worst[0]:.2f})"
        rows.append([*each, p99, min(cells[0] for _, cells in runs), *median[1][1:]])
    table(*rows)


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
        "rest of the MFCC": r"(measure|transform)_frames|sfe_mfcc",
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
    main([batch, bulk, other_peers, python, live, startup, objective, stages])
