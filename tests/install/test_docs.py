"""The manual's examples, as they are printed, on small inputs of the names that they use."""

import os
import re
import sys
from pathlib import Path

import numpy as np
import pytest

import corpora
from audio import SPEECH, saved, wav
from programs import MPIRUN, ROOT, call

README = ROOT / "README.md"
PAGES = sorted((ROOT / "docs").glob("*.md"))
# These have steps or benchmarks of their own, or need root.
ELSEWHERE = "scripts/package|scripts/bench|tests/bench|systemctl|sudo"
# A reader would wait for a daemon before typing the next line.
IN_BACKGROUND = r"\ntrap 'kill $!' EXIT\nuntil sparsefeat status --socket \1; do sleep 0.1; done"


def blocks_of(page, language):
    blocks = re.findall(f"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)
    return [block for block in blocks if not re.search(ELSEWHERE, block)]


def run_script(script):
    script = script.replace("/tmp/", "").replace("mpirun -n 2", " ".join(MPIRUN))
    script = re.sub(r"--socket (\S+).*&$", r"\g<0>" + IN_BACKGROUND, script, flags=re.M)
    return call("bash", "-eo", "pipefail", "-c", script, text=True)


def add_program(name, script):
    saved(f"venv/bin/{name}", f"#!/bin/sh\n{script}\n").chmod(0o755)


def add_inputs():
    for stem in ["speech", "recordings/a"]:
        saved(f"{stem}.wav", SPEECH.read_bytes())
        saved(f"{stem}.phn", "0 4000 h#\n4000 17000 t\n")
    saved("data/train/wav.scp", "".join(f"u{index} speech.wav\n" for index in range(5)))
    saved("mine.safetensors", (ROOT / "model/bundled/speech-1.safetensors").read_bytes())
    for index in range(16):
        corpora.add(f"recordings/{index}", index)
    saved("noises/hiss.wav", wav(np.random.default_rng(0).normal(0, 500, 32000).astype("<i2")))
    corpora.speakers("corpus", 6, 3)
    corpora.ldc_tree("timit", [f"mabc{index}" for index in range(6)], ["fabc0"])
    np.save("patches.npy", np.random.default_rng(0).laplace(size=(300, 16)))


@pytest.fixture(autouse=True)
def in_a_checkout(expected, url, prefix, monkeypatch):
    call("git", "clone", "--quiet", url, "checkout")
    monkeypatch.chdir("checkout")
    call(sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", "venv")
    saved("venv/pip.conf", "[global]\nno-index=1\nno-cache-dir=0\nno-build-isolation=0\n")
    add_program("pip", 'exec python -m pip "$@"')
    add_program("arecord", "exec cat speech.wav")
    for folder in [prefix / "bin", Path("venv/bin").absolute()]:
        monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
    add_inputs()


def test_the_readme_prints_what_it_shows():
    outputs = [run_script(script) for script in blocks_of(README, "sh")]
    shape, first_phones = blocks_of(README, "text")
    assert shape in outputs
    live = [output for output in outputs if output.startswith(first_phones.removesuffix("...\n"))]
    assert live
    names = " ".join(line.split("\t")[2] for line in live[-1].splitlines())
    assert f"\n    {names}\n" in README.read_text()


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks_of(page, "sh")], ids=lambda page: page.name
)
def test_the_examples_in_a_page(page):
    for script in blocks_of(page, "sh"):
        run_script(script)
    if blocks_of(page, "python"):
        call("pip", "install", "--quiet", "./proto/python")
    for program in blocks_of(page, "python"):
        call("python", "-c", program)
