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

from timing import (
    CORES,
    FESTVOX,
    IS_PLAIN,
    PROCESSOR_FLAGS,
    THINNING,
    main,
    measured,
    spread,
    table,
)
import reference
from audio import samples_of, saved, wav
from live import binding, daemon_seconds, live, pinned_daemon, sharing
from programs import BUILD, SPEECH_1, SPARSEFEAT, SPARSEFEATD, Daemon
from wire import AUDIO, FRAMES, RAW, Connection, message, start

PEER = f"{sys.executable} {Path(__file__).resolve().with_name('numpy_peer.py')}"
RECORDINGS = sorted((FESTVOX / "wav").glob("*.wav"))[::THINNING]
DISCARD = "--format raw -o /dev/null"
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
    weights = reference.read_model(SPEECH_1)[1]["layer0.weights"]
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


def bulk():
    """The daemon's CPU time for one long stream, beside that of `extract`."""
    samples, ours, theirs = set_up(), [], []
    saved("all.wav", wav(samples))
    extract = f"{SPARSEFEAT} extract all.wav {DISCARD}"
    with pinned_daemon() as daemon:
        command = f"{SPARSEFEAT} stream all.wav --socket {daemon.socket} {DISCARD}"
        for _ in range(5):
            before = daemon_seconds(daemon)
            measured(command, CORES[1:2])
            ours.append(daemon_seconds(daemon) - before)
            theirs.append(measured(extract, CORES[:1]).cpu_seconds)
    times = {"one bulk stream, CPU time": np.array(ours), "`extract`": np.array(theirs)}
    compare(times, [tuple(times)])


