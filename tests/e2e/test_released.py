"""What users of a release rely on. A `make` beside the stored files says where they came from.

A failure here is a break of compatibility: fix the code, not the test. Only what the manual
shows is pinned."""

import inspect
import re
import shutil
import socket
import subprocess

import numpy as np
import pytest
import sparsefeat

import reference
from audio import BOOK, SPEECH, VOICE
from programs import BUILD, ROOT, SPARSEFEAT, SPARSEFEATD, Daemon, matrix, run
from wire import STATUS, Connection

RELEASED = ROOT / "tests/data/released"
SPEECH_1 = "fa3c4a1796ac4e36fec37f75b0f0576c28bec476183e7845e562d68c5a7a0c9b"
ENGLISH_1 = "71ce51bf8ff52dc51a6ccfbf39676ddc1585f672a9051ae775273bf63fe5c3c2"
ENGLISH_2 = "d67890411d2e6d68df92c07a693f1278eb82057607ff42ac27a40a8826fe73bd"
SENTENCE = next(BOOK.glob("*0880.wav"))


def assert_stored(rows, name):
    """The tolerance is for the last bits, which differ between processors."""
    stored = np.load(RELEASED / f"{name}.npy")
    assert rows.shape == stored.shape
    assert np.abs(rows - stored).max() < 2e-5 * max(1, stored.max())


def id_of(*model):
    return run("info", *model).stdout.split()[1].decode()


def test_a_daemon_with_no_settings_serves_every_bundled_model(daemon):
    served = {model["name"]: model["id"] for model in daemon.status()["models"]}
    assert served == {"english-2": ENGLISH_2, "english-1": ENGLISH_1, "speech-1": SPEECH_1}
    assert id_of() == next(iter(served.values())) == ENGLISH_2


def test_speech_1_keeps_its_id_and_rows():
    assert id_of("speech-1") == SPEECH_1
    rows = matrix("extract", next(BOOK.glob("*0870.wav")), "--model", "speech-1")
    assert_stored(rows[::16], "speech-1")


@pytest.mark.parametrize(
    "name", ["normalised", "log", "sigmoid", "triangle", "sparse-code", "two-layers"]
)
def test_a_stored_model_keeps_its_id_and_rows(name):
    model = RELEASED / f"{name}.safetensors"
    assert id_of(model) == reference.read_model(model)[0]["id"]
    assert_stored(matrix("extract", SPEECH, "--model", model)[::16], name)


def phone_of_each_frame(table):
    rows = [line.split("\t") for line in table.splitlines()]
    ends = [float(end) for _, end, _ in rows]
    return np.array([name for *_, name in rows])[
        np.searchsorted(ends, np.arange(0.01, ends[-1], 0.01))
    ]


def assert_stored_rows_and_phones(model, audio, name):
    """Another processor may round a value of an integer layer the other way, which moves a feature
    by up to 0.01, and perhaps a boundary."""
    rows = matrix("extract", audio, "--model", model, "--stage", "features,posteriors")[::16]
    stored = np.load(RELEASED / f"{name}.npy")
    assert rows.shape == stored.shape
    differences = np.abs(rows - stored)
    assert differences.max() < 0.03 and differences.mean() < 1e-4
    heard = phone_of_each_frame(run("phones", audio, "--model", model).stdout.decode())
    wanted = phone_of_each_frame((RELEASED / f"{name}.tsv").read_text())
    assert len(heard) == len(wanted) and np.mean(heard == wanted) > 0.99


def test_english_1_keeps_its_id_rows_and_phones():
    assert id_of("english-1") == ENGLISH_1
    assert_stored_rows_and_phones("english-1", SENTENCE, "0.2.0/english-1")


def test_english_2_keeps_its_id_rows_and_phones():
    assert id_of("english-2") == ENGLISH_2
    assert_stored_rows_and_phones("english-2", SENTENCE, "0.3.0/english-2")


def test_a_stored_model_with_a_head_keeps_its_id_rows_and_phones():
    model = RELEASED / "0.2.0/head.safetensors"
    assert id_of(model) == reference.read_model(model)[0]["id"]
    assert_stored_rows_and_phones(model, VOICE / "wav/ru_0005.wav", "0.2.0/head")


def test_a_stored_model_with_offsets_keeps_its_id_and_rows():
    model = RELEASED / "0.2.0/offsets.safetensors"
    assert id_of(model) == reference.read_model(model)[0]["id"]
    assert_stored(matrix("extract", SENTENCE, "--model", model)[::16], "0.2.0/offsets")


