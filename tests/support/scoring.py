"""Phone classification of real speech, by scikit-learn. docs/accuracy.md gives the method."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.svm import SVC

from audio import VOICE, decoded, saved
from corpora import phn
from programs import matrix

SAME = "aa ao,ah ax ax-h,er axr,hh hv,ih ix,l el,m em,n en nx,ng eng,sh zh,uw ux"
SAME += ",sil pcl tcl kcl bcl dcl gcl h# pau epi"
FOLD = {phone: group.split()[0] for group in SAME.split(",") for phone in group.split()}


class Sentence(NamedTuple):
    samples: np.ndarray  # at 16 kHz and 16-bit scale
    segments: list  # (start, end, phone), in samples
    speaker: str
    fold: str

    def room(self):
        """The silence that it starts with, short of the first phone."""
        return self.samples[: max(self.segments[0][1] - 320, 480)]


def english(folder):
    """The TIMIT sample, without SA sentences and q. Each dialect region is a fold."""
    sentences = []
    for path in sorted(Path(folder).glob("dr*/s[ix]*.phn")):
        lines = map(str.split, path.read_text().splitlines())
        segments = [(int(a), int(b), FOLD.get(p, p)) for a, b, p in lines if p != "q"]
        samples = decoded(path.with_suffix(".wav"))
        sentences.append(Sentence(samples, segments, path.parent.name, path.parent.name[:3]))
    return sentences


def russian(count=60):
    """The last sentences of festvox-ru. The odd and the even ones are the folds."""
    sentences = []
    for index, path in enumerate(sorted(VOICE.glob("lab/*.lab"))[-count:]):
        lines = [line.split() for line in path.read_text().splitlines() if line != "#"]
        ends = [round(16000 * float(line[0])) for line in lines]
        segments = list(zip([0, *ends], ends, (line[2] for line in lines)))
        samples = decoded(VOICE / f"wav/{path.stem}.wav")
        sentences.append(Sentence(samples, segments, "nsh", str(index % 2)))
    return sentences


def joined(sentences, background=None, seconds=0):
    """One recording, with a pause before each sentence."""
    parts, segments, at = [], [], 0
    for sentence in sentences:
        if background:
            rng = np.random.default_rng(len(sentence.samples))
            parts.append(np.round(background(16000 * seconds, rng, sentence.room())))
            at += 16000 * seconds
        segments += [(start + at, end + at, phone) for start, end, phone in sentence.segments]
        parts.append(sentence.samples)
        at += len(sentence.samples)
    return sentences[0]._replace(samples=np.concatenate(parts, dtype="f"), segments=segments)


def vectors(recordings, *options, command="extract"):
    """One row for each segment."""
    rows = []
    for recording in recordings:
        labels = ["--labels", saved("segments.phn", phn(recording.segments))]
        (recording.samples / np.float32(32768)).tofile("audio.raw")
        rows.append(matrix(command, "audio.raw", "--raw", "f32le:16000:1", *labels, *options))
    return np.vstack(rows)


class Classifiers:
    """For each fold of the sentences, an SVM that learns from the other folds."""

    def __init__(self, sentences, learned, kernel="linear"):
        self.phones = np.array([phone for s in sentences for _, _, phone in s.segments])
        self.folds = np.array([s.fold for s in sentences for _ in s.segments])
        self.learned, self.kernel, self.svms = learned, kernel, {}
        for fold in np.unique(self.folds):
            rest = self.folds != fold
            svm = SVC(kernel="precomputed", C=3)
            self.svms[fold] = svm.fit(self.gram(fold, learned[rest]), self.phones[rest])

    def gram(self, fold, rows):
        known = self.learned[self.folds != fold]
        mean, spread = known.mean(0), (known.std(0) + 1e-6) * known.shape[1] ** 0.5
        x, y = (known - mean) / spread, (rows - mean) / spread
        if self.kernel == "linear":
            return y @ x.T
        return np.exp(y @ x.T - ((y * y).sum(1)[:, None] + (x * x).sum(1)) / 2)

    def accuracy(self, tested=None):
        """Percent right, on the vectors that were learned from, or on others of those segments."""
        tested = self.learned if tested is None else tested
        right = 0
        for fold, svm in self.svms.items():
            out = self.folds == fold
            right += (svm.predict(self.gram(fold, tested[out])) == self.phones[out]).sum()
        return 100 * right / len(self.phones)
