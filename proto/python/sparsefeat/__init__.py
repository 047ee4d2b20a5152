"""A client for sparsefeatd: speech in, one sparse feature vector every 10 ms out.

>>> matrix = sparsefeat.features("speech.wav")
>>> for block in sparsefeat.Stream(microphone, rate=16000): ...
>>> for phone in sparsefeat.phones("speech.wav"): ...
"""

from ._stream import Stream, features, phones
from ._wire import AudioWarning, Description, Error, Phone

__all__ = ["AudioWarning", "Description", "Error", "Phone", "Stream", "features", "phones"]
