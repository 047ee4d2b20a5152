"""A clone of the source, built and installed as a user would, does the main job from elsewhere."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from audio import SPEECH, saved
from programs import ROOT, wait_until

PIP = [sys.executable, "-m", "pip", "--quiet", "--no-cache-dir", "--disable-pip-version-check"]
OFFLINE = ["--no-index", "--no-deps", "--no-build-isolation"]


def call(*command, **more):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, **more).stdout


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    """A repository of the working tree, so that changes not yet committed are tested too."""
    folder = tmp_path_factory.mktemp("repository")
    git = ["git", "--git-dir", folder / ".git", "--work-tree", ROOT]
    call("git", "init", "--quiet", folder)
    call(*git, "add", "--all", cwd=ROOT)
    call(*git, "-c", "user.name=test", "-c", "user.email=", "commit", "--no-verify", "-m", "Test")
    return folder.as_uri()


@pytest.fixture(scope="module")
def prefix(url, tmp_path_factory):
    clone, prefix = tmp_path_factory.mktemp("clone"), tmp_path_factory.mktemp("prefix")
    call("git", "clone", "--quiet", url, clone)
    call("meson", "setup", "build", "--prefix", prefix, "--libdir=lib", "-Dmpi=disabled", cwd=clone)
    call("meson", "install", "-C", "build", cwd=clone)
    shutil.rmtree(clone)
    return prefix


@pytest.fixture(autouse=True)
def expected(prefix, tmp_path, monkeypatch):
    """Starts the installed daemon, and gives the installed command's features."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.setenv("SPARSEFEAT_SOCKET", str(tmp_path / "socket"))
    monkeypatch.setenv("PKG_CONFIG_LIBDIR", str(prefix / "lib/pkgconfig"))
    monkeypatch.setenv("LD_LIBRARY_PATH", str(prefix / "lib"))
    stream = [prefix / "bin/sparsefeat", "stream", SPEECH, "-o", "streamed.npy"]
    with subprocess.Popen([prefix / "bin/sparsefeatd", "--socket", "socket"]) as daemon:
        try:
            wait_until(lambda: subprocess.run(stream).returncode == 0)
            yield np.load("streamed.npy")
        finally:
            daemon.terminate()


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


def blocks_of(page, language):
    text = (ROOT / "docs" / page).read_text()
    return re.findall(f"^```{language}\n(.*?)^```", text, re.M | re.S)


@pytest.mark.parametrize("page", ["commands.md", "libraries.md", "python.md"])
def test_the_commands_in_a_page(page, url, prefix, monkeypatch):
    """All but the Debian package's, which has a step of its own."""
    call("git", "clone", "--quiet", url, "checkout")
    monkeypatch.chdir("checkout")
    monkeypatch.setenv("PATH", str(prefix / "bin"), prepend=os.pathsep)
    for stem in ["speech", "recordings/a"]:
        saved(f"{stem}.wav", SPEECH.read_bytes())
        saved(f"{stem}.phn", "0 4000 h#\n4000 9000 t\n")
    saved("data/train/wav.scp", "".join(f"u{index} speech.wav\n" for index in range(5)))
    if page == "python.md":
        call(sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", "venv")
        saved("venv/bin/pip", '#!/bin/sh\nexec python -m pip "$@"\n').chmod(0o755)
        saved("venv/pip.conf", "[global]\nno-index=1\nno-cache-dir=0\nno-build-isolation=0\n")
        monkeypatch.setenv("PATH", str(Path("venv/bin").absolute()), prepend=os.pathsep)
    scripts = [block for block in blocks_of(page, "sh") if "scripts/package" not in block]
    assert scripts
    for script in scripts:
        call("bash", "-eo", "pipefail", "-c", script)
    for program in blocks_of(page, "python"):
        call("python", "-c", program)
