#!/usr/bin/env python3
"""Usage: cut_at_pauses.py RECORDING FOLDER
Makes a new Kaldi data folder, with a segment for each stretch of speech between pauses."""

import json
import re
import subprocess
import sys
from pathlib import Path

SHORTEST_PAUSE = 0.5  # seconds
MARGIN = 0.2  # seconds that are kept on each side; under half a pause, so no segments overlap


def stretches_of_speech(recording: Path) -> list[tuple[float, float]]:
    command = ["sparsefeat", "phones", str(recording), "--format", "jsonl"]
    phones = [json.loads(line) for line in subprocess.check_output(command).splitlines()]
    stretches: list[tuple[float, float]] = []
    for phone in phones:
        if phone["phone"] == "sil":
            continue
        goes_on = stretches and phone["start"] - stretches[-1][1] < SHORTEST_PAUSE
        start = stretches.pop()[0] if goes_on else phone["start"]
        stretches.append((start, phone["end"]))
    return [(max(a - MARGIN, 0), min(b + MARGIN, phones[-1]["end"])) for a, b in stretches]


def main(recording: Path, folder: Path) -> None:
    if not recording.is_file() or folder.exists():
        sys.exit(f"{recording} must be one file, and {folder} must not exist yet")
    name = re.sub(r"\s", "_", recording.stem)  # Kaldi's keys hold no spaces.
    segments = {f"{name}-{100 * a:08.0f}": (a, b) for a, b in stretches_of_speech(recording)}
    if not segments:
        sys.exit(f"{recording}: no speech was heard")
    folder.mkdir(parents=True)
    (folder / "wav.scp").write_text(f"{name} {recording}\n")
    (folder / "utt2spk").write_text("".join(f"{key} {name}\n" for key in segments))
    (folder / "segments").write_text(
        "".join(f"{key} {name} {a:.3f} {b:.3f}\n" for key, (a, b) in segments.items())
    )


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).absolute(), Path(sys.argv[2]))
