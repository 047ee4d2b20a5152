"""Real speech from pocketsphinx-testdata and festvox-ru, and audio files made byte by byte."""

import struct
import subprocess
import wave
from pathlib import Path

import numpy as np

RECORDINGS = Path("/usr/share/pocketsphinx/test/data")
SPEECH = RECORDINGS / "cards/001.wav"
BOOK = RECORDINGS / "librivox"
VOICE = Path("/usr/share/festival/voices/russian/msu_ru_nsh_clunits")


def samples_of(path):
    with wave.open(str(path)) as file:
        return np.frombuffer(file.readframes(file.getnframes()), "<i2")


def clipped_wav(samples):
    """From numbers of any type, at 16-bit scale."""
    return wav(np.clip(samples, -32768, 32767).astype("<i2"))


def decoded(path):
    """Any 16-bit file that sox reads, as floats at 16-bit scale."""
    command = ["sox", "-V1", path, "-t", "s16", "-"]
    return np.frombuffer(subprocess.check_output(command), "<i2").astype("f")


def sweep(rate=16000):
    """One second, so 98 frames."""
    t = np.arange(rate) / rate
    return (12000 * np.sin(2 * np.pi * (200 * t + 1400 * t * t))).astype("<i2")


def chunk(tag, body, length=None, order="<", pad=True):
    head = tag + struct.pack(order + "I", len(body) if length is None else length)
    return head + body + b"\0" * (pad and len(body) % 2)


def fmt(rate=16000, channels=1, bits=16, tag=1, order="<"):
    stride = channels * bits // 8
    return struct.pack(order + "HHIIHH", tag, channels, rate, rate * stride, stride, bits)


def riff(*chunks, magic=b"RIFF", length=None, order="<"):
    return chunk(magic, b"WAVE" + b"".join(chunks), length, order, pad=False)


def wav(samples, rate=16000):
    """Integer or float samples; columns are channels."""
    channels = samples.shape[1] if samples.ndim == 2 else 1
    tag = 3 if samples.dtype.kind == "f" else 1
    return riff(
        chunk(b"fmt ", fmt(rate, channels, 8 * samples.itemsize, tag)),
        chunk(b"data", samples.tobytes()),
    )


def sphere(samples, order="01", coding="pcm", size=1024, count=True):
    lines = [
        "NIST_1A",
        f"{size:7}",
        "channel_count -i 1",
        "sample_rate -i 16000",
        "sample_n_bytes -i 2",
        f"sample_byte_format -s2 {order}",
    ]
    lines += [f"sample_count -i {len(samples)}"] * count
    lines += [f"sample_coding -s{len(coding)} {coding}"] * bool(coding)
    header = "\n".join(lines + ["end_head\n"]).encode().ljust(size)
    return header + samples.astype("<i2" if order == "01" else ">i2").tobytes()


def converted(data, *options):
    """WAV bytes as sox writes them to a file with these options."""
    subprocess.run(["sox", "-D", "-t", "wav", "-", *options, "converted"], input=data, check=True)
    result = Path("converted").read_bytes()
    Path("converted").unlink()
    return result


def encoded(data, name, *options):
    """WAV bytes as ffmpeg writes them to a file of this name, or to a pipe for "-"."""
    command = ["ffmpeg", "-v", "error", "-y", "-i", "-", *options, name]
    piped = subprocess.run(command, input=data, check=True, stdout=subprocess.PIPE).stdout
    return piped if name == "-" else Path(name).read_bytes()


def saved(name, data):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data.encode() if isinstance(data, str) else data)
    return path
