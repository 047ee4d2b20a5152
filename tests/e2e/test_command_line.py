"""Usage, output formats, and what is left on disk."""

import os
import re
import resource
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

from audio import SPEECH, saved, sweep, wav
from programs import ROOT, SPARSEFEAT, SPARSEFEATD, has_file_open, matrix, refusal, run, wait_until


def test_every_command_has_help_with_an_example_and_a_version():
    names = re.findall(r"^  ([a-z]+)  ", run("--help").stdout.decode(), re.M)
    assert {"stream", "extract", "train", "info"} <= set(names)
    for command in [[SPARSEFEAT], [SPARSEFEATD], *([SPARSEFEAT, name] for name in names)]:
        assert re.search(
            rb"Example:\n  .*sparsefeat", subprocess.check_output([*command, "--help"])
        )
        assert re.fullmatch(
            rb"sparsefeatd? [\d.]+\n", subprocess.check_output([*command, "--version"])
        )


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ("", "Usage"),
        ("sing", "unknown command 'sing'"),
        ("extract a.wav", "--output"),
        ("extract -o a.npy", "INPUT"),
        ("extract a.wav b.wav -o a.npy", "its output is a folder"),
        ("stream a.wav b.wav -o a.npy", "unexpected argument 'b.wav'"),
        ("extract a.wav -o a.f32 --dtype float16", "contradicts"),
        ("extract a.wav -o a.f16 --dtype float32", "contradicts"),
        ("extract a.wav -o a.npy --loud", "--loud"),
        ("extract a.wav -o a.npy --stage plp", "known: mfcc, deltas, features"),
        ("extract a.wav -x5 -o a.npy", "'-x'"),
        ("extract a.wav -o ark,scp:a,./a", "a file of its own"),
        ("extract a.wav -o a.xls", "--format"),
        ("stream a.wav -o a.npy --chunk-bytes 0", "--chunk-bytes"),
        ("stream a.wav -o a.npy --raw s17:1:1", "s16le"),
        ("train corpus -o m --features many", "many"),
    ],
)
def test_wrong_usage(arguments, cause):
    assert cause in refusal(*arguments.split(), status=2)


def test_formats_hold_the_same_numbers():
    for name in ["a.npy", "a.CSV", "a.f32"]:
        run("extract", SPEECH, "-o", name)
    run("extract", SPEECH, "-o", "raw.npy", "--format", "raw")
    rows = np.load("a.npy")
    assert rows.dtype == "<f4" and np.array_equal(rows, matrix("extract", SPEECH))
    assert np.array_equal(np.loadtxt("a.CSV", "<f4", delimiter=","), rows)
    assert Path("a.f32").read_bytes() == Path("raw.npy").read_bytes() == rows.tobytes()


def test_a_folder_gives_the_same_tree_and_a_bad_file_spoils_only_itself():
    for name in ["in/a.wav", "in/deep/er/b.c.WAV", "in/.hidden.wav", "in/.git/x.wav"]:
        saved(name, SPEECH.read_bytes())
    saved("in/notes.txt", "no audio")
    saved("in/bad.wav", "no audio at all")
    assert "in/bad.wav" in run("extract", "in/", "-o", "out", status=1).stderr
    files = sorted(path for path in Path("out").rglob("*") if path.is_file())
    assert files == [Path("out/a.npy"), Path("out/deep/er/b.c.npy")]
    assert all(np.array_equal(np.load(path), matrix("extract", SPEECH)) for path in files)


def test_an_unwritable_output_is_named():
    assert "absent/a.npy: cannot write" in refusal("extract", SPEECH, "-o", "absent/a.npy")
    assert "No space left" in refusal("extract", SPEECH, "-o", "/dev/full")


def test_a_failure_leaves_the_old_output():
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50000, 50000))

    old = saved("a.npy", "precious")
    assert "a.npy: cannot write" in refusal(
        "extract", SPEECH, "-o", old, preexec_fn=limit_file_size
    )
    assert old.read_text() == "precious"


def test_ctrl_c_leaves_nothing():
    with subprocess.Popen(
        [SPARSEFEAT, "extract", "-", "-o", "a.npy"], stdin=subprocess.PIPE
    ) as process:
        wait_until(lambda: has_file_open(process))
        process.send_signal(signal.SIGINT)
        process.stdin.close()
        assert process.wait(30) == -signal.SIGINT
    assert os.listdir() == []


def test_the_input_is_never_the_output():
    audio = saved("a", SPEECH.read_bytes())
    assert "both" in refusal("extract", audio, "-o", "./a", status=2)


def test_a_linked_output_stays_a_link():
    Path("link.npy").symlink_to(saved("real.npy", "old"))
    run("extract", SPEECH, "-o", "link.npy")
    assert Path("link.npy").is_symlink() and len(np.load("real.npy")) == 108


def test_a_file_name_cannot_drive_the_terminal():
    assert "a?[2J?b" in refusal("extract", "a\x1b[2J\nb", "-o", "a.npy")


def test_a_closed_pipe_ends_the_command_quietly_and_leaves_nothing():
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run(
        [SPARSEFEAT, "extract", SPEECH, "-o", "ark,scp:a.ark,-"],
        stdout=writer,
        stderr=subprocess.PIPE,
    )
    os.close(writer)
    assert (result.returncode, result.stderr, os.listdir()) == (-signal.SIGPIPE, b"", [])


@pytest.mark.parametrize(
    "line, meant",
    [
        ("extarct", "extract?"),
        ("phone", "phones?"),
        ("extract --modle m", "--model?"),
        ("train --epoch_s=2", "--epochs?"),
    ],
)
def test_a_mistyped_word_gets_a_suggestion(line, meant):
    assert f"did you mean {meant}" in refusal(*line.split(), status=2)
    assert "did you mean" not in refusal("xylophone", status=2)


def test_help_takes_a_command():
    assert run("help", "extract").stdout == run("extract", "--help").stdout


def test_info_describes_a_classifier():
    said = run("info", ROOT / "tests/data/released/rbf.safetensors").stdout.decode()
    assert "sparsefeat classifier" in said and "rbf" in said and "C F P V" in said


def test_several_recordings_or_one_go_to_a_folder_with_their_warnings_summed_up():
    paths = [saved(f"in/{i}.wav", wav(sweep(8000), 8000)) for i in range(20)]
    said = run("extract", *paths, "-o", "all").stderr
    assert said.count("\n") == 4 and "17 more like: upsampling" in said
    run("extract", paths[7], "-o", "one/")
    assert Path("one/7.npy").read_bytes() == Path("all/7.npy").read_bytes()
    run("phones", paths[7], "-o", "one")
    assert Path("one/7.phn").exists()


def test_warnings_that_differ_in_their_numbers_are_summed_up():
    paths = [saved(f"in/{i}.wav", wav(sweep())[: 4000 + 700 * i]) for i in range(20)]
    assert run("extract", *paths, "-o", "all").stderr.count("\n") == 4