def compare(times, pairs, frames=None):
    """Medians, and the range of the ratio over the rounds. Work with no peer is given alone."""
    frames = frames or sum((len(samples_of(path)) - 240) // 160 for path in RECORDINGS)
    costs = {name: f"{1e6 * np.median(seconds) / frames:.2f}" for name, seconds in times.items()}
    rows = [["Work", "us a frame", "Peer", "Its us a frame", "Speed-up", "Range"]]
    for work, peer in sorted(pairs, key=lambda pair: pair[1] not in times):
        if peer in times:
            ratios = times[peer] / times[work]
            speed_up = f"{np.median(ratios):.2f}x"
            rows.append([work, costs[work], peer, costs[peer], speed_up, spread(ratios)])
        elif all(row[0] != work for row in rows):
            rows.append([work, costs[work], *"----"])
    table(*rows)


def kernels():
    """The processor's best, and AVX2 if that is another. A kernel is only the matrix products."""
    has_both = "avx512bw" in PROCESSOR_FLAGS and not IS_PLAIN
    return {"": "env"} | ({", AVX2 products": "env SPARSEFEAT_KERNEL=avx2"} if has_both else {})


def models():
    """The output is discarded. SPARSEFEAT_EARLIER is the `sparsefeat` of an earlier release."""
    set_up()
    earlier, commands, pairs = os.environ.get("SPARSEFEAT_EARLIER"), {}, []
    for kernel, env in kernels().items():
        its_env = "env SPARSEFEAT_KERNEL=blas" if IS_PLAIN else env  # the portable one of 0.2.0
        extract = "extract scp:wav.scp -o ark:/dev/null --model"
        for model, before in {"english-2": "english-1", "english-1": "", "speech-1": ""}.items():
            ours, theirs = f"`{model}`{kernel}", f"the earlier `{before or model}`{kernel}"
            commands[ours] = f"{env} {SPARSEFEAT} {extract} {model}"
            if earlier:
                commands[theirs] = f"{its_env} {earlier} {extract} {before or model}"
            pairs += [(ours, "Kaldi pipeline"), (ours, theirs)]
    times = interleaved(commands | {"Kaldi pipeline": f"{KALDI} ark:/dev/null"})
    compare(times, sorted(pairs, key=lambda pair: pair[1] != "Kaldi pipeline"))


def files():
    samples = set_up()
    saved("all.wav", wav(samples))
    saved("silence.wav", wav(0 * samples))
    extract = f"{SPARSEFEAT} extract scp:wav.scp"
    sphinx = f"sphinx_fe -c names -di {FESTVOX}/wav -ei wav -do out -eo mfc -mswav yes"
    commands = {
        "`english-2`, `--jobs 2`": f"{extract} --jobs 2 -o ark:out",
        "`english-2`": f"{extract} -o ark:out",
        "Kaldi pipeline": f"{KALDI} ark:out",
        "80 log mel bands": f"{extract} --stage fbank --bands 80 -o ark:out",
        "compute-fbank-feats": f"{KALDI_FBANK} ark:out",
        "MFCC": f"{extract} --stage mfcc -o ark:out",
        "compute-mfcc-feats": f"{KALDI_MFCC} ark:out",
        "MFCC, to files": f"{extract} --stage mfcc -o out",
        "sphinx_fe": f"{sphinx} -remove_noise no -remove_silence no",
        "digital silence, discarded": f"{SPARSEFEAT} extract silence.wav {DISCARD}",
        "speech, discarded": f"{SPARSEFEAT} extract all.wav {DISCARD}",
        "`speech-1`": f"{extract} --model speech-1 -o ark:out",
        "numpy": f"{PEER} extract {FESTVOX}/wav {SPEECH_1} out",
    }
    times, names = interleaved(commands, rounds=3), list(commands)
    measured(f"{SPARSEFEAT} extract {RECORDINGS[0]} --model speech-1 -o first.npy")
    first = np.load("first.npy").ravel()
    assert np.abs(np.fromfile("out", "f4", len(first)) - first).max() < 1e-3, "the peer differs"
    compare(times, [names[:2], *zip(names[1::2], names[2::2])])


def tenfold():
    set_up()
    saved("ten.scp", "".join(f"{path.stem}-{i} {path}\n" for i in range(10) for path in RECORDINGS))
    once, ten = (
        measured(f"{SPARSEFEAT} extract scp:{name}.scp -o ark:/dev/null", CORES[:1])
        for name in ["wav", "ten"]
    )
    print(f"\nTen times the input takes {ten.seconds / once.seconds:.1f} times as long, ", end="")
    print(f"and {ten.mebibytes:.0f} MiB against {once.mebibytes:.0f}.")


def python():
    """Model.features on recordings of 3 s, beside `extract` on the same files."""
    pieces = set_up()[: 1900 // THINNING * 48000].reshape(-1, 48000)
    paths = [saved(f"short/{i}.wav", wav(piece)) for i, piece in enumerate(pieces)]
    model, times = binding.Model(), {"arrays": [], "paths": [], "`extract`": []}
    os.sched_setaffinity(0, CORES[:1])
    for _ in range(3):
        for name, inputs, rate in [("arrays", pieces, 16000), ("paths", paths, None)]:
            began = time.perf_counter()
            frames = sum(len(model.features(audio, rate)) for audio in inputs)
            times[name].append(time.perf_counter() - began)
        command = f"{SPARSEFEAT} extract short -o ark:/dev/null"
        times["`extract`"].append(measured(command, CORES[:1]).seconds)
    os.sched_setaffinity(0, CORES)
    times = {name: np.array(seconds) for name, seconds in times.items()}
    compare(times, [("arrays", "`extract`"), ("paths", "`extract`")], frames)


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
    print(f"\nOne core peaks at {ours['peak_flops'] / 1e9:.0f} GFLOP/s.")


def stages():
    if not shutil.which("perf"):
        print("skipped: perf is not installed")
        return
    set_up()
    kinds = {
        "8-bit products": r"multiply_int8",
        "the first layer's product": r"multiply",
        "FFT": r"libfftw",
        "rest of the MFCC": r"(measure|transform)_frames|sfe_mfcc",
        "rounding, rescaling, normalising and splitting": r"round_|rescale|normalise|shape",
        "decoding": r"libsndfile|mix_down|sfe_decoder",
        "reading and writing, in Linux": r"\[k\]",
        "the rest": r"",
    }
    shares = dict.fromkeys(kinds, 0.0)
    measured(
        f"perf record -e cpu-clock -o profile {SPARSEFEAT} extract scp:wav.scp -o ark:/dev/null",
        CORES[:1],
    )
    for line in measured("perf report -i profile --stdio -q --sort dso,symbol").output.splitlines():
        if "%" in line:
            shares[next(kind for kind in kinds if re.search(kinds[kind], line))] += float(
                line.split("%")[0]
            )
    table(
        ["Stage", "Share of `extract`"],
        *([kind, f"{share:.0f}%"] for kind, share in shares.items()),
    )


if __name__ == "__main__":
    if IS_PLAIN:
        print(f"The plain kernel gets 1/{THINNING} of the audio and of the streams.")
    main([models, files, tenfold, bulk, python, live, sharing, startup, objective, stages])
