"""Usage: seeds.py FOLDER
Writes the seed corpus, a folder for each target. An input that once found a fault belongs here."""

import io
import struct
import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))
from audio import chunk, fmt, riff, saved, sphere, sweep, wav  # noqa: E402
from corpora import textgrid  # noqa: E402
from layers import KINDS, add_head, add_layer, add_time_delay  # noqa: E402
from reference import SETTINGS, write_model  # noqa: E402
from wire import AUDIO, END, RAW, RELOAD, STATUS, message, start, whole_stream  # noqa: E402

TONE = sweep()[:600]


def audio_seeds():
    data = chunk(b"data", TONE.tobytes())
    guid = bytes.fromhex("0100000000001000800000aa00389b71")
    extensible = fmt(bits=24, tag=0xFFFE) + struct.pack("<HHI", 22, 24, 4) + guid
    sizes = struct.pack("<QQQI", 0, TONE.nbytes, len(TONE), 0)
    return {
        "plain": wav(TONE),
        "resampled": wav(TONE[:300], 8000),
        "stereo-float": wav((TONE.reshape(-1, 2) / 32768).astype("<f4")),
        "mu-law": riff(chunk(b"fmt ", fmt(bits=8, tag=7)), chunk(b"LIST", b"odd"), data),
        "extensible": riff(chunk(b"fmt ", extensible), data),
        "big-endian": riff(
            chunk(b"fmt ", fmt(order=">"), order=">"),
            chunk(b"data", TONE.tobytes(), order=">"),
            magic=b"RIFX",
            order=">",
        ),
        "rf64": riff(
            chunk(b"ds64", sizes),
            chunk(b"fmt ", fmt()),
            chunk(b"data", TONE.tobytes(), length=0xFFFFFFFF),
            magic=b"RF64",
        ),
        "sphere": sphere(TONE),
        "tagged": b"ID3\3\0\0\0\0\0\2ab" + wav(TONE) + chunk(b"LIST", b"odd") + b"stray bytes",
    }


def protocol_seeds():
    pcm = TONE.tobytes()
    return {
        "wav": whole_stream(wav(TONE), "stage=features,deltas,mfcc", "form=signed"),
        "two-streams": 2 * whole_stream(pcm, RAW, "model=speech-1"),
        "resampled": whole_stream(pcm[:400], "raw=s16be:8000:2", "channel=1", "strict-rate=0"),
        "pieces": start(RAW) + 3 * message(AUDIO, pcm[:301]) + message(END),
        "phones": whole_stream(3 * pcm, RAW, "model=english-1", "stage=phones", "max-delay=108"),
        "onsets": whole_stream(3 * pcm, RAW, "stage=onsets,mfcc"),
        "by-id": start("model-id=0123456789abcdef"),
        "statistics": start("cmvn-stats=[[1.5, 2, 10], [3, 4e2, 0]]"),
        "control": message(STATUS) + message(RELOAD) + whole_stream(b"", RAW),
    }


def npy(matrix):
    file = io.BytesIO()
    np.save(file, matrix)
    return b"\0" + file.getvalue()