def test_a_stored_model_of_a_matrix_keeps_its_rows():
    model = RELEASED / "matrix.safetensors"
    assert_stored(matrix("transform", RELEASED / "examples.npy", "--model", model), "matrix")


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_a_stored_classifier_keeps_its_answers(kernel):
    with Daemon("--model", "english-2", "--model", RELEASED / "normalised.safetensors") as daemon:
        options = ["--classifier", RELEASED / f"{kernel}.safetensors", "--socket", daemon.socket]
        lines = run("classify", VOICE / "wav/ru_0005.wav", *options).stdout.decode().splitlines()
    assert [line.split("\t")[2] for line in lines] == (
        RELEASED / f"{kernel}.txt"
    ).read_text().split()


def test_the_bytes_of_an_exchange(daemon):
    """One frame of zeros, whose MFCCs are the same on every processor, and then a mistake."""
    requests = bytes.fromhex("53460101 1d000000") + b"raw=s16le:16000:1\0stage=mfcc\0"
    requests += bytes.fromhex("53460102 20030000") + bytes(800)
    requests += 2 * bytes.fromhex("53460103 00000000")
    description = "53460181 54000000 0d000000 803e0000 90010000 a0000000 00000000"
    frames = "53460182 3c000000 00000000 00000000 02147fc1 00000036 00000000 000080b6"
    frames += "000000b6 00000000 00000000 000080b6 0000e0b7 00000000 000000b7 00000000 00004037"
    done = "53460183 08000000 01000000 00000000"
    replies = bytes.fromhex(description) + ENGLISH_2.encode() + bytes.fromhex(frames + done)
    with socket.socket(socket.AF_UNIX) as client:
        client.connect(daemon.socket)
        client.sendall(requests)
        received = client.makefile("rb").read()
    assert received[: len(replies)] == replies
    error = received[len(replies) :]  # its text is for a person, and may change
    assert (error[:4].hex(), error[8:12].hex()) == ("53460185", "01000000")


def test_the_members_of_a_report(daemon):
    members = """version uptime_seconds workers models connections_limit connections_open
    connections streams_open streams_started streams_completed frames audio_bytes
    reloads_succeeded reloads_failed errors latency"""
    with Connection(daemon.socket) as client:
        assert set(members.split()) <= set(client.ask(STATUS))


def test_the_interface_of_the_c_libraries():
    source = RELEASED / "interface.c"
    subprocess.run(["cc", "-fsyntax-only", "-I", ROOT, source], check=True)
    libraries = [BUILD / "model/libsparsefeat.so.0", BUILD / "proto/libsparsefeat-client.so.0"]
    listing = ["nm", "--dynamic", "--defined-only", "--just-symbols", *libraries]
    exported = re.findall(r"^sfe_\w+", subprocess.check_output(listing, text=True), re.M)
    released, added_since = re.findall(r"(sfe_\w+)\(", source.read_text()), ["sfe_extractor_onset"]
    assert sorted(exported) == sorted(released + added_since)


def test_the_interface_of_the_python_package():
    keywords = {"socket", "model", "model_id", "stage", "form", "raw", "channel", "strict_rate"}
    for entry in (sparsefeat.features, sparsefeat.Stream):
        names = list(inspect.signature(entry).parameters)
        assert names[:2] == ["audio", "rate"] and keywords | {"cmvn_stats"} <= set(names)
    assert {"AudioWarning", "Error"} <= set(sparsefeat.__all__)


def test_the_released_options_still_exist():
    """A line has the command, the option, with = if it takes a value, and any short form."""
    listed = (RELEASED / "options.txt").read_text().splitlines()
    found = []
    for name in {line.split()[0] for line in listed}:
        command = [SPARSEFEATD] if name == "sparsefeatd" else [SPARSEFEAT, name]
        text = subprocess.check_output([*command, "--help"], text=True)
        for short, long, value in re.findall(r"^  (?:(-.), )?(--[a-z-]+)( [A-Z[])?", text, re.M):
            found.append(f"{name} {long}{'=' * bool(value)} {short}".strip())
    assert set(listed) - set(found) == set()


@pytest.mark.parametrize("name", ["model/bundled/speech-1.safetensors", "link"])
def test_rebuild_model_does_not_overwrite_a_bundled_model(tmp_path, name):
    shutil.copytree(ROOT / "scripts", "scripts")
    shutil.copytree(ROOT / "model/bundled", "model/bundled")
    (tmp_path / "link").symlink_to("model/bundled/speech-1.safetensors")
    result = subprocess.run(
        ["scripts/rebuild-model", "speech-1", name], capture_output=True, text=True
    )
    assert result.returncode == 2 and "never changes" in result.stderr
