"""Training and evaluation at full scale, and the methods side by side."""

import json
import os
import subprocess
import time
from itertools import pairwise
from pathlib import Path

import numpy as np
from PIL import Image

from timing import CORES, FESTVOX, main, measured, repeated, table
import reference
from audio import saved
from programs import BUILD, ROOT, SPARSEFEAT

PHOTOGRAPHS = Path("/usr/lib/python3/dist-packages/skimage/data")
SCENES = [
    "astronaut.png",
    "camera.png",
    "chelsea.png",
    "coffee.png",
    "motorcycle_left.png",
    "rocket.jpg",
    "grass.png",
    "gravel.png",
]


def training():
    rows = [["Audio", "Seconds", "MiB"]]
    for hours, copies in [(5, 3), (50, 30)]:
        cost = measured(f"{SPARSEFEAT} train {repeated(f'{hours}h', copies)} -o model")
        rows.append([f"{hours} hours", f"{cost.seconds:.0f}", f"{cost.mebibytes:.0f}"])
    table(*rows)


def peak_flops():
    measured(f"{SPARSEFEAT} extract {FESTVOX}/wav/ru_0001.wav --stage mfcc -o statics.f32")
    return json.loads(measured(f"{BUILD}/tests/bench/probe statics.f32 500 1").output)["peak_flops"]


def epoch():
    """From one epoch's line of progress to the next. The third has the head's refit."""
    command = [
        SPARSEFEAT,
        "train",
        FESTVOX,
        "--supervised",
        "--epochs=3",
        "--jobs=2",
        "-o",
        "model",
    ]
    torch, rows = os.environ.get("SPARSEFEAT_TORCH"), []
    for _ in range(3):
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as trainer:
            os.sched_setaffinity(trainer.pid, CORES[:2])
            ends = [time.perf_counter() for line in trainer.stderr if "held-out frames" in line]
        assert trainer.returncode == 0
        metadata, tensors = reference.read_model("model")
        names = [*(f"layer{i}" for i in range(len(metadata["features"].split(",")))), "head"]
        sizes = [len(tensors[f"{name}.bias"]) for name in names]
        first, upper = 2 * 429 * sizes[0], 3 * sum(a * b for a, b in pairwise(sizes))
        upper += 3 * sum(a * b for a, b in pairwise(sizes[:-1]))  # the earlier rows
        script = Path(__file__).resolve().with_name("torch_peer.py")
        peer = " ".join(map(str, [torch, script, metadata["batch"], *sizes]))
        theirs = float(measured(peer, env={}).output) if torch else np.nan
        ours = (ends[1] - ends[0]) / int(metadata["examples"])
        dense, sparse = np.array([first + 2 * upper, first + upper]) / peak_flops()
        times = 1e6 * np.array([ours, theirs, dense, sparse])
        rows.append([*times, ours / dense, ours / sparse])
    table(
        ["us a frame", "PyTorch", "Dense products", "No zeros", "Over dense", "Over no zeros"],
        [f"{b:.2f} ({a:.2f}-{c:.2f})" for a, b, c in np.sort(rows, axis=0).T],
    )


def evaluation():
    """festvox-ru under TIMIT's names, so that it is split once, as TIMIT is."""
    recordings = sorted((FESTVOX / "wav").glob("*.wav"))
    parts = {
        "train/dr1/maaa0": (recordings[:500] * 4)[:1640],
        "test/dr1/faks0": recordings[500:580],
        "test/dr1/mdab0": recordings[580:],
    }
    for folder, paths in parts.items():
        Path("corpus", folder).mkdir(parents=True)
        for i, path in enumerate(paths):
            saved(f"corpus/{folder}/sx{i}.wav", path.read_bytes())
            saved(f"corpus/{folder}/sx{i}.lab", (FESTVOX / "lab" / f"{path.stem}.lab").read_bytes())
    rows = [["Kernel", "Training segments", "CPU seconds", "MiB"]]
    for kernel in ["linear", "rbf"]:
        cost = measured(f"{SPARSEFEAT} eval corpus --rows both --kernel {kernel} --json")
        report = json.loads(cost.output)
        used = report["max_segments"] or report["sets"]["train"]["segments"]
        rows.append([kernel, used, f"{cost.cpu_seconds:.0f}", f"{cost.mebibytes:.0f}"])
    table(*rows)


