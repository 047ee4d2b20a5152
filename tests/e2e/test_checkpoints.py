"""A checkpoint resumes only the run that wrote it, undamaged, and no other run writes over it."""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import corpora
import reference
from audio import samples_of, saved, wav
from programs import SPARSEFEAT, refusal, run, under_mpi

SMALL = "--features 4 --context 1 -j 1".split()
LAYERWISE = [*SMALL, "--iterations", 2, "--tolerance", 0]
SUPERVISED = [
    *SMALL,
    "--supervised",
    "--pretraining",
    1,
    "--learning-rate",
    0.05,
    "--epochs",
    1,
    "--perturb",
    "no",
]
LEARNERS = "sparse-filtering sparse-autoencoder sparse-coding kmeans ica rica".split()
NO_SECOND_RENAME = (
    "strace -o /dev/null -e inject=rename,renameat,renameat2:error=EIO:when=2+".split()
)
EITHER = pytest.mark.parametrize("recipe", [LAYERWISE, SUPERVISED], ids=["plain", "supervised"])


def listed(name, order):
    return saved(f"{name}.scp", "".join(f"u{k} c/{i}.wav\n" for k, i in enumerate(order)))


def unfinished(*arguments):
    """The checkpoint of a run that cannot put its model in place."""
    command = [*NO_SECOND_RENAME, SPARSEFEAT, "train", *map(str, arguments), "-o", "m"]
    result = subprocess.run(command, env={**os.environ, "ASAN_OPTIONS": "detect_leaks=0"})
    assert result.returncode != 0 and not Path("m").exists()
    return Path("m.checkpoint")


@pytest.fixture
def corpus():
    for i in range(4):
        samples, segments = corpora.utterance(i, ("sil", "iy", "s", "ih") * 9)
        saved(f"c/{i}.wav", wav(samples))
        saved(f"c/{i}.phn", corpora.phn(segments))
    return listed("list", [0, 1, 2, 3])


@pytest.mark.parametrize(
    "recipe",
    [[*LAYERWISE, "--method", name] for name in LEARNERS] + [SUPERVISED],
    ids=[*LEARNERS, "supervised"],
)
def test_zeroed_bytes_and_a_reordered_corpus_are_refused(corpus, recipe):
    checkpoint = unfinished(corpus, *recipe)
    whole, resume = checkpoint.read_bytes(), [*recipe, "-o", "m", "--resume"]
    assert "in another order" in refusal("train", listed("other", [0, 1, 3, 2]), *resume)
    weights = reference.read_model(checkpoint)[1]["weights"].astype("<f4").tobytes()
    saved(checkpoint, whole.replace(weights, bytes(16) + weights[16:]))
    assert "m.checkpoint: damaged" in refusal("train", corpus, *resume)


def test_any_damage_is_refused():
    rng = np.random.default_rng(0)
    np.save("x.npy", rng.laplace(size=(50, 3)))
    recipe = ["x.npy", "--features", 4, "--iterations", 2]
    checkpoint = unfinished(*recipe)
    whole = checkpoint.read_bytes()
    progress = whole.index(b'"finished_layers":"0') + len(b'"finished_layers":"')
    for at in [progress, *rng.integers(len(whole), size=12)]:
        saved(checkpoint, whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        assert "m.checkpoint: " in refusal("train", *recipe, "-o", "m", "--resume")
    saved(checkpoint, whole)
    np.save("x.npy", np.load("x.npy")[::-1])
    assert "in another order" in refusal("train", *recipe, "-o", "m", "--resume")


@EITHER
def test_one_changed_sample_is_refused_but_a_moved_corpus_is_not(corpus, recipe):
    unfinished("c", *recipe)
    shutil.copytree("c", "moved")
    samples = samples_of("c/2.wav").copy()
    samples[100] ^= 1
    saved("c/2.wav", wav(samples))
    assert "other data" in refusal("train", "c", *recipe, "-o", "m", "--resume")
    run("train", "moved", *recipe, "-o", "m", "--resume", "-j", 3)


def test_ranks_know_the_data_of_one_process(corpus):
    unfinished(corpus, *LAYERWISE)
    swapped = under_mpi(listed("other", [1, 0, 3, 2]), *LAYERWISE, "-o", "m", "--resume")
    assert swapped.returncode != 0 and "in another order" in swapped.stderr
    assert under_mpi(corpus, *LAYERWISE, "-o", "m", "--resume").returncode == 0


def test_supervised_ranks_notice_a_change_in_the_second_one_s_share(corpus):
    failed = under_mpi(corpus, *SUPERVISED, "-o", "m", through=NO_SECOND_RENAME)
    assert failed.returncode != 0
    swapped = under_mpi(listed("other", [0, 3, 2, 1]), *SUPERVISED, "-o", "m", "--resume")
    assert swapped.returncode != 0 and "in another order" in swapped.stderr


@pytest.mark.parametrize(
    "name, then, now", [("activation", "log", "soft-absolute"), ("reconstruction", "0.5", "0")]
)
def test_a_checkpoint_of_another_objective_is_refused(corpus, name, then, now):
    unfinished(corpus, *LAYERWISE, f"--{name}", then)
    said = refusal("train", corpus, *LAYERWISE, f"--{name}", now, "-o", "m", "--resume")
    assert f"its {name} was {then}" in said


def test_a_checkpoint_needs_this_version_and_a_checksum(corpus):
    metadata, tensors = reference.read_model(unfinished(corpus, *LAYERWISE))
    for lacking, cause in [("written_by", "another version"), ("checksum", "damaged")]:
        rest = {key: value for key, value in metadata.items() if key != lacking}
        reference.write_model("m.checkpoint", rest, tensors)
        assert cause in refusal("train", corpus, *LAYERWISE, "-o", "m", "--resume")


@EITHER
def test_a_run_without_resume_does_not_write_over_a_checkpoint(corpus, recipe):
    checkpoint = saved("m.checkpoint", "hours")
    assert "add --resume" in refusal("train", corpus, *recipe, "-o", "m")
    assert checkpoint.read_text() == "hours"
