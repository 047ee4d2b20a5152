"""Training under MPI on two hosts. Each is a network namespace with its own name and address."""

import os
import signal
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

import corpora
from audio import saved, wav
from programs import SPARSEFEAT, wait_until

ADDRESSES = ["192.0.2.1", "192.0.2.2"]
RECIPE = "c --supervised --features 16,16 --context 1 --pretraining 3 --epochs 40 -j 1".split()


def inside(holder):
    return ["nsenter", "--target", str(holder.pid), "--net", "--uts"]


@pytest.fixture
def hosts():
    """The processes that hold the namespaces open. One cable joins them, and nothing else."""
    if not SPARSEFEAT.with_name("sparsefeat-mpi").exists():
        pytest.skip("built without MPI")
    if subprocess.run(["unshare", "--net", "--uts", "true"]).returncode != 0:
        pytest.skip("making a network namespace needs root")
    with ExitStack() as stack:
        holders = []
        for name in ["first", "second"]:
            command = ["unshare", "--net", "--uts", "sh", "-c", f"hostname {name} && echo && cat"]
            holder = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            holders.append(stack.enter_context(holder))
            assert holder.stdout.readline()
        cable = f"ip link add cable type veth peer name cable netns {holders[1].pid}"
        subprocess.run([*inside(holders[0]), *cable.split()], check=True)
        for holder, address in zip(holders, ADDRESSES):
            up = f"ip link set lo up; ip addr add {address}/24 dev cable; ip link set cable up"
            subprocess.run([*inside(holder), "sh", "-ec", up], check=True)
        yield holders


def start(hosts, *arguments):
    """In place of ssh, a script enters the second host. Each rank leaves its id in a file."""
    enter = saved("enter", f'#!/bin/sh\nshift\nexec {" ".join(inside(hosts[1]))} sh -c "$*"\n')
    enter.chmod(0o755)
    mpirun = ["mpirun", "--allow-run-as-root", "--bind-to", "none", "--host", ",".join(ADDRESSES)]
    for name, value in {"pml": "ob1", "btl": "self,tcp", "plm_rsh_agent": enter.resolve()}.items():
        mpirun += ["--mca", name, str(value)]
    rank = ["sh", "-c", 'echo $$ > "$(hostname).pid"; exec "$@"', "rank", SPARSEFEAT]
    return subprocess.Popen(
        [*inside(hosts[0]), *mpirun, *rank, "train", "--mpi", *RECIPE, *arguments],
        env={**os.environ, "ASAN_OPTIONS": "detect_leaks=0"},  # Open MPI keeps what it allocates.
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(process):
    said = process.communicate(timeout=120)[1]
    assert process.returncode == 0, said


def test_a_lost_rank_ends_the_run_and_its_checkpoint_resumes(hosts):
    for i in range(12):
        samples, segments = corpora.utterance(i, ("sil", "iy", "s", "ih") * 4)
        saved(f"c/speaker{i}/0.wav", wav(samples))
        saved(f"c/speaker{i}/0.phn", corpora.phn(segments))
    finish(start(hosts, "-o", "unbroken"))

    broken = start(hosts, "-o", "m")
    wait_until(Path("m.checkpoint").exists)
    os.kill(int(Path("second.pid").read_text()), signal.SIGKILL)
    broken.communicate(timeout=60)
    assert broken.returncode != 0 and not Path("m").exists()

    finish(start(hosts, "-o", "m", "--resume"))
    assert Path("m").read_bytes() == Path("unbroken").read_bytes()
