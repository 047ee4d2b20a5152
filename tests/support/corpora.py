"""Small labelled corpora, in which each phone is a noisy tone of its own."""

from pathlib import Path

import numpy as np

from audio import saved, sphere, wav

PITCHES = {"h#": 0, "sil": 0, "iy": 400, "ix": 900, "ih": 1400, "s": 5000, "q": 2500, "zh": 3600}


def utterance(seed, phones=("h#", "iy", "s", "ix", "q", "ih", "iy", "h#")):
    """Samples, and segments as (start, end, phone) in samples."""
    rng = np.random.default_rng(seed)
    ends = np.cumsum(rng.integers(5, 9, len(phones)) * 200)
    segments = list(zip([0, *ends[:-1]], ends, phones))
    tones = [
        5000 * np.sin(2 * np.pi * PITCHES[phone] * np.arange(end - start) / 16000)
        for start, end, phone in segments
    ]
    return (np.concatenate(tones) + rng.normal(0, 200, ends[-1])).astype("<i2"), segments


def phn(segments):
    return "".join(f"{start} {end} {phone}\n" for start, end, phone in segments)


def add(stem, seed, case=str, container=wav):
    samples, segments = utterance(seed)
    saved(case(f"{stem}.phn"), phn(segments))
    return saved(case(f"{stem}.wav"), container(samples))


def speakers(root, count, each=2):
    for i in range(count * each):
        add(f"{root}/speaker{i // each}/{i % each}", i)
    return Path(root)


def ldc_tree(root, train, test, case=str.upper):
    """Each speaker reads sa1, si1 and sx1."""
    for part, names in [("train", train), ("test", test)]:
        for i, name in enumerate(names):
            for j, sentence in enumerate(["sa1", "si1", "sx1"]):
                add(f"{root}/{part}/dr{i % 8 + 1}/{name}/{sentence}", 3 * i + j, case, sphere)
    return Path(case(root))


def textgrid(tiers, short=False):
    """Each tier has rows of (start, end, text), in seconds; or None, for one of points."""
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", "xmin = 0", "xmax = 1"]
    lines += ["tiers? <exists>", f"size = {len(tiers)}", "item []:"]
    for name, rows in tiers.items():
        lines += ["item [1]:", f'class = "{"IntervalTier" if rows else "TextTier"}"']
        lines += [f'name = "{name}"', "xmin = 0", "xmax = 1", f"size = {len(rows or 'x')}"]
        lines += [] if rows else ["points [1]:", "number = 0.1", 'mark = "H*"']
        for start, end, text in rows or []:
            quoted = text.replace('"', '""')
            lines += ["intervals [1]:", f"xmin = {start}", f"xmax = {end}", f'text = "{quoted}"']
    if short:
        lines[2:] = [line.split(" = ")[-1] for line in lines[2:] if not line.endswith(":")]
    return "\n".join(lines) + "\n"
