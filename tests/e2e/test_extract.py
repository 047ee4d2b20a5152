"""Whole corpora, into Kaldi tables and trees of files."""

import os
import pty
import resource
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

from audio import SPEECH, samples_of, saved, wav
from programs import SPARSEFEAT, from_environment, has_file_open, matrix, refusal, run, wait_until
from tables import assert_same, read_ark, read_htk, read_scp

LENGTHS = {"a": 9000, "b/empty": 100, "b/one": 400, "c": 17000, "d": 3000, "é": 5000}


def recording(samples):
    return wav(np.resize(samples_of(SPEECH), samples))


def spoilt_late():
    """Audio that fails only after some of its rows are out."""
    samples = np.resize(samples_of(SPEECH) / 32768, 60000).astype("<f4")
    samples[-1] = np.nan
    return wav(samples)


@pytest.fixture(scope="module")
def expected():
    return {key: matrix("extract", "-", stdin=recording(n)) for key, n in LENGTHS.items()}


@pytest.fixture
def corpus():
    for key, samples in LENGTHS.items():
        saved(f"in/{key}.wav", recording(samples))
    return "in"


@pytest.mark.parametrize("text", ["", ",t"])
def test_tables_hold_the_same_bytes_by_every_route(corpus, expected, text):
    piped = run("extract", corpus, "-o", f"ark{text}:-").stdout
    assert_same(read_ark(piped), expected)
    for jobs in [1, 3]:
        run("extract", corpus, "-o", f"ark{text},scp:a.ark,a.scp", "--jobs", jobs)
        assert Path("a.ark").read_bytes() == piped
        assert_same(read_scp("a.scp"), expected)


def test_trees_of_npy_and_htk_files(corpus, expected):
    run("extract", corpus, "-o", "out", "--jobs", 2)
    run("extract", corpus, "-o", "out", "--format", "htk")
    assert expected["b/empty"].shape == (0, 512)
    for key, rows in expected.items():
        assert np.array_equal(np.load(f"out/{key}.npy"), rows)
        found, period = read_htk(f"out/{key}.htk")
        assert np.array_equal(found, rows) and period == 100000
    piped = run("extract", "in/a.wav", "-o", "-", "--format", "htk").stdout
    assert piped == Path("out/a.htk").read_bytes()


def test_kaldi_reads_our_files(corpus, expected):
    copy = from_environment("SPARSEFEAT_KALDI") / "copy-feats"
    run("extract", corpus, "-o", "ark,scp:a.ark,a.scp")
    run("extract", corpus, "-o", "ark,t,scp:t.ark,t.scp")
    run("extract", corpus, "-o", "out", "--format", "htk")
    for source in ["ark:a.ark", "scp:a.scp", "ark:t.ark", "scp:t.scp"]:
        assert_same(read_ark(subprocess.check_output([copy, source, "ark:-"])), expected)
    # Kaldi cannot hold an HTK file's 0 x 512.
    filled = {key: rows for key, rows in expected.items() if len(rows)}
    saved("htk.scp", "".join(f"{key} out/{key}.htk\n" for key in filled))
    copied = subprocess.check_output([copy, "--htk-in", "scp:htk.scp", "ark:-"])
    assert_same(read_ark(copied), filled)


def test_stream_writes_the_same_files(daemon):
    for output in ["a.htk", "ark:a.ark"]:
        run("extract", SPEECH, "-o", output)
        run("stream", SPEECH, "-o", output.replace("a.", "b."), "--socket", daemon.socket)
    assert Path("a.htk").read_bytes() == Path("b.htk").read_bytes()
    assert Path("a.ark").read_bytes() == Path("b.ark").read_bytes()
    assert list(read_ark(Path("b.ark").read_bytes())) == ["001"]


def test_many_jobs_keep_the_order():
    lengths = np.random.default_rng(1).integers(0, 8000, 60)
    lengths[3] = 200000
    for index, samples in enumerate(lengths):
        saved(f"in/{index:02}.wav", recording(samples))
    one, many = (run("extract", "in", "-o", "ark:-", "-j", jobs).stdout for jobs in [1, 5])
    assert one == many and len(read_ark(one)) == 60


