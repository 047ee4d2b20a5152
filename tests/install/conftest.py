"""A clone of the source, built and installed as a user would, with its daemon running."""

import shutil
import subprocess

import numpy as np
import pytest

from audio import SPEECH
from programs import ROOT, call, wait_until


@pytest.fixture(scope="session")
def url(tmp_path_factory):
    """A repository of the working tree, so that changes not yet committed are tested too."""
    folder = tmp_path_factory.mktemp("repository")
    git = ["git", "--git-dir", folder / ".git", "--work-tree", ROOT]
    call("git", "init", "--quiet", folder)
    call(*git, "add", "--all", cwd=ROOT)
    call(*git, "-c", "user.name=test", "-c", "user.email=", "commit", "--no-verify", "-m", "Test")
    return folder.as_uri()


@pytest.fixture(scope="session")
def prefix(url, tmp_path_factory):
    clone, prefix = tmp_path_factory.mktemp("clone"), tmp_path_factory.mktemp("prefix")
    call("git", "clone", "--quiet", url, clone)
    call("meson", "setup", "build", "--prefix", prefix, "--libdir=lib", cwd=clone)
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
