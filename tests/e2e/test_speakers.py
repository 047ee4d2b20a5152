"""Speaker CMVN: measured by extract, or given as Kaldi's statistics."""

import struct
import subprocess

import numpy as np
import pytest

from audio import RECORDINGS, saved
from programs import Daemon, from_environment, matrix, refusal, run
from reference import random_model, write_model
from tables import read_ark

CARDS = [RECORDINGS / f"cards/00{number}.wav" for number in [1, 2, 3]]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("speaker") / "model.safetensors"
    write_model(path, *random_model(cmvn="speaker"))
    return path


def statistics(*recordings):
    mfcc = np.vstack([matrix("extract", path, "--stage", "mfcc") for path in recordings])
    mfcc = mfcc.astype(float)
    return np.array([[*mfcc.sum(0), len(mfcc)], [*(mfcc**2).sum(0), 0]])


def as_text(stats):
    return " [" + "".join("\n  " + " ".join(map(repr, row.tolist())) for row in stats) + " ]\n"


def as_binary(stats, kind="D"):
    head = struct.pack("<5sbibi", f"\0B{kind}M ".encode(), 4, len(stats), 4, stats.shape[1])
    return head + stats.astype("<" + kind.lower()).tobytes()


def given(model, recording, stats):
    return matrix("extract", recording, "--model", model, "--cmvn-stats", stats)


def test_speakers_are_measured_over_the_whole_corpus(model):
    saved("data/wav.scp", "".join(f"u{index} {path}\n" for index, path in enumerate(CARDS)))
    saved("data/utt2spk", "u0 first\nu1 second\nu2 first\n")
    whole = run("extract", "data", "--model", model, "-o", "ark:-", "-j", 2).stdout
    shards = [
        run("extract", "data", "--model", model, "-o", "ark:-", "--shard", f"{number}/3").stdout
        for number in [1, 2, 3]
    ]
    assert b"".join(shards) == whole
    first = saved("first", as_binary(statistics(CARDS[0], CARDS[2])))
    np.testing.assert_allclose(read_ark(whole)["u2"], given(model, CARDS[2], first), atol=1e-5)


def test_one_recording_is_its_own_speaker(model):
    rows = matrix("extract", CARDS[0], "--model", model)
    own = saved("own", as_binary(statistics(CARDS[0])))
    np.testing.assert_allclose(rows, given(model, CARDS[0], own), atol=1e-5)
    piped = matrix("extract", "-", "--model", model, stdin=CARDS[0].read_bytes())
    assert np.array_equal(piped, rows)


def test_statistics_are_read_in_each_of_kaldi_s_forms(model):
    stats = statistics(CARDS[1])
    rows = given(model, CARDS[0], saved("binary", as_binary(stats)))
    assert not np.allclose(rows, matrix("extract", CARDS[0], "--model", model), atol=1e-3)
    saved("text", as_text(stats))
    saved("crlf", as_text(stats).replace("\n", " \r\n"))
    saved("float", as_binary(stats, "F"))
    saved("cmvn.ark", b"anna " + as_binary(stats) + b"ben " + as_binary(2 * stats))
    for place in ["text", "crlf", "float", "cmvn.ark:5"]:
        np.testing.assert_allclose(given(model, CARDS[0], place), rows, atol=1e-5)
    with Daemon("--model", model) as daemon:
        streamed = matrix("stream", CARDS[0], "--socket", daemon.socket, "--cmvn-stats", "binary")
    assert np.array_equal(streamed, rows)


def test_statistics_made_by_kaldi(model):
    compute = from_environment("SPARSEFEAT_KALDI") / "compute-cmvn-stats"
    run("extract", CARDS[0], "--stage", "mfcc", "-o", "ark:mfcc.ark")
    own = matrix("extract", CARDS[0], "--model", model)
    for binary in ["true", "false"]:
        subprocess.run([compute, f"--binary={binary}", "ark:mfcc.ark", "stats"], check=True)
        np.testing.assert_allclose(given(model, CARDS[0], "stats"), own, atol=1e-4)


@pytest.mark.parametrize(
    "data, cause",
    [
        (b"", "two rows"),
        (b"anna " + as_binary(np.ones((2, 14))), "FILE:OFFSET"),
        (as_binary(np.ones((2, 14)))[:-1], "two rows"),
        (as_text(np.ones((4, 14))), "two rows"),
        (as_text(np.ones((2, 500))), "two rows"),
        (as_text(np.zeros((2, 14))), "at least one frame"),
        (as_text(np.ones((2, 40))), "39 cepstra"),
    ],
    ids=range(7),
)
def test_wrong_statistics_are_refused(model, data, cause):
    options = ["--model", model, "--cmvn-stats", saved("stats", data)]
    assert refusal("extract", CARDS[0].parent, "-o", "out", *options).count(cause) == 1
