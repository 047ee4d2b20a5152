"""Checks the chunks of one recording, and finds the format of those that are arrays."""

from __future__ import annotations

import math
import warnings
from typing import Any, Iterator

import numpy as np
from numpy.typing import NDArray

from ._audio import BYTES, Chunk, chunks_of, is_array, not_a_chunk
from ._wire import AudioWarning

MAX_CHANNELS = 1024
LIKELY_CHANNELS = 64
FEW_CHANNELS = 8
ENCODINGS = {
    "uint8": "u8",
    "int8": "s8",
    "int16": "s16le",
    "int32": "s32le",
    "float32": "f32le",
    "float64": "f64le",
}
RANGE_16, RANGE_24 = 1 << 15, 1 << 23
HOLDS_16_BITS = (
    "the int32 samples never leave the 16-bit range, or a small multiple of it, which is nearly "
    "silence at a full scale of 2**31; if they are 16-bit samples, give samples / 32768"
)
MAY_HOLD_24_BITS = (
    "the int32 samples never leave the 24-bit range, which is 48 dB below their full scale of "
    "2**31; if they are 24-bit samples, give samples << 8"
)


class Samples:
    """Makes each chunk bytes, or an array of (samples,) or (samples, channels).

    The first chunk sets `raw`, the format that all must have, which is None for bytes. Live audio
    may yet grow louder and cannot be given again, so it is warned of where a recording is refused.
    """

    def __init__(self, rate: int | None, options: dict[str, str], is_live: bool) -> None:
        self.rate, self.is_live = rate, is_live
        self.channel = options.get("channel")
        self.raw = self._empty_format()
        self.has_begun = False
        self.has_channels_first: bool | None = None
        self.watches_level = True
        self.quiet_samples = 0  # of int32 audio in the 24-bit range, since it was first not zero
        self.peak = self.step = 0  # their greatest magnitude, and greatest common divisor

    def _empty_format(self) -> str | None:
        """A format that suits the options, for audio that has no chunk at all."""
        if self.rate is None:
            return None
        last_channel = int(self.channel) if self.channel and self.channel.isdecimal() else 0
        return f"s16le:{self.rate:.10g}:{last_channel + 1}"

    def read(self, audio: Any) -> Iterator[Chunk]:
        """The chunks of any audio. What is already in memory is all checked before any is given."""
        if is_array(audio) or isinstance(audio, (list, tuple)):
            self.is_live = False
            chunks = [self.take(chunk) for chunk in chunks_of(audio)]
            self.finish()
            yield from chunks
        else:
            yield from map(self.take, chunks_of(audio))
            self.finish()

    def take(self, given: Any) -> Chunk:
        chunk: Chunk
        if isinstance(given, BYTES):
            if self.rate is not None:
                raise ValueError(
                    "rate is for arrays; for headerless bytes give raw='s16le:16000:1'"
                )
            chunk, raw = given, None
        elif is_array(given):
            chunk = self._arrange(np.asarray(given))
            raw = self._format_of(chunk)
            self._watch_level(chunk)
        else:
            raise not_a_chunk(given)
        if self.has_begun and raw != self.raw:
            raise ValueError(f"the audio changed from {self.raw} to {raw}")
        self.raw, self.has_begun = raw, True
        return chunk

    def finish(self) -> None:
        if not self.watches_level or not self.quiet_samples:
            return
        if self._holds_16_bits():
            self._report_quiet()
        elif self.step % (1 << 16):  # Nothing tells quiet audio from unshifted 24-bit samples.
            warnings.warn(MAY_HOLD_24_BITS, AudioWarning)

    def _arrange(self, given: NDArray[Any]) -> NDArray[Any]:
        """The first matrix says how all are laid out."""
        array = given.astype(np.float32) if given.dtype == np.float16 else given
        if array.ndim == 1:
            return array
        if array.ndim == 2 and self.has_channels_first is None:
            most = LIKELY_CHANNELS if len(array) <= FEW_CHANNELS else MAX_CHANNELS
            self.has_channels_first = array.shape[1] > most
        array = array.T if self.has_channels_first else array
        if array.ndim != 2 or array.shape[1] > MAX_CHANNELS:
            raise ValueError(f"an array is (samples,) or (samples, channels), not {given.shape}")
        if array.shape[1] > 2 and self.channel is None:
            raise ValueError(
                f"an array of shape {given.shape} would be {array.shape[1]} channels. If it is, "
                "give channel=N for one or channel='all' for their average. Give the utterances of "
                "a batch one at a time, and stacked chunks as array.reshape(-1)"
            )
        return array

    def _format_of(self, array: NDArray[Any]) -> str:
        if self.rate is None:
            raise ValueError("an array of samples needs its rate")
        if array.dtype.name not in ENCODINGS:
            raise TypeError(f"samples cannot be {array.dtype}; use one of {', '.join(ENCODINGS)}")
        channels = array.shape[1] if array.ndim == 2 else 1
        return f"{ENCODINGS[array.dtype.name]}:{self.rate:.10g}:{channels}"

    def _watch_level(self, array: NDArray[Any]) -> None:
        if not self.watches_level or array.dtype.name != "int32":
            return
        self.peak = max(self.peak, -int(array.min(initial=0)), int(array.max(initial=0)))
        if self.peak > RANGE_24:
            self.watches_level = False
        elif self.peak:
            self.step = math.gcd(self.step, int(np.gcd.reduce(array.ravel())))
            self.quiet_samples += len(array)
            has_lasted_a_second = self.quiet_samples >= (self.rate or 0)
            if self.is_live and has_lasted_a_second and self._holds_16_bits():
                self._report_quiet()

    def _holds_16_bits(self) -> bool:
        """A gain divides every sample. A 24-bit converter's step of 256 is no gain."""
        gain = self.step if self.step % 256 else 1
        return self.peak <= RANGE_16 * gain

    def _report_quiet(self) -> None:
        self.watches_level = False
        if not self.is_live:
            raise ValueError(HOLDS_16_BITS)
        warnings.warn(HOLDS_16_BITS, AudioWarning)
