"""What a microphone gives while nobody speaks. Each background is made at 16 kHz and 16-bit scale,
from a length in samples, a generator, and `room`: some silence from the recording that follows."""

import numpy as np
from scipy.signal import lfilter


def sine(count, hertz, phase=0):
    """`hertz` is a multiple of 1/40, so 40 s of it repeat."""
    time = np.arange(min(count, 40 * 16000)) / 16000
    return np.resize(np.sin(2 * np.pi * hertz * time + phase), count)


def with_noise(samples, snr_db):
    noise = np.random.default_rng(len(samples)).standard_normal(len(samples), "f")
    return samples + samples.std() / 10 ** (snr_db / 20) * noise


def zeros(count, rng, room):
    return np.zeros(count)


def faint_noise(count, rng, room):
    return 3 * rng.standard_normal(count)


def own_background(count, rng, room):
    """Forwards and backwards in turn, so that the joins do not click."""
    return np.resize(np.r_[room, room[::-1]], count)


def clicks(count, rng, room):
    """A loud clock, four times a second."""
    tick = 3000 * rng.standard_normal(4000) * np.exp(-np.arange(4000) / 30)
    return own_background(count, rng, room) + np.resize(np.roll(tick, rng.integers(3000)), count)


def hum(count, rng, room):
    return own_background(count, rng, room) + 60 * sine(count, 50) + 25 * sine(count, 150)


def drifting_level(count, rng, room):
    """10 dB up and down, every 8 s."""
    gain = 10 ** (sine(8 * 16000, 1 / 8, rng.uniform(0, 7)) / 2)
    return own_background(count, rng, room) * np.resize(gain, count)


def breathing(count, rng, room):
    """Swells of noise, up to 20 dB over the room's, every 0.8 s."""
    swell = np.maximum(sine(count, 1.25, rng.uniform(0, 7)), 0)
    noise = np.resize(rng.standard_normal(80000), count)
    return own_background(count, rng, room) + 10 * np.median(np.abs(room)) * swell * noise


def rumble(count, rng, room):
    """Its energy differs by over 10 dB from frame to frame."""
    low = lfilter([0.1], [1, -1.98, 0.9801], rng.standard_normal(count))
    return low + faint_noise(count, rng, room)


def gated_noise(count, rng, room):
    """A noise gate that keeps opening."""
    return 3 * faint_noise(count, rng, room) * (sine(count, 1.3) > 0)


BACKGROUNDS = [
    zeros,
    faint_noise,
    own_background,
    clicks,
    hum,
    drifting_level,
    breathing,
    rumble,
    gated_noise,
]


def coloured(count, rng, slope):
    """Power falls as that power of the frequency, from 20 Hz. A minute of it repeats."""
    spectrum = np.fft.rfft(rng.standard_normal(60 * 16000))
    noise = np.fft.irfft(spectrum / np.maximum(np.arange(len(spectrum)) / 60, 20) ** (slope / 2))
    return np.resize(500 * noise / noise.std(), count)


def white_noise(count, rng, room):
    return coloured(count, rng, 0)


def pink_noise(count, rng, room):
    return coloured(count, rng, 1)


def brown_noise(count, rng, room):
    return coloured(count, rng, 2)


NOISES = [white_noise, pink_noise, brown_noise]
