"""Speech in, one sparse feature vector every 10 ms out: from sparsefeatd, or in this process.

>>> matrix = sparsefeat.features("speech.wav")
>>> matrix = sparsefeat.Model().features("speech.flac")
>>> for block in sparsefeat.Stream(microphone, rate=16000): ...
>>> for phone in sparsefeat.phones("speech.wav"): ...
"""

from ._asyncio import AsyncStream
from ._model import Model
from ._stream import Stream, features, onsets, phones
from ._wire import AudioWarning, Block, Description, Error, Onset, Phone

__all__ = [
    "AsyncStream",
    "AudioWarning",
    "Block",
    "Description",
    "Error",
    "Model",
    "Onset",
    "Phone",
    "Stream",
    "features",
    "onsets",
    "phones",
]
