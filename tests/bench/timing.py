"""What the benchmarks share. Import it first: it puts the tests' helpers on the path."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

sys.path.append(str(Path(__file__).resolve().parents[1] / "support"))

FESTVOX = Path("/usr/share/festival/voices/russian/msu_ru_nsh_clunits")
CORES = sorted(os.sched_getaffinity(0))
ONE_THREAD = {name: "1" for name in ["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"]}
PROCESSOR_FLAGS = set(Path("/proc/cpuinfo").read_text().split())
# The plain kernel is many times slower, so the speed benchmarks give it that much less to do.
IS_PLAIN = os.environ.get("SPARSEFEAT_KERNEL") == "plain" or not PROCESSOR_FLAGS & {"avx2", "asimd"}
THINNING = 5 if IS_PLAIN else 1


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    mebibytes: float
    output: str


def measured(command, cores=CORES[:2], env=ONE_THREAD):
    """Runs a shell command on those cores. GNU time gives its memory, apart from ours."""
    began = time.perf_counter()
    result = subprocess.run(
        ["/usr/bin/time", "-f", "%U %S %M", "bash", "-o", "pipefail", "-c", command],
        capture_output=True,
        text=True,
        env={**os.environ, **env},
        preexec_fn=lambda: os.sched_setaffinity(0, cores),
    )
    assert result.returncode == 0, result.stderr
    user, system, kibibytes = map(float, result.stderr.split()[-3:])
    return Cost(time.perf_counter() - began, user + system, kibibytes / 1024, result.stdout)


def repeated(folder, copies):
    """festvox-ru several times over, as a Kaldi folder in which each copy is its own speaker."""
    paths = sorted(FESTVOX.glob("wav/*.wav"))
    rows = [(f"{copy:02}-{path.stem}", path, copy) for copy in range(copies) for path in paths]
    Path(folder).mkdir()
    Path(folder, "wav.scp").write_text("".join(f"{key} {path}\n" for key, path, _ in rows))
    Path(folder, "utt2spk").write_text("".join(f"{key} {copy}\n" for key, _, copy in rows))
    return folder


def spread(ratios):
    return f"{min(ratios):.2f}-{max(ratios):.2f}"


def table(*rows):
    """Prints Markdown; the first row is the heading."""
    print(f"\n| {' | '.join(rows[0])} |\n{'|---' * len(rows[0])}|")
    for row in rows[1:]:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def main(sections):
    """Runs the sections that the arguments name, or all, in a scratch folder."""
    by_name = {section.__name__: section for section in sections}
    unknown = set(sys.argv[1:]) - set(by_name)
    if unknown:
        sys.exit(f"the sections are: {' '.join(by_name)}")
    for peer in "SPARSEFEAT_EARLIER", "SPARSEFEAT_KALDI":
        if os.environ.get(peer):
            os.environ[peer] = os.path.abspath(shutil.which(os.environ[peer]) or os.environ[peer])
    for name in sys.argv[1:] or by_name:
        with tempfile.TemporaryDirectory() as scratch:
            os.chdir(scratch)
            by_name[name]()
