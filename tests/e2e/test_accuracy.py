"""Phone classification of real speech. Each threshold is just under the measured figure."""

import pytest

import scoring
from audio import VOICE, saved
from pauses import BACKGROUNDS, with_noise
from programs import run


@pytest.fixture(scope="module")
def sentences():
    return scoring.russian(30)


@pytest.fixture(scope="module")
def bundled(sentences, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("bundled"))
        return scoring.Classifiers(sentences, scoring.vectors(sentences))


def accuracy(sentences, *options):
    return scoring.Classifiers(sentences, scoring.vectors(sentences, *options)).accuracy()


def test_the_bundled_model_beats_mfcc(sentences, bundled):
    assert bundled.accuracy() > 73.3
    assert 69 < accuracy(sentences, "--stage", "deltas") < 70


def test_a_newly_trained_model_does_as_well(sentences):
    corpus = saved("list.txt", "\n".join(map(str, sorted(VOICE.glob("wav/*.wav"))[:6])))
    run("train", corpus, "-o", "m")
    assert accuracy(sentences, "--model", "m") > 73.3


def test_speech_in_steady_noise_is_not_taken_for_a_pause(sentences):
    noisy = [s._replace(samples=with_noise(s.samples, 10)) for s in sentences]
    assert accuracy(noisy) > 66.3


@pytest.mark.parametrize("background", BACKGROUNDS, ids=lambda b: b.__name__)
def test_pauses_in_a_live_stream_cost_little(sentences, bundled, background, daemon):
    stream = scoring.joined(sentences, background, 5)
    rows = scoring.vectors([stream], "--socket", daemon.socket, command="stream")
    assert bundled.accuracy(rows) > bundled.accuracy() - 1
