"""sparsefeat.Model, which needs no daemon."""

import locale
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest
import sparsefeat

from audio import SPEECH, converted, encoded, samples_of, saved, wav
from programs import ROOT, matrix
from reference import random_model, read_model, write_model

SAMPLES = samples_of(SPEECH)


# A sanitised library cannot be loaded here, so the install step runs these.
needs_library = pytest.mark.skipif(
    "SPARSEFEAT_LIBRARY" not in os.environ, reason="SPARSEFEAT_LIBRARY is not set"
)


class Tensor:
    def __array__(self, dtype=None, copy=None):
        return SAMPLES[None] / np.float32(32768)


@needs_library
def test_every_kind_of_audio_gives_the_commands_bytes():
    model, long = sparsefeat.Model("english-2"), np.tile(SAMPLES, 30)
    expected = matrix("extract", SPEECH, "--model", "english-2")
    flac = saved("a.flac", converted(SPEECH.read_bytes(), "-t", "flac"))
    for audio in [SPEECH, flac, SPEECH.read_bytes()]:
        assert np.array_equal(model.features(audio), expected)
    for audio in [SAMPLES, Tensor(), np.array_split(SAMPLES, 7), np.stack([SAMPLES, SAMPLES])]:
        assert np.array_equal(model.features(audio, 16000), expected)
    wanted = matrix("extract", saved("long.wav", wav(long)), "--stage", "fbank", "--bands", 80)
    for audio in [("long.wav",), (long, 16000)]:
        assert np.array_equal(model.features(*audio, stage="fbank", bands=80), wanted)
    assert model.features(SAMPLES[:9], 16000).shape == (0, 512)
    whole = model.features(long, 16000, stage="mfcc")
    for count in (1023, 1024, 1025):  # round the size of its first array
        rows = model.features(long[: 240 + 160 * count], 16000, stage="mfcc")
        assert rows.flags.owndata and np.array_equal(rows, whole[:count])


@needs_library
def test_phones_are_the_daemons(daemon):
    model = sparsefeat.Model("english-2")
    assert model.phones(SPEECH) == list(sparsefeat.phones(SPEECH, socket=daemon.socket))
    assert len(model.phone_names) == 40


@needs_library
def test_onsets_are_the_daemons(daemon):
    served = list(sparsefeat.onsets(SPEECH, model="english-2", socket=daemon.socket))
    model = sparsefeat.Model("english-2")
    assert model.onsets(SPEECH) == model.onsets(np.array_split(SAMPLES, 99), 16000) == served != []