@pytest.mark.parametrize("count", [2, 8])
def test_shards_join_into_the_whole(corpus, expected, count):
    parts = [
        run("extract", corpus, "-o", "ark:-", "--shard", f"{number}/{count}").stdout
        for number in range(1, count + 1)
    ]
    assert_same(read_ark(b"".join(parts)), expected)
    assert max(len(read_ark(part)) for part in parts) == -(-len(expected) // count)


@pytest.mark.parametrize("jobs", [1, 2])
def test_bad_files_are_named_and_the_rest_is_written(corpus, expected, jobs):
    bad = {"0": b"not audio", "bad": spoilt_late(), "two words": recording(900), "ü": spoilt_late()}
    for name, data in bad.items():
        saved(f"in/{name}.wav", data)
    said = run("extract", corpus, "-o", "ark,scp:a.ark,a.scp", "-j", jobs, status=1).stderr
    for words in ["in/0.wav", "in/bad.wav", "'two words': a Kaldi key", "skipped 4 of 10"]:
        assert words in said
    assert_same(read_ark(Path("a.ark").read_bytes()), expected)
    assert_same(read_scp("a.scp"), expected)


def test_a_run_that_makes_nothing_keeps_the_old_table():
    saved("wav.scp", "a absent.wav\n")
    old = saved("a.ark", "precious")
    assert "absent.wav" in refusal("extract", "scp:wav.scp", "-o", "ark,scp:a.ark,a.scp")
    assert old.read_text() == "precious"


@pytest.mark.parametrize("output", ["ark,scp:a.ark,a.scp", "out"])
@pytest.mark.parametrize("jobs", [1, 2])
def test_a_full_disk_ends_the_run(corpus, output, jobs):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50000, 50000))

    said = run("extract", corpus, "-o", output, "-j", jobs, status=1, preexec_fn=limit_file_size)
    assert said.stderr.count("\n") == 1 and "cannot write" in said.stderr
    assert not list(Path().rglob("*.tmp")) and not Path("a.ark").exists()


def test_ctrl_c_leaves_no_table():
    saved("wav.scp", "".join(f"u{index} {SPEECH}\n" for index in range(20000)))
    command = [SPARSEFEAT, "extract", "scp:wav.scp", "-o", "ark:a.ark", "-j3", "--stage", "mfcc"]
    with subprocess.Popen(command) as process:
        wait_until(lambda: has_file_open(process))
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == -signal.SIGINT
    assert os.listdir() == ["wav.scp"]


def test_commands_run_only_when_allowed():
    saved("data/wav.scp", f"piped touch ran; cat {SPEECH} |\n")
    assert "--allow-commands" in refusal("extract", "data", "-o", "ark:a.ark")
    table = read_ark(run("extract", "data", "-o", "ark:-", "--allow-commands").stdout)
    assert_same(table, {"piped": matrix("extract", SPEECH)})


def test_a_key_never_leads_out_of_the_folder(tmp_path):
    keys = ["../up", "a/../../up", f"{tmp_path}/absolute", "./fine", "a//b", "..fine", "x/fine"]
    keys.insert(0, "long" * 63)
    saved("wav.scp", "".join(f"{key} {SPEECH}\n" for key in keys))
    said = run("extract", "scp:wav.scp", "-o", "out", status=1).stderr
    assert "'../up' is not a plain path" in said and "skipped 6 of 8" in said
    assert sorted(map(str, Path().rglob("*.npy"))) == ["out/..fine.npy", "out/x/fine.npy"]


def test_a_long_recording_is_held_in_a_temporary_file():
    saved("in/a.wav", recording(45 * 16000))
    saved("in/b.wav", recording(900))
    run("extract", "in", "-o", "ark,scp:one.ark,one.scp")
    run("extract", "in", "-o", "ark,scp:two.ark,two.scp", "-j", 2, env={"TMPDIR": "."})
    assert Path("one.ark").read_bytes() == Path("two.ark").read_bytes()
    assert_same(read_scp("two.scp"), read_scp("one.scp"))
    assert "absent: cannot" in refusal("extract", "in/a.wav", "-o", "-", env={"TMPDIR": "absent"})


def test_a_terminal_gets_a_progress_bar(corpus):
    ours, theirs = pty.openpty()
    subprocess.run([SPARSEFEAT, "extract", corpus, "-o", "out"], stderr=theirs, check=True)
    assert b"extracting [" in os.read(ours, 4096)
    assert run("extract", corpus, "-o", "out").stderr == ""


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ("in -o -", "ark:FILE"),
        ("in -o all.npy", "ark:FILE"),
        ("in -o a.ark", "write ark:a.ark"),
        ("in -o scp:a.scp", "ark,scp:"),
        ("in -o ark,scp:a.ark", "ark,scp:"),
        ("in -o t,scp,ark:a.scp,a.ark", "ark,scp:"),
        ("in -o ark,scp:-,a.scp", "a file of its own"),
        ("in -o ark,z:a.ark", "unknown option 'z'"),
        ("in -o ark:", "needs a file"),
        ("in -o ark:|gzip", "pipe"),
        ("in -o ark:a --format csv", "ark,t:"),
        ("in -o out --shard 0/2", "from 1 to N"),
        ("in -o out --shard 3/2", "from 1 to N"),
        ("in -o out --shard 2", "I/N"),
        ("a.wav -o a.npy --shard 1/2", "needs a corpus"),
    ],
)
def test_wrong_usage(arguments, cause):
    saved("in/wav.scp", f"a {SPEECH}\n")
    assert cause in refusal("extract", *arguments.split(), status=2)
