"""Arrays and other objects that are easily taken for audio, at every entry point."""

import array
import asyncio
import io
import os
import warnings

import numpy as np
import pytest
import sparsefeat

from audio import SPEECH, samples_of

SAMPLES = samples_of(SPEECH)
MFCC = {"stage": "mfcc"}


@pytest.fixture(autouse=True)
def served(in_own_folder, daemon, monkeypatch):
    monkeypatch.setenv("SPARSEFEAT_SOCKET", daemon.socket)


def features(audio, **options):
    return sparsefeat.features(audio, 16000, **MFCC, **options).tobytes()


def phones(audio, **options):
    return list(sparsefeat.phones(audio, 16000, **options))


def stream(audio, **options):
    return np.vstack(list(sparsefeat.Stream(audio, 16000, **MFCC, **options))).tobytes()


def pushed(audio, **options):
    with sparsefeat.Stream(rate=16000, **MFCC, **options) as live:
        live.push(audio)
        live.end()
        return np.vstack(list(live)).tobytes()


def under_asyncio(audio, **options):
    async def listen():
        async with sparsefeat.AsyncStream(rate=16000, **MFCC, **options) as live:
            live.push(audio)
            live.end()
            return np.vstack([block.frames async for block in live]).tobytes()

    return asyncio.run(listen())


def model_features(audio, **options):
    return sparsefeat.Model().features(audio, 16000, **MFCC, **options).tobytes()


def model_phones(audio, **options):
    return sparsefeat.Model("english-2").phones(audio, 16000, **options)


# A sanitised library cannot be loaded here, so the install step runs these.
MODEL = [model_features, model_phones] if "SPARSEFEAT_LIBRARY" in os.environ else []
WHOLE, LIVE = [features, phones, stream, *MODEL], [pushed, under_asyncio]


@pytest.mark.parametrize("entry", WHOLE)
def test_int32_that_holds_16_bit_samples_is_refused(entry):
    narrow = SAMPLES.astype("i4")
    for audio in [
        narrow,
        narrow * 8,
        narrow * 10,
        np.array_split(narrow, 5),
        np.array([-32768, 32767], ">i4"),
    ]:
        with pytest.raises(ValueError, match="16-bit range"):
            entry(audio)


@pytest.mark.parametrize("entry", [features, *MODEL])
def test_a_recording_in_lazy_chunks_is_judged_at_its_end(entry):
    narrow = SAMPLES.astype("i4")
    with pytest.raises(ValueError, match="16-bit range"):
        entry(iter([narrow, narrow]))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert entry(iter([narrow, narrow << 16])) == entry(np.r_[narrow, narrow << 16])


@pytest.mark.parametrize("entry", LIVE)
@pytest.mark.parametrize("length", [8000, None], ids=["short", "long"])
def test_live_it_is_warned_of_once(entry, length):
    with pytest.warns(sparsefeat.AudioWarning, match="16-bit range") as given:
        entry(SAMPLES[:length].astype("i4"))
    assert len(given) == 1


@pytest.mark.parametrize("entry", WHOLE + LIVE)
def test_quiet_int32_is_used_with_a_warning_of_24_bit_samples(entry):
    for low_bits in [0, np.arange(len(SAMPLES), dtype="i4") % 256]:
        quiet = SAMPLES.astype("i4") << 8 | low_bits
        with pytest.warns(sparsefeat.AudioWarning, match="samples << 8") as given:
            assert entry(quiet) == entry(quiet / 2**31)
        assert len(given) == 1


def test_the_warning_does_not_wait_for_the_end():
    with pytest.warns(sparsefeat.AudioWarning, match="16-bit range"):
        with sparsefeat.Stream(rate=16000, **MFCC) as live:
            live.push(SAMPLES.astype("i4"))
            next(live)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("entry", WHOLE + LIVE)
def test_what_gives_the_same_result_as_int16(entry):
    expected = entry(SAMPLES)
    assert entry(array.array("h", SAMPLES)) == expected
    assert entry(SAMPLES.astype("i4") << 16) == expected
    assert entry(np.zeros(20000, "i4")) == entry(np.zeros(20000, "i2"))
    assert entry(np.stack([0 * SAMPLES, 0 * SAMPLES, SAMPLES]), channel=2) == expected
    four = np.stack([SAMPLES, 0 * SAMPLES, SAMPLES, 0 * SAMPLES], axis=1) / 32768
    assert entry(four, channel="all") == entry(SAMPLES / 65536)


@pytest.mark.parametrize("entry", WHOLE + LIVE)
@pytest.mark.parametrize("shape", [(3, 16000), (93, 512), (16000, 3), (2, 40)], ids=str)
def test_over_two_channels_must_be_asked_for(entry, shape):
    with pytest.raises(ValueError, match="channel='all'") as caught:
        entry(np.resize(SAMPLES, shape))
    assert str(shape) in str(caught.value)


class SoundFile:
    def read(self, frames=-1):
        return SAMPLES[:frames] / 32768


@pytest.mark.parametrize("entry", WHOLE)
def test_each_wrong_source_is_named_with_what_to_give(entry):
    for audio, said in [
        (SAMPLES.tolist(), r"not int; .*numpy.array\(samples, 'int16'\)"),
        (list(SAMPLES), r"not int16; .*numpy.array"),
        ({"array": SAMPLES, "sampling_rate": 16000}, r"type dict: .*audio\['array'\]"),
        (SoundFile(), r"type SoundFile: .*file.read\(\)"),
        (io.StringIO("RIFF"), "type StringIO: .*'rb'"),
        (1.5, "type float: give a path"),
    ]:
        with pytest.raises(TypeError, match=said):
            entry(audio)


@pytest.mark.parametrize("entry", LIVE)
def test_each_wrong_chunk_is_named(entry):
    for chunk, said in [([1, 2], "not list; .*numpy.array"), (SAMPLES[0], "not int16; ")]:
        with pytest.raises(TypeError, match=said):
            entry(chunk)


def test_asyncio_names_a_source_that_it_cannot_await():
    with pytest.raises(TypeError, match="type ndarray: give a StreamReader"):
        sparsefeat.AsyncStream(SAMPLES, 16000)
