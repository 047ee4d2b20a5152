"""No output harms an input, or a file that it should not."""

import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

import corpora
import reference
from audio import SPEECH, saved, sweep, wav
from programs import SPARSEFEAT, SPARSEFEATD, Daemon, has_file_open, matrix, run, wait_until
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


@contextmanager
def killed_while_writing(*arguments, through=()):
    with subprocess.Popen([*through, SPARSEFEAT, *arguments], stdin=subprocess.PIPE) as process:
        try:
            wait_until(lambda: has_file_open(process))
            yield
        finally:
            process.kill()


@pytest.mark.parametrize(
    "line", ["extract - -o a.npy", "extract - -o ark,scp:a.ark,a.scp", "phones - -o a.TextGrid"]
)
def test_a_killed_command_leaves_no_file(line):
    with killed_while_writing(*line.split()):
        pass
    assert os.listdir() == []


def test_without_unnamed_files_the_next_run_removes_what_a_killed_one_left():
    """As on NFS, opening the folder for an unnamed file fails."""
    as_on_nfs = "strace -D -o /dev/null -P . -e inject=openat:error=EOPNOTSUPP".split()
    line = f"ASAN_OPTIONS=detect_leaks=0 {' '.join(as_on_nfs)} sparsefeat extract {SPEECH} -o a.npy"
    with killed_while_writing("extract", "-", "-o", "a.npy", through=as_on_nfs):
        (in_use,) = os.listdir()
        assert shell(line).returncode == 0
        assert sorted(os.listdir()) == [in_use, "a.npy"]
    assert shell(line).returncode == 0
    assert os.listdir() == ["a.npy"] and np.array_equal(np.load("a.npy"), matrix("extract", SPEECH))


def test_frames_too_wide_for_htk_itself_get_a_warning():
    labels = saved("a.lab", "0.0 0.5 a\n")
    assert "5000 bytes" in run("extract", SPEECH, "--labels", labels, "-o", "a.htk").stderr
    assert run("extract", SPEECH, "-o", "a.htk").stderr == ""


def test_an_archive_whose_key_starts_as_audio_does_can_be_written_again():
    for _ in range(2):
        run("extract", saved("FORMAL_01.wav", wav(sweep())), "-o", "ark:f.ark")