@needs_library
def test_faults_are_raised_and_warnings_given():
    model = sparsefeat.Model()
    with pytest.raises(sparsefeat.Error, match="not audio"):
        model.features(saved("a.wav", "this is no recording"))
    with pytest.raises(FileNotFoundError):
        model.features("absent.wav")
    with pytest.raises(sparsefeat.Error, match="has the id"):
        model.features(SPEECH, model_id="12345678")
    with pytest.raises(TypeError, match="colour"):
        model.features(SPEECH, colour="red")
    flac = converted(SPEECH.read_bytes(), "-t", "flac")
    with pytest.warns(sparsefeat.AudioWarning, match="truncated"):
        model.features(saved("cut.flac", flac[: len(flac) // 2]))


@needs_library
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_workers_while_another_thread_computes(method):
    model, stop = sparsefeat.Model(write_model("m", *random_model())), threading.Event()

    def resample():
        while not stop.is_set():
            model.features(SAMPLES[:100], 44101)

    other = threading.Thread(target=resample)
    other.start()
    try:
        with multiprocessing.get_context(method).Pool(4) as pool:
            results = pool.starmap_async(model.features, 8 * [(SAMPLES, 44100)], 1).get(60)
    finally:
        stop.set()
        other.join()
    assert all(np.array_equal(rows, model.features(SAMPLES, 44100)) for rows in results)
    kept = pickle.dumps(model)
    write_model("m", *random_model(3))
    with pytest.raises(sparsefeat.Error, match="has the id"):
        pickle.loads(kept)


@pytest.fixture
def decimal_comma(tmp_path, monkeypatch):
    """German numbers alone, since the whole locale is slow to compile. localedef warns of that."""
    source = saved("source", 'LC_NUMERIC\ncopy "de_DE"\nEND LC_NUMERIC\n')
    subprocess.run(["localedef", "--quiet", "--force", "-i", source, tmp_path / "de_DE"])
    monkeypatch.setenv("LOCPATH", str(tmp_path))
    previous = locale.setlocale(locale.LC_NUMERIC)
    locale.setlocale(locale.LC_NUMERIC, "de_DE")
    yield
    locale.setlocale(locale.LC_NUMERIC, previous)


@needs_library
def test_the_programs_locale_changes_no_number(decimal_comma):
    model = sparsefeat.Model("english-2")
    assert model.id == read_model(ROOT / "model/bundled/english-2.safetensors")[0]["id"]
    expected = matrix("extract", SPEECH, "--stage=fbank", "--low-freq=20.5", "--high-freq=-0.5")
    assert np.array_equal(
        model.features(SPEECH, stage="fbank", low_freq=20.5, high_freq=-0.5), expected
    )
    with pytest.raises(sparsefeat.Error, match="not '20,5'"):
        model.features(SPEECH, stage="fbank", low_freq="20,5")
    with pytest.raises(sparsefeat.Error, match=r"low-freq of 9000\.5 Hz"):
        model.features(SPEECH, stage="fbank", low_freq=9000.5)

    own = sparsefeat.Model(write_model("m", *random_model(cmvn="speaker")))
    mfcc = matrix("extract", SPEECH, "--stage=mfcc").astype(float)
    stats = [[*mfcc.sum(0), len(mfcc)], [*(mfcc**2).sum(0), 0]]
    expected = matrix("extract", SPEECH, "--model", "m")
    np.testing.assert_allclose(own.features(SPEECH, cmvn_stats=stats), expected, atol=1e-5)
    assert locale.localeconv()["decimal_point"] == ","


def test_without_the_library_the_error_says_how_to_get_it():
    env = {**os.environ, "SPARSEFEAT_LIBRARY": "absent.so", "PYTHONPATH": ROOT / "proto/python"}
    command = [sys.executable, "-c", "import sparsefeat; sparsefeat.Model()"]
    assert (
        "meson install" in subprocess.run(command, env=env, capture_output=True, text=True).stderr
    )


@needs_library
def test_a_path_gives_all_of_its_audio_or_an_error():
    model, m4a = sparsefeat.Model(), encoded(SPEECH.read_bytes(), "a.m4a")
    assert np.array_equal(model.features("a.m4a"), matrix("extract", "a.m4a"))
    for data in (2 * m4a, 2 * SPEECH.read_bytes(), 2 * converted(wav(SAMPLES), "-t", "flac")):
        with pytest.raises(sparsefeat.Error, match="would be missing"):
            model.features(saved("joined", data))
    with pytest.raises(sparsefeat.Error, match="--channel"):
        model.features(np.stack([SAMPLES, -SAMPLES], 1), 16000)


@needs_library
@pytest.mark.parametrize("is_direct", [False, True])
def test_a_harmless_signal_does_not_fail_the_wait_for_a_pipe(monkeypatch, is_direct):
    """Python reads a pipe itself. Taken for a file, it goes to the library, as from C."""
    os.mkfifo("pipe")
    monkeypatch.setattr(os.path, "isfile", lambda path: is_direct)
    previous = signal.signal(signal.SIGALRM, lambda *_: None)
    script = f"sleep 0.2; (head -c 9000 {SPEECH}; sleep 0.2; tail -c +9001 {SPEECH}) > pipe"
    with subprocess.Popen(script, shell=True):
        signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)
        try:
            rows = sparsefeat.Model().features("pipe")
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, previous)
    assert np.array_equal(rows, matrix("extract", SPEECH))
