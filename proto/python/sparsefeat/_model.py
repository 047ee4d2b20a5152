"""The features in this process, through libsparsefeat. ctypes releases the GIL for each call."""

from __future__ import annotations

import ctypes
import functools
import itertools
import os
import warnings
import weakref
from ctypes import POINTER, c_char_p, c_double, c_float, c_int, c_size_t, c_void_p
from typing import Any, Iterator

import numpy as np

from . import _wire as wire
from ._audio import Audio, Chunk, pieces_of
from ._options import assignments, options_of
from ._samples import Samples

ERROR_BYTES = 1024
FIRST_ROWS = 1024


class CPhone(ctypes.Structure):
    _fields_ = [("start", c_double), ("end", c_double), ("name", c_char_p), ("confidence", c_float)]


class COnset(ctypes.Structure):
    _fields_ = [("start", c_double), ("name", c_char_p)]


SIGNATURES: dict[str, list[Any]] = {  # the result, then the arguments
    "engine_open": [c_void_p, c_char_p, c_char_p, c_size_t],
    "engine_close": [None, c_void_p],
    "engine_model_id": [c_char_p, c_void_p],
    "engine_phone_name": [c_char_p, c_void_p, c_size_t],
    "extractor_open": [c_void_p, c_void_p, POINTER(c_char_p), c_char_p, c_size_t],
    "extractor_open_file": [c_void_p, c_void_p, c_char_p, POINTER(c_char_p), c_char_p, c_size_t],
    "extractor_close": [None, c_void_p],
    "extractor_width": [c_size_t, c_void_p],
    "extractor_push": [c_int, c_void_p, c_char_p, c_size_t],
    "extractor_end": [c_int, c_void_p],
    "extractor_pull": [c_int, c_void_p, c_void_p, c_size_t, POINTER(c_size_t)],
    "extractor_phone": [POINTER(CPhone), c_void_p],
    "extractor_onset": [POINTER(COnset), c_void_p],
    "extractor_error": [c_char_p, c_void_p],
    "extractor_warning": [c_char_p, c_void_p],
}


@functools.lru_cache(maxsize=None)
def library() -> ctypes.CDLL:
    try:
        loaded = ctypes.CDLL(os.environ.get("SPARSEFEAT_LIBRARY") or "libsparsefeat.so.0")
        for name, (result, *arguments) in SIGNATURES.items():
            function = getattr(loaded, f"sfe_{name}")
            function.restype, function.argtypes = result, arguments
    except (OSError, AttributeError) as cause:
        raise wire.Error(
            f"sparsefeat.Model needs libsparsefeat 0.3 or later ({cause}). Install the Debian "
            "package, or run `sudo meson install -C build && sudo ldconfig` in the source, or set "
            "SPARSEFEAT_LIBRARY to the library's path."
        ) from cause
    return loaded


def opened(function: Any, *arguments: Any) -> int:
    error = ctypes.create_string_buffer(ERROR_BYTES)
    handle: int | None = function(*arguments, error, ERROR_BYTES)
    if not handle:
        raise wire.Error(error.value.decode(errors="replace"))
    return handle


def c_strings(texts: list[bytes]) -> Any:
    return (c_char_p * (len(texts) + 1))(*texts, None)


class Extractor:
    """Gathers one recording's frames, phones and onsets."""

    def __init__(self, handle: int) -> None:
        self.handle, self.count = handle, 0
        self.phones: list[wire.Phone] = []
        self.onsets: list[wire.Onset] = []
        self.rows = np.empty((FIRST_ROWS, library().sfe_extractor_width(handle)), np.float32)

    def check(self, status: int) -> None:
        if status != 0:
            raise wire.Error(library().sfe_extractor_error(self.handle).decode(errors="replace"))
        while text := library().sfe_extractor_warning(self.handle):
            warnings.warn(text.decode(errors="replace"), wire.AudioWarning, stacklevel=5)

    def pull(self) -> None:
        count = c_size_t()
        while True:
            room = self.rows[self.count :]
            self.check(
                library().sfe_extractor_pull(self.handle, room.ctypes.data, len(room), count)
            )
            self.count += count.value
            while phone := library().sfe_extractor_phone(self.handle):
                found = phone.contents
                self.phones.append(
                    wire.Phone(found.start, found.end, found.name.decode(), found.confidence)
                )
            while onset := library().sfe_extractor_onset(self.handle):
                self.onsets.append(wire.Onset(onset.contents.start, onset.contents.name.decode()))
            if self.count < len(self.rows):
                return
            self.rows.resize((2 * self.count, self.rows.shape[1]), refcheck=False)

    def take(self, chunks: Iterator[Chunk]) -> None:
        for chunk in chunks:
            for piece in pieces_of(chunk):
                self.check(library().sfe_extractor_push(self.handle, bytes(piece), len(piece)))
                self.pull()
        self.check(library().sfe_extractor_end(self.handle))


