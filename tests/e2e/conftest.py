import signal

import pytest

from programs import Daemon

# A shell's background job ignores SIGINT, and the programs under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    """Each test works in an empty folder, and cannot reach a daemon that it did not start."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SPARSEFEAT_SOCKET", str(tmp_path / "no-daemon"))


@pytest.fixture(scope="session")
def daemon():
    """A daemon with the bundled model, shared by tests that leave it as they found it."""
    with Daemon() as running:
        yield running


@pytest.fixture(autouse=True)
def font_cache_is_no_leak(tmp_path_factory, monkeypatch):
    rules = tmp_path_factory.getbasetemp() / "leaks"
    rules.write_text("leak:libfontconfig\n")
    monkeypatch.setenv("LSAN_OPTIONS", f"suppressions={rules}")
