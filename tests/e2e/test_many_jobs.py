"""train and eval on more threads than OpenBLAS has room for. ThreadSanitizer runs these too."""

from pathlib import Path

import corpora
from audio import BOOK, saved, wav
from programs import run


def test_train():
    for i, path in enumerate(60 * sorted(BOOK.glob("*.wav"))[:3]):
        saved(f"c/{i}.wav", path.read_bytes())
    for jobs in (1, 256):
        options = f"--features 4 --context 1 --iterations 2 --jobs {jobs} -o {jobs}".split()
        run("train", "c", *options)
    assert Path("1").read_bytes() == Path("256").read_bytes()


def test_eval_of_segments_that_share_a_label_file():
    samples, segments = corpora.utterance(1, 10 * ("iy", "s", "ih", "sil"))
    saved("r.wav", wav(samples))
    saved("r.phn", corpora.phn(segments))
    saved("data/wav.scp", "r r.wav\n")
    saved("data/segments", "".join(f"u{i} r {0.4 * i} {0.4 * i + 0.4}\n" for i in range(7)))
    for kernel in ("linear", "rbf"):
        options = f"--rows mfcc,random --folds 2 --kernel {kernel} --json --jobs".split()
        assert len({run("eval", "data", *options, jobs).stdout for jobs in (1, 256)}) == 1