class Model:
    """A bundled model by its name, or a model file; by default english-2. It needs no daemon.

    Threads may share it. It pickles as its name and its id, and works after a fork.
    """

    def __init__(self, name: str | os.PathLike[str] = "english-2") -> None:
        self._engine = opened(library().sfe_engine_open, os.fsencode(name))
        weakref.finalize(self, library().sfe_engine_close, self._engine).atexit = False
        is_bundled = os.fspath(name) in ("english-2", "english-1", "speech-1")
        self._name = os.fspath(name) if is_bundled else os.path.abspath(name)
        self.id: str = library().sfe_engine_model_id(self._engine).decode()
        names = (library().sfe_engine_phone_name(self._engine, i) for i in itertools.count())
        self.phone_names = tuple(name.decode() for name in itertools.takewhile(bool, names))

    def __getstate__(self) -> tuple[str, str]:
        return self._name, self.id

    def __setstate__(self, state: tuple[str, str]) -> None:
        name, model_id = state
        Model.__init__(self, name)
        self._check_id(model_id)

    def _check_id(self, model_id: str | None) -> None:
        if model_id and not self.id.startswith(model_id.lower()):
            raise wire.Error(f"{self._name} has the id {self.id:.12}, not {model_id:.12}")

    def _extract(self, audio: Audio, rate: int | None, keywords: dict[str, Any]) -> Extractor:
        self._check_id(keywords.pop("model_id", None))
        if "model" in keywords:
            raise TypeError("the model is the one that Model was given")
        options, c = options_of(rate, keywords), library()
        samples = Samples(rate, options, is_live=False)
        # Python reads a pipe itself, so that Ctrl-C can interrupt the wait.
        if isinstance(audio, (str, os.PathLike)) and os.path.isfile(audio):
            samples.take(b"")  # to refuse a rate
            chunks = None
            settings = c_strings(assignments(options, None))
            handle = opened(c.sfe_extractor_open_file, self._engine, os.fsencode(audio), settings)
        else:
            rest = samples.read(audio)
            chunks = itertools.chain([next(rest, b"")], rest)  # The first decides the format.
            settings = c_strings(assignments(options, samples.raw))
            handle = opened(c.sfe_extractor_open, self._engine, settings)
        try:
            extractor = Extractor(handle)
            if chunks is not None:
                extractor.take(chunks)
            extractor.pull()
        finally:
            c.sfe_extractor_close(handle)
        return extractor

    def features(self, audio: Audio, rate: int | None = None, **options: Any) -> wire.Frames:
        """As sparsefeat.features, with the same bytes. A path may be in any format that the
        sparsefeat command reads."""
        extractor = self._extract(audio, rate, options)
        rows = extractor.rows
        wire.check_has_rows(rows.shape[1])
        if len(rows) == FIRST_ROWS:  # if shrunk, malloc would map fresh pages for every call
            return rows[: extractor.count].copy()
        rows.resize((extractor.count, rows.shape[1]), refcheck=False)
        return rows

    def phones(self, audio: Audio, rate: int | None = None, **options: Any) -> list[wire.Phone]:
        """The phones of a whole recording, from a model with a phone head."""
        return self._extract(audio, rate, {**options, "stage": "phones"}).phones

    def onsets(self, audio: Audio, rate: int | None = None, **options: Any) -> list[wire.Onset]:
        """The onsets that a live stream of this recording would give."""
        return self._extract(audio, rate, {**options, "stage": "onsets"}).onsets
