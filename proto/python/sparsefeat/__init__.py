"""A client for sparsefeatd: speech in, one sparse feature vector every 10 ms out.

>>> matrix = sparsefeat.features("speech.wav")
>>> for block in sparsefeat.Stream(microphone, rate=16000): ...
"""

from ._stream import Stream, features
from ._wire import AudioWarning, Description, Error

__all__ = ["AudioWarning", "Description", "Error", "Stream", "features"]
