"""Writes the random piece of music that has a given number, as a MIDI file on standard output."""

import sys
from random import Random
from typing import Iterator

from mido import Message, MidiFile, MidiTrack  # type: ignore[import]

TICKS = 10_000  # in a piece; each lasts a millisecond
DRUMS = 9  # General MIDI's channel for them
MAJOR_SCALE = (0, 2, 4, 5, 7, 9, 11)

# The three sampled choirs are left out. Guitars, brass, reeds and synthesisers come twice as often,
# since they are the most like speech.
PROGRAMS = [*range(52), *range(55, 120), *range(26, 32), *range(56, 72), *range(80, 104)]

Event = tuple[int, Message]


def note(channel: int, pitch: int, velocity: int, start: int, length: int) -> Iterator[Event]:
    yield start, Message("note_on", channel=channel, note=pitch, velocity=velocity)
    yield start + length, Message("note_off", channel=channel, note=pitch)


def glide(rng: Random, channel: int, start: int, length: int) -> Iterator[Event]:
    first, last = rng.uniform(-8000, 8000), rng.choice([0, rng.uniform(-8000, 8000)])
    for tick in range(0, length, 10):
        bend = int(first + (last - first) * tick / length)
        yield start + tick, Message("pitchwheel", channel=channel, pitch=bend)


def instrument(rng: Random, channel: int, key: int, step: int) -> Iterator[Event]:
    """Wanders over the scale in single notes or in chords, with rests."""
    yield 0, Message("program_change", channel=channel, program=rng.choice(PROGRAMS))
    centre = degree = rng.randint(19, 40)
    chord = rng.choice([[0], [0], [0], [0, 4], [0, 2, 4]])
    lengths = rng.choice([[1], [1, 1, 2], [1, 2, 3, 4], [2, 4, 8]])
    held, rests, loudness = rng.uniform(0.4, 1), rng.uniform(0, 0.4), rng.randint(70, 127)
    glides, start = rng.random() < 0.35, 0
    while start < TICKS:
        length = step * rng.choice(lengths)
        degree += rng.randint(-2, 2) + (centre - degree) // 4
        if glides:
            yield from glide(rng, channel, start, length)
        for above in chord if rng.random() > rests else []:
            octave, place = divmod(degree + above, len(MAJOR_SCALE))
            pitch = key + 12 * octave + MAJOR_SCALE[place]
            velocity = loudness - rng.randint(0, 30)
            yield from note(channel, pitch, velocity, start, int(held * length))
        start += length


def drums(rng: Random, step: int) -> Iterator[Event]:
    yield 0, Message("program_change", channel=DRUMS, program=rng.choice([0, 8, 16, 24, 25, 40]))
    for drum in rng.sample(range(35, 52), 3) + rng.sample(range(52, 82), rng.randint(0, 2)):
        bar = [rng.random() < 0.25 for _ in range(16)]
        for beat, start in enumerate(range(0, TICKS, step)):
            if bar[beat % len(bar)]:
                yield from note(DRUMS, drum, rng.randint(50, 120), start, step)


def compose(rng: Random) -> MidiFile:
    key, step = rng.randrange(12), rng.randint(80, 200)
    events = list(drums(rng, step)) if rng.random() < 0.5 else []
    for channel in range(rng.choice([1, 1, 2, 2, 3, 4])):
        events += instrument(rng, channel, key, step)
    track, now = MidiTrack(), 0
    for tick, message in sorted(events, key=lambda event: event[0]):
        track.append(message.copy(time=tick - now))
        now = tick
    return MidiFile(ticks_per_beat=500, tracks=[track])


if __name__ == "__main__":
    compose(Random(int(sys.argv[1]))).save(file=sys.stdout.buffer)
