#!/usr/bin/env python3
"""Usage: mouth_shapes.py [RECORDER...]
Prints the time and the shape of an avatar's mouth whenever that changes, until Ctrl-C.
It needs the daemon. The recorder writes 16 kHz 16-bit samples."""

import contextlib
import subprocess
import sys

import sparsefeat

ARECORD = "arecord -q -t raw -f S16_LE -r 16000 --buffer-time 80000".split()
PHONES_OF_SHAPE = {
    "rest": "sil",
    "closed": "b m p",
    "lip-bite": "f v",
    "tongue": "dh l th",
    "teeth": "ch d g jh k n ng s sh t z zh",
    "wide": "eh ey ih iy y",
    "open": "aa ae ah aw ay hh",
    "round": "ao er ow oy r",
    "pucker": "uh uw w",
}
SHAPES = {phone: shape for shape, phones in PHONES_OF_SHAPE.items() for phone in phones.split()}


def main(command: list[str]) -> int:
    shown = None
    with subprocess.Popen(command, stdout=subprocess.PIPE) as recorder:
        assert recorder.stdout
        for onset in sparsefeat.onsets(recorder.stdout, raw="s16le:16000:1", model="english-2"):
            if SHAPES[onset.name] != shown:
                shown = SHAPES[onset.name]
                print(f"{onset.start:.2f} {shown}", flush=True)
    return recorder.returncode


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt):
        sys.exit(main(sys.argv[1:] or ARECORD))
