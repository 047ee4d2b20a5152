"""What is installed does the main job from elsewhere."""

import os
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

from audio import SPEECH
from programs import ROOT, call

PIP = [sys.executable, "-m", "pip", "--quiet", "--no-cache-dir", "--disable-pip-version-check"]
OFFLINE = ["--no-index", "--no-deps", "--no-build-isolation"]


def test_the_programs(prefix, expected):
    call(prefix / "bin/sparsefeat", "extract", SPEECH, "-o", "extracted.npy")
    assert expected.shape == (108, 512) and np.array_equal(np.load("extracted.npy"), expected)
    np.testing.assert_allclose(np.linalg.norm(expected, axis=1), 1, atol=1e-4)


@pytest.mark.parametrize("example", ["client", "in_process"])
def test_the_c_examples_as_their_comments_say(example, expected):
    source = Path(shutil.copy(ROOT / f"docs/examples/{example}.c", "."))
    shutil.copy(SPEECH, "speech.wav")
    call("sh", "-ec", "\n".join(re.findall(r"^ \*     (.*)", source.read_text(), re.M)))
    assert Path("speech.f32").read_bytes() == expected.tobytes()


@pytest.mark.parametrize("name", ["sparsefeat", "sparsefeat-client"])
def test_a_library_exports_what_its_header_declares(prefix, name):
    header, library = prefix / f"include/{name}.h", prefix / f"lib/lib{name}.so"
    strictly = ["-fsyntax-only", "-Wall", "-Wextra", "-pedantic", "-Werror"]
    call("cc", "-std=c99", *strictly, header)
    call("c++", "-x", "c++", *strictly, header)
    declared = re.findall(rb"(sfe_\w+)\(", call("cc", "-E", header))
    exported = call("nm", "--dynamic", "--defined-only", "--just-symbols", library).split()
    assert sorted(exported) == sorted(declared)
    assert f"soname: [lib{name}.so.0]".encode() in call("readelf", "--dynamic", library)


def test_the_client_library_needs_libc_alone(prefix):
    dynamic = call("readelf", "--dynamic", prefix / "lib/libsparsefeat-client.so")
    assert re.findall(rb"Shared library: \[(.*)\]", dynamic) == [b"libc.so.6"]


@pytest.mark.parametrize("through_wheel", [False, True])
def test_the_python_package(url, prefix, expected, through_wheel):
    source = f"git+{url}#subdirectory=proto/python"
    version = call(prefix / "bin/sparsefeat", "--version").split()[1].decode()
    if through_wheel:
        call(*PIP, "wheel", *OFFLINE, source)
        source = f"sparsefeat-{version}-py3-none-any.whl"
    call(*PIP, "install", *OFFLINE, "--target", "site", source)
    program = f"import sparsefeat; sparsefeat.features('{SPEECH}').tofile('rows')"
    call(sys.executable, "-c", program, env={**os.environ, "PYTHONPATH": "site"})
    assert Path("rows").read_bytes() == expected.tobytes()
    assert Path("site/sparsefeat/py.typed").exists()


def test_the_python_model(prefix, monkeypatch):
    """Here, since Python cannot load a library that is built with the sanitisers."""
    monkeypatch.setenv("SPARSEFEAT_LIBRARY", str(prefix / "lib/libsparsefeat.so.0"))
    monkeypatch.setenv("SPARSEFEAT_PREFIX", str(prefix))
    files = [ROOT / f"tests/e2e/test_python_{name}.py" for name in ("model", "arrays")]
    said = call(sys.executable, "-m", "pytest", *files, "-k", "model")
    assert b"passed" in said and b"skipped" not in said