def methods():
    saved("some.list", "\n".join(map(str, sorted((FESTVOX / "wav").glob("*.wav"))[:100])))
    rows = [["`train` options", "Training, CPU s", "A frame, us"]]
    for options in [
        "--method sparse-filtering",
        "--features 256,128",
        "--method rica",
        "--method ica",
        "--method sparse-autoencoder",
        "--method sparse-coding",
        "--method kmeans",
        "--method random",
    ]:
        trained = measured(f"{SPARSEFEAT} train {FESTVOX} {options} -o model")
        served = measured(f"{SPARSEFEAT} extract some.list --stage mfcc -o ark:- | wc -c")
        frames = int(served.output) / 4 / 13
        discard = f"{SPARSEFEAT} extract some.list --model model -o ark:/dev/null"
        alone = min(measured(discard, CORES[:1]).seconds for _ in range(3))
        rows.append(
            [
                f"`{options}`",
                f"{trained.cpu_seconds:.0f}",
                f"{1e6 * alone / frames:.1f}",
            ]
        )
    table(*rows)


def whitened(image):
    """Olshausen and Field's filter, which the paper's images had been through."""
    f = np.hypot(*np.meshgrid(np.fft.fftfreq(image.shape[1]), np.fft.fftfreq(image.shape[0])))
    result = np.fft.ifft2(np.fft.fft2(image) * f * np.exp(-((f / 0.4) ** 4))).real
    return result / result.std()


def save_patches(images, side, count):
    rng = np.random.default_rng(0)
    patches = []
    for i in range(count):
        image = images[i % len(images)]
        y, x = (rng.integers(4, size - side - 4) for size in image.shape[:2])
        patches.append(image[y : y + side, x : x + side].ravel())
    patches = np.array(patches, "f4")
    np.save("patches.npy", patches - patches.mean(1, keepdims=True))


def orientations(filters):
    """Each filter's mean direction in frequency, as a complex number; length 1 if it has one."""
    power = np.abs(np.fft.fft2(filters.reshape(-1, 16, 16))) ** 2
    doubled = np.exp(2j * np.arctan2(*np.meshgrid(np.fft.fftfreq(16), np.fft.fftfreq(16))))
    return (power * doubled).sum((1, 2)) / power.sum((1, 2))


def images():
    """The paper's section 5.2. It draws the two pictures in the docs."""
    save_patches(
        [
            whitened(np.asarray(Image.open(PHOTOGRAPHS / name).convert("L"), float))
            for name in SCENES
        ],
        16,
        200000,
    )
    cost = measured(
        f"{SPARSEFEAT} train patches.npy --features 256,64 --prepare none --iterations 100 -o model"
    )
    for layer, name in enumerate(["edge-filters", "pooled-filters"]):
        measured(
            f"{SPARSEFEAT} plot filters model --layer {layer} -o {ROOT}/docs/pictures/{name}.png"
        )
    tensors = reference.read_model("model")[1]
    first, second = orientations(tensors["layer0.weights"]), tensors["layer1.weights"]
    second = second * np.sign(np.take_along_axis(second, np.abs(second).argmax(1)[:, None], 1))
    pooled = first[np.argsort(-second, 1)[:, :6]]

    def apart(a, b):
        return np.degrees(np.median(np.abs(np.angle(a / b))) / 2)

    print(f"\nTrained in {cost.cpu_seconds:.0f} CPU s. Median angle between two filters:")
    print(f"{apart(pooled[:, 1:], pooled[:, :1]):.0f} degrees if pooled together, ", end="")
    print(f"{apart(first[:, None], first):.0f} for any two.")


def convergence():
    """The paper's Figure 2: a complete set of features on 10,000 colour patches."""
    scenes = [
        np.asarray(Image.open(PHOTOGRAPHS / name).convert("RGB"))
        for name in SCENES
        if name not in SCENES[1:2] + SCENES[-2:]
    ]
    names = ["sparse-filtering", "ica", "rica", "sparse-autoencoder", "sparse-coding"]
    rows = [["Inputs", *names]]
    for side in [4, 8, 12]:
        save_patches(scenes, side, 10000)
        inputs = 3 * side * side
        rows.append([inputs])
        for name in names:
            own = {"ica": f"--features {inputs - 1}", "sparse-filtering": "--prepare none"}.get(
                name, ""
            )
            cost = measured(
                f"{SPARSEFEAT} train patches.npy --method {name} --features {inputs} {own} "
                "--tolerance 1e-3 --iterations 500 -o model"
            )
            rows[-1].append(
                f"{cost.cpu_seconds:.1f} ({reference.read_model('model')[0]['iterations_run']})"
            )
    table(*rows)


if __name__ == "__main__":
    main([training, epoch, evaluation, methods, images, convergence])
