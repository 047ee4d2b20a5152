"""Usage: silero_peer.py MODEL.onnx AUDIO.wav
Prints Silero's probability of speech for each 512 samples of 16 kHz audio, heard as one stream."""

import sys
import wave

import numpy as np
import onnxruntime

CHUNK, CONTEXT = 512, 64

session = onnxruntime.InferenceSession(sys.argv[1])
with wave.open(sys.argv[2]) as audio:
    samples = np.frombuffer(audio.readframes(audio.getnframes()), "<i2") / np.float32(32768)
samples, state = np.pad(samples, (CONTEXT, 0)), np.zeros((2, 1, 128), "f")
for first in range(0, len(samples) - CONTEXT - CHUNK + 1, CHUNK):
    chunk = samples[None, first : first + CONTEXT + CHUNK]
    probability, state = session.run(None, {"input": chunk, "state": state, "sr": np.array(16000)})
    print(probability.item())
