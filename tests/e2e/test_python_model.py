"""sparsefeat.Model, which needs no daemon."""

import locale
import multiprocessing
import os
import pickle
import subprocess
import sys
import threading

import numpy as np
import pytest
import sparsefeat

from audio import SPEECH, converted, samples_of, saved, wav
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
    model, long = sparsefeat.Model("english-1"), np.tile(SAMPLES, 30)
    expected = matrix("extract", SPEECH, "--model", "english-1")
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
    model = sparsefeat.Model("english-1")
    assert model.phones(SPEECH) == list(sparsefeat.phones(SPEECH, socket=daemon.socket))
    assert len(model.phone_names) == 40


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
    model = sparsefeat.Model("english-1")
    assert model.id == read_model(ROOT / "model/bundled/english-1.safetensors")[0]["id"]
    expected = matrix("extract", SPEECH, "--stage=fbank", "--low-freq=20.5", "--high-freq=-0.5")
    assert np.array_equal(
        model.features(SPEECH, stage="fbank", low_freq=20.5, high_freq=-0.5), expected
    )
    with pytest.raises(sparsefeat.Error, match="not '20,5'"):
        model.features(SPEECH, stage="fbank", low_freq="20,5")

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
