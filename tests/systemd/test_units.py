"""The installed files, judged by systemd's own tools. None of this needs a running systemd."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from audio import SPEECH, converted, saved
from programs import BUILD, SPEECH_1, ROOT, Daemon, refusal, run, wait_until
from test_service import Manager

PREFIX = BUILD / "prefix"
UNITS = PREFIX / "lib/systemd/system"
CONFIG = PREFIX / "etc/sparsefeat/sparsefeatd.conf"


def output(*command):
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert result.returncode == 0, result.stdout
    return result.stdout


def install(*options):
    output("meson", "install", "-C", BUILD, "--no-rebuild", *options)


@pytest.fixture(scope="module", autouse=True)
def installed():
    CONFIG.unlink(missing_ok=True)
    install()


def test_verify_is_silent():
    units = [UNITS / "sparsefeatd.service", UNITS / "sparsefeatd.socket"]
    assert output("systemd-analyze", "verify", "--recursive-errors=no", *units) == ""


def test_exposure_is_low():
    said = output("systemd-analyze", "security", "--offline=true", UNITS / "sparsefeatd.service")
    assert float(re.search(r"Overall exposure level for \S+ ([\d.]+)", said)[1]) <= 1.0


def test_the_memory_cap_cannot_be_passed_by_swapping():
    """systemd prints the unit as it has parsed it only in its debugging log."""
    unit = UNITS / "sparsefeatd.service"
    command = ["env", "SYSTEMD_LOG_LEVEL=debug", "systemd-analyze", "verify", unit]
    # The log's own lines would land in the middle of the unit's.
    parsed = subprocess.check_output(command, stderr=subprocess.DEVNULL, text=True)
    parsed = parsed.split("-> Unit sparsefeatd.service:")[1]
    assert re.search(r"MemoryMax: (\d+)", parsed)[1] == str(2 << 30)
    assert re.search(r"MemorySwapMax: (\d+)", parsed)[1] == "0"


def test_sysusers_makes_the_group_that_the_units_name(tmp_path):
    (tmp_path / "etc").mkdir()
    conf = PREFIX / "lib/sysusers.d/sparsefeat.conf"
    said = output("systemd-sysusers", "--dry-run", f"--root={tmp_path}", conf)
    group = re.search(r"Creating group '?([\w-]+)", said)[1]
    assert f"\nSocketGroup={group}\n" in (UNITS / "sparsefeatd.socket").read_text()
    assert f"\nSupplementaryGroups={group}\n" in (UNITS / "sparsefeatd.service").read_text()


def test_everything_stays_under_the_prefix_and_settings_survive(tmp_path):
    install("--destdir", tmp_path)
    inside = tmp_path / PREFIX.relative_to("/")
    assert all(inside in path.parents for path in tmp_path.rglob("*") if path.is_file())
    config = inside / CONFIG.relative_to(PREFIX)
    assert config.read_text() == (ROOT / "systemd/sparsefeatd.conf").read_text()
    config.write_text("workers = 4\n")
    install("--destdir", tmp_path)
    assert config.read_text() == "workers = 4\n"


@pytest.mark.parametrize("prefix, etc", [("/usr", "/etc"), ("/usr/local", "/usr/local/etc")])
def test_systemd_finds_the_units_of_a_system_prefix(tmp_path, prefix, etc):
    output("meson", "setup", "--prefix", prefix, tmp_path, ROOT)
    places = json.loads(output("meson", "introspect", "--installed", tmp_path)).values()
    searched = output("systemd-analyze", "unit-paths").split()
    for unit in ["sparsefeatd.service", "sparsefeatd.socket"]:
        assert any(f"{folder}/{unit}" in places for folder in searched)
    assert f"{prefix}/lib/sysusers.d/sparsefeat.conf" in places
    service = (tmp_path / "systemd/sparsefeatd.service").read_text()
    assert f'="{prefix}/bin/sparsefeatd" --config "{etc}/sparsefeat/sparsefeatd.conf"' in service
    assert f'="{prefix}/bin/sparsefeat" reload' in service


def calls_of(name):
    if not name.startswith("@"):
        return {name}
    members = re.findall(r"^ +([@\w-]+)$", output("systemd-analyze", "syscall-filter", name), re.M)
    return set().union(*map(calls_of, members))


def allowed_calls(service):
    allowed = set()
    for denies, names in re.findall(r"^SystemCallFilter=(~?)(.*)", service, re.M):
        calls = set().union(*map(calls_of, names.split()))
        allowed = allowed - calls if denies else allowed | calls
    return allowed


@pytest.mark.parametrize("kernel", ["", "plain"], ids=["fastest", "plain"])
def test_a_full_run_stays_inside_the_sandbox(tmp_path, monkeypatch, kernel):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SPARSEFEAT_SOCKET", str(tmp_path / "s"))
    service = (UNITS / "sparsefeatd.service").read_text()
    unit_env = re.search(r"^Environment=(.*)", service, re.M)[1].split()
    # In one file, a line of one tracer could start inside a line of the other.
    strace = ["strace", "--follow-forks", "--output-separately", "-o", "trace"]
    saved("conf", f"workers = 2\nmodel = {SPEECH_1}")

    manager = Manager()
    env = dict(pair.split("=") for pair in unit_env) | manager.env | {"SPARSEFEAT_KERNEL": kernel}
    command = ["systemd-socket-activate", "-l", tmp_path / "s", *(f"--setenv={n}" for n in env)]
    command += [*strace, "--daemonize", PREFIX / "bin/sparsefeatd", "--config", "conf"]
    with Daemon(command=command, env=env, until="Listening") as daemon, manager:
        run("status")
        manager.hear("WATCHDOG=1")
        manager.close()
        resampled = converted(SPEECH.read_bytes(), "-r", "44100", "-t", "wav")
        for audio in [SPEECH, saved("other.wav", resampled)]:
            run("stream", audio, "-o", "out.npy")
        refusal("stream", SPEECH, "-o", "no.npy", "--model", "missing")
        subprocess.run(
            [*strace, PREFIX / "bin/sparsefeat", "reload"], env=os.environ | env, check=True
        )
        saved("conf", "model = missing")
        daemon.process.send_signal(signal.SIGHUP)
        daemon.wait_for_log("reload failed")

    traces = list(Path().glob("trace.*"))
    wait_until(lambda: all("+++ exited" in path.read_text() for path in traces))
    trace = "".join(path.read_text() for path in traces)
    calls = set(re.findall(r"^(\w+)\(", trace, re.M))
    assert {"accept4", "connect", "exit_group"} <= calls
    assert calls - allowed_calls(service) == set()
    assert set(re.findall(r"socket\((\w+)", trace)) == {"AF_UNIX"}
    assert "PROT_WRITE|PROT_EXEC" not in trace
    assert not re.search(r"openat\(.*O_(WRONLY|RDWR)", trace)
