#!/bin/bash
# Usage: live.sh [AUDIO]
# Prints the time and the strongest feature of each frame while you speak, until Ctrl-C.
# Given a file, sox stands in for the microphone.
set -euo pipefail

listen() {
    if (($#)); then
        sox -R "$1" -t raw -e signed -b 16 -L -r 16000 -c 1 -
    else
        arecord --quiet -t raw -f S16_LE -r 16000 -c 1 --buffer-time 80000
    fi
}

strongest() {
    python3 -u -c '
import sys
for index, line in enumerate(sys.stdin):
    frame = [float(value) for value in line.split(",")]
    print(f"{index / 100:.2f} {frame.index(max(frame))}")'
}

listen "$@" | sparsefeat stream --raw s16le:16000:1 --format csv - -o - | (trap '' INT && strongest)