def text_seeds():
    """The first byte picks the name of the file, from those in text.c."""
    tiers = {"words": [(0, 1, 'a "b"')], "tones": None, "phones": [(0, 0.5, "ã"), (0.5, 1, "")]}
    grid = textgrid(tiers)
    return {
        "labels": [
            "\0start,end,phone\n0,900,h#\n900,2000,IY\n",
            '\1onset;duration;label\n0,0;0,2;"a;b"\n',
            "\1" "0.0\t0.2\tt burst\n\\\t1\t2\n#REF!",
            "\1" "0 100000 s2 -1 a-b+c\n100000 200000 s3\n200000 300000 x[2]\n",
            '\1Begin,End,Label,Type\n0,0.2,a,words\n0,0.2,"a,phones\n',
            "\1separator ;\n#\n0.2 122 ah; *\n",
            '\1{"key": "a", "start": 0, "end": 1, "phone": "x"}\n',
            "\2;; note\na 1 0 0.2 sil 0.9\nx/a 1 0 0.2 sil\n",
            '\3#!MLF!#\n"*/a.lab"\n0 2000000 sil\n///\n.\n"b.lab"\nx\n.\n',
        ],
        "textgrid": ["\0" + grid, "\3" + textgrid(tiers, True), b"\0" + grid.encode("utf-16")],
        "list": [
            '\0path\n# note\n"a.wav"\n./a.wav\nx/b.WAV.wav\n',
            "\1a a.wav\nb w.ark:3\nb a.wav\nc cat a.wav |\n",
            "\2x a 0 0.5 1\ny b 0,5 -1\n",
            "\3a me\nb you\n",
        ],
        "table": [
            '\0Clips\n\nfile_name,text,speaker\na.wav,"One, ""two""\r\nthree",x\na.mp3,b,y,z\n',
            "\0path;offset;duration;text\na;0,5;1;x\na;2;;y\n",
            "\0a|In 1984|In nineteen\nb|x\n",
            '\1client_id\tpath\tsentence\ns\ta.wav\t"A" b\ns\ta.mp3\t"c\n',
            '\2{"audio_filepath": "a.wav", "offset": 1.5, "duration": 2, "text": "x\\ny"}\n'
            '{"file_name": "a.mp3", "speaker": 7, "more": [1]}\n',
            "\3a.wav|3|words\n",
        ],
        "transcript": [
            "\0" "0 46797 She had your dark suit.\n",
            "\0" "0.0\t0.2\tword\n",
            "\1{laugh} 3 ducks\r\nwent by\n",
            '\2a one two\n./a.wav three\n( b "say \\"x\\"" )\n',
            '\3file_name,transcription\nx/a.wav,"One, two"\n',
            '\3{"path": "a", "sentence": "é"}\n',
        ],
        "npy": [npy(np.eye(3, dtype="f")), npy(np.ones((2, 3), "<i2", order="F"))],
        "settings": ['\0[daemon]\nworkers = 2 # two\nmodel = a="b.safetensors"\nsocket=/s\n'],
    }


def alignment_seeds():
    return {
        "dictionary": [
            ";;; note\nA  AH0\nA(2)  AH1 B # note\r\nb\n<unk> spn\n",
            "a\t0.5\t2 b\nb\t1\t0.1\t1e-2\t1.0\ta\né e\u0301\n",
            "a 1 a_B b_E\nb 1 SIL\n".encode("utf-16"),
        ],
        "sentence": ["“A b’a,” a.--É… (ab-ba) 12 <b> [a] !sil", "e\u0301\u00ad a/b & Ж — 3.5 "],
    }


def model_seed(path, kinds, values=(), head=False, **changes):
    small = {"frame_length": 64, "frame_shift": 64, "bands": 4, "cepstra": 2, "context": 1}
    metadata = {"format": "sparsefeat model", "format_version": 1, "input": "audio"}
    metadata |= SETTINGS | small | changes
    tensors = {"cmvn.mean": np.zeros(2)} if metadata["cmvn"] == "causal" else {}
    for i, kind in enumerate(kinds):
        add_layer(metadata, tensors, kind, 3 if i else 18, 3)
    if head:
        add_time_delay(metadata, tensors, 3, 3, 2)
        add_head(metadata, tensors, 3)
    tensors.update(values)
    write_model(path, {key: str(value) for key, value in metadata.items()}, tensors)


def main(folder):
    for target in ["audio", "model", "protocol"]:
        (folder / target).mkdir(parents=True, exist_ok=True)
    for target, seeds in [("audio", audio_seeds()), ("protocol", protocol_seeds())]:
        for name, data in seeds.items():
            (folder / target / name).write_bytes(b"\x06" + data)
    for target, seeds in (text_seeds() | alignment_seeds()).items():
        for index, data in enumerate(seeds):
            saved(folder / target / str(index), data)
    for kind in KINDS:
        model_seed(folder / "model" / kind, [kind])
    model_seed(folder / "model/diverges", ["sparse-code"], {"layer0.fista": np.array([0, 1e9, 9])})
    model_seed(folder / "model/far", ["triangle"], {"layer0.centroids": np.eye(3) * 1e30})
    model_seed(folder / "model/causal", KINDS[::-1], cmvn="causal", rate=8000)
    model_seed(folder / "model/utterance", KINDS[:1], cmvn="utterance")
    model_seed(folder / "model/head", KINDS[:1], head=True, noise_floor=1)
    model_seed(folder / "model/matrix", KINDS[:1], input="matrix")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
