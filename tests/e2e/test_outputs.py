"""No output harms an input, or a file that it should not."""

import os
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

import corpora
import reference
from audio import SPEECH, saved, sweep, wav
from programs import SPARSEFEAT, SPARSEFEATD, Daemon, matrix, run, wait_until
from tables import read_ark


def shell(line):
    env = {**os.environ, "PATH": f"{SPARSEFEAT.parent}:{os.environ['PATH']}"}
    return subprocess.run(["bash", "-c", line], env=env, capture_output=True, text=True)


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ("extract data -o ark,scp:f.ark,data/utt2spk", "is both"),
        ("extract scp:data/wav.scp -o ark:c/speaker0/0.wav", "is both"),
        ("extract c --labels c -o ark:c/speaker0/0.phn", "is a label file"),
        ("extract - -o raw/a.f32 --format npy --raw f32le:16000:1 < raw/a.f32", "is both"),
        ("extract list:raw/list --raw f32le:16000:1 --format raw -o raw", "is both"),
        ("extract keep.wav -o - >> keep.wav", "is both"),
        ("extract keep.wav --format csv -o renamed", "is a recording"),
        ("train data -o data/wav.scp", "is both"),
        ("train scp:data/wav.scp -o data/wav.scp", "is both"),
        ("train c -o c/speaker1/1.wav", "is both"),
        ("train c -o keep.wav", "is a recording"),
        ("eval c --model m --confusion m", "is both"),
        ("eval c --save-classifier c/speaker0/0.phn", "is both"),
        ("plot filters --model m -o m --format png", "is both"),
        ("plot features keep.wav --labels own.txt --format png -o own.txt", "is both"),
        ("phones c/speaker0/0.wav --format phn -o keep.wav", "is a recording"),
    ],
)
def test_an_output_never_destroys_an_input(arguments, cause):
    files = sorted(corpora.speakers("c", 2).rglob("*.wav"))
    saved("data/wav.scp", "".join(f"u{i} {path}\n" for i, path in enumerate(files)))
    saved("data/utt2spk", "".join(f"u{i} me\n" for i in range(4)))
    saved("raw/list", f"{saved('raw/a', bytes(8000))}\n{saved('raw/a.f32', bytes(8000))}\n")
    saved("own.txt", "0.0 0.5 a\n")
    saved("renamed", saved("keep.wav", wav(sweep())).read_bytes())
    reference.write_model("m", *reference.random_model(2))
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    result = shell(f"sparsefeat {arguments}")
    assert result.returncode in (1, 2) and cause in result.stderr
    assert all(path.read_bytes() == data for path, data in before.items())


def test_a_closed_descriptor_is_not_taken_by_a_file():
    slow = saved("a.wav", wav(sweep(8000), 8000))
    assert shell("sparsefeat extract a.wav -o a.npy 2>&- <&-").returncode == 0
    assert np.array_equal(np.load("a.npy"), matrix("extract", slow))
    assert "standard output" in shell("sparsefeat extract a.wav -o - >&-").stderr
    with Daemon(command=["bash", "-c", 'exec "$0" "$@" <&- >&-', SPARSEFEATD]) as daemon:
        assert daemon.is_listening()


@pytest.mark.parametrize("name", ["/dev/stdout", "/dev/fd/1"])
def test_standard_output_by_name_appends(name):
    old = saved("all.csv", "first\n")
    shell(f"sparsefeat extract {SPEECH} --format csv -o {name} >> all.csv")
    assert (
        old.read_bytes() == b"first\n" + run("extract", SPEECH, "--format", "csv", "-o", "-").stdout
    )


def test_a_dangling_link_is_written_through():
    Path("storage").mkdir()
    Path("data").mkdir()
    Path("data/a.ark").symlink_to("../storage/a.ark")
    run("extract", SPEECH, "-o", "ark:data/a.ark")
    assert Path("data/a.ark").is_symlink() and "001" in read_ark(Path("storage/a.ark").read_bytes())


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_a_replaced_file_keeps_its_owner():
    os.chown(saved("a.npy", "old"), 1234, 5678)
    run("extract", SPEECH, "-o", "a.npy")
    assert (os.stat("a.npy").st_uid, os.stat("a.npy").st_gid) == (1234, 5678)


def pair_agrees():
    archive = Path("f.ark").read_bytes()
    for key, place in map(str.split, Path("f.scp").read_text().splitlines()):
        if not archive[: int(place.split(":")[1])].endswith(f"{key} ".encode()):
            return False
    return True


def test_an_archive_never_has_the_script_file_of_another_run():
    """One run is held up between its two renames, while another runs; and one is killed there."""
    table = "-o ark,scp:f.ark,f.scp --stage mfcc"
    saved("other.wav", wav(sweep()))
    traced = "ASAN_OPTIONS=detect_leaks=0 strace -o /dev/null -e inject=rename,renameat,renameat2"
    slow = f"{traced}:delay_enter=1000000:when=2 sparsefeat extract {SPEECH} {table}"
    wait = "for _ in {1..3000}; do [[ -e f.ark ]] && break; sleep 0.01; done"
    assert shell(f"{slow} & {wait}; sparsefeat extract other.wav {table}; wait $!").returncode == 0
    assert pair_agrees()
    assert shell(f"{traced}:signal=KILL:when=2 sparsefeat extract {SPEECH} {table}").returncode
    assert "001" in read_ark(Path("f.ark").read_bytes()) and not Path("f.scp").exists()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_other_than_ctrl_c_keeps_the_old_output(daemon, number):
    old = saved("a.csv", "whole")
    command = [SPARSEFEAT, "stream", "-", "--socket", daemon.socket, "-o", old]
    restore = {"preexec_fn": lambda: signal.signal(number, signal.SIG_DFL)}
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, **restore
    ) as process:
        process.stdin.write(SPEECH.read_bytes()[:20000])
        process.stdin.flush()
        wait_until(lambda: any(path.stat().st_size for path in Path().glob(".a.csv*")))
        process.send_signal(number)
        said = process.communicate()[1]
    assert process.returncode == -number and b"interrupted" in said and old.read_text() == "whole"


def test_a_checkpoint_outlives_a_run_without_resume():
    saved("m.checkpoint", "hours")
    saved("m.checkpoint.1", "days")
    run("train", saved("empty.wav", wav(sweep()[:9])), "-o", "m", status=1)
    assert "m.checkpoint.2" in run("train", SPEECH, "--features", 2, "-o", "m").stderr
    assert [Path(f"m.checkpoint.{i}").read_text() for i in (1, 2)] == ["days", "hours"]


def test_frames_too_wide_for_htk_itself_get_a_warning():
    labels = saved("a.lab", "0.0 0.5 a\n")
    assert "5000 bytes" in run("extract", SPEECH, "--labels", labels, "-o", "a.htk").stderr
    assert run("extract", SPEECH, "-o", "a.htk").stderr == ""


def test_an_archive_whose_key_starts_as_audio_does_can_be_written_again():
    for _ in range(2):
        run("extract", saved("FORMAL_01.wav", wav(sweep())), "-o", "ark:f.ark")
