"""Posteriors and the decoder, in-process and through the daemon."""

import fcntl
import json
import signal
import struct
import subprocess
import sys
import termios
from pathlib import Path

import numpy as np
import pytest
import sparsefeat

import corpora
import reference
from audio import BOOK, SPEECH, samples_of, saved, wav
from programs import (
    DEFAULT_MODEL,
    SPARSEFEAT,
    Daemon,
    from_environment,
    matrix,
    refusal,
    run,
    wait_until,
)
from wire import AUDIO, DESCRIPTION, DONE, END, PHONE, RAW, Connection, message, start

METADATA, TENSORS = reference.read_model(DEFAULT_MODEL)
NAMES = json.loads(METADATA["phones"])
SENTENCE = next(BOOK.glob("*0880.wav"))  # "He was not an ill disposed young man."
SAMPLES = samples_of(SENTENCE)


def phones(*arguments, **more):
    lines = run("phones", *arguments, "--format", "jsonl", **more).stdout.splitlines()
    return [(p["start"], p["end"], p["phone"], p["confidence"]) for p in map(json.loads, lines)]


def spoken(found):
    return [phone[2] for phone in found if phone[2] != "sil"]


def edit_distance(a, b):
    row = list(range(len(b) + 1))
    for i, x in enumerate(a, 1):
        above, row = row, [i]
        for j, y in enumerate(b, 1):
            row.append(min(above[j] + 1, row[-1] + 1, above[j - 1] + (x != y)))
    return row[-1]


def state_posteriors(path):
    return reference.state_posteriors(matrix("extract", path).astype(float), TENSORS)


def viterbi(
    posteriors, trigram=TENSORS["head.trigram"], silence_bonus=TENSORS["head.silence_bonus"]
):
    """The search of docs/how-it-works.md over a whole recording. Gives (frame, name)."""
    count, states = len(NAMES), np.arange(3 * len(NAMES))
    moves = np.where(np.eye(3 * count) + np.eye(3 * count, k=1), 0.0, -np.inf)
    frames = np.log(posteriors) - 0.3 * np.log(TENSORS["head.priors"])
    frames += silence_bonus * (states // 3 == NAMES.index("sil"))
    scores, origins = frames[0] + np.tile([0, -np.inf, -np.inf], count), []
    silence = NAMES.index("sil")
    before = np.full(3 * count, silence)
    for frame in frames[1:]:
        moves[2::3, 0::3] = 1.25 * np.log(trigram[count * before[2::3] + np.arange(count)]) + 0.5
        scores = np.where(scores < scores.max() - 12, -np.inf, scores)
        origin = (scores[:, None] + moves).argmax(0)
        scores = (scores[:, None] + moves).max(0) + frame
        goes_on = (origin % 3 <= states % 3) | (origin // 3 == silence) & (states // 3 == silence)
        before = np.where(goes_on, before[origin], origin // 3)
        origins.append(origin)
    path = [scores.argmax()]
    for origin in reversed(origins):
        path.insert(0, origin[path[0]])
    found = [(0, NAMES[path[0] // 3])]
    for t in range(1, len(path)):
        name = NAMES[path[t] // 3]
        if path[t] % 3 == 0 and path[t - 1] % 3 == 2 and not name == found[-1][1] == "sil":
            found.append((t, name))
    return found


def test_posteriors_are_the_plain_formula(daemon):
    rows = matrix("extract", SENTENCE, "--stage", "posteriors")
    errors = np.abs(rows - state_posteriors(SENTENCE).reshape(len(rows), -1, 3).sum(2))
    assert np.median(errors.max(1)) < 1e-5 and errors.max() < 0.02
    served = ["stream", SENTENCE, "--socket", daemon.socket, "--chunk-bytes", 333]
    assert np.array_equal(matrix(*served, "--stage", "mfcc,posteriors")[:, 13:], rows)


def test_a_model_with_no_trigram_or_bonus_follows_its_bigram():
    count = len(NAMES)
    bigram = np.random.default_rng(0).dirichlet(np.ones(count), count).astype("<f4")
    tensors = TENSORS | {"head.bigram": bigram}
    del tensors["head.trigram"], tensors["head.silence_bonus"]
    reference.write_model("m", METADATA | {"id": reference.model_id(METADATA, tensors)}, tensors)
    said = run("phones", SENTENCE, "--model", "m", "--max-delay", 2000).stdout.decode().split()
    posteriors = state_posteriors(SENTENCE)
    assert said[2::3] == [name for _, name in viterbi(posteriors, np.tile(bigram, (count, 1)), 0)]
    assert said[2::3] != [name for _, name in viterbi(posteriors)]


def test_a_sentence_is_recognised():
    said = "hh iy w aa z n aa t ae n ih l d ih s p ow z d y ah ng m ae n".split()
    found = phones(SENTENCE)
    assert edit_distance(said, spoken(found)) <= 9
    assert found[0][0] == 0 and len(SAMPLES) / 16000 - 0.01 < found[-1][1] <= len(SAMPLES) / 16000
    assert all(a[0] < a[1] == b[0] and 0 < a[3] <= 1 for a, b in zip(found, found[1:]))


@pytest.mark.parametrize("path", sorted(BOOK.glob("*.wav"))[:3], ids=lambda path: path.stem[-4:])
def test_with_time_to_spare_the_decoder_finds_the_best_path(path):
    best, found = viterbi(state_posteriors(path)), phones(path, "--max-delay", 2000)
    names = [phone[2] for phone in found]
    assert names == [name for _, name in best]
    shifts = [(100 * phone[0] - 0.75) - frame for phone, (frame, _) in zip(found[1:], best[1:])]
    assert np.mean(np.abs(shifts) < 0.01) > 0.85


def test_onsets_follow_the_best_path_three_frames_behind():
    posteriors, expected = state_posteriors(SENTENCE), []
    for frame in range(len(posteriors)):
        best = viterbi(posteriors[: frame + 4])
        name = [name for first, name in best if first <= frame][-1]
        if not expected or name != expected[-1][1]:
            expected.append((f"{frame and (frame + 0.75) / 100:.7f}", name))
    said = run("phones", SENTENCE, "--onsets", "--max-delay", 2000).stdout.decode()
    told = {tuple(line.split("\t")) for line in said.splitlines()}
    assert len(told ^ set(expected)) <= 2  # Rounding may move one boundary.


def received_phones(client):
    while True:
        kind, payload = client.receive()
        if kind == DONE:
            return
        assert kind == PHONE
        begins, ends, index, confidence = struct.unpack("<ddIf", payload)
        yield begins, ends, NAMES[index], round(confidence, 3)


def served_phones(daemon, samples, chunk, *options):
    audio = samples.tobytes()
    with Connection(daemon.socket) as client:
        client.sendall(start(RAW, "model=english-2", "stage=phones", *options))
        kind, payload = client.receive()
        assert kind == DESCRIPTION and len(payload) % 4 == 0 and payload[:4] == bytes(4)
        assert struct.unpack_from("<I", payload, 84)[0] == len(NAMES)
        assert payload[88:].rstrip(b"\0").decode().split("\0") == NAMES
        pieces = (message(AUDIO, audio[at : at + chunk]) for at in range(0, len(audio), chunk))
        client.sendall(b"".join(pieces) + message(END))
        return list(received_phones(client))


def test_every_chunking_and_transport_gives_the_same_phones(daemon):
    expected = phones(SENTENCE)
    for chunk in (7, 320, 10**6):
        assert served_phones(daemon, SAMPLES, chunk) == expected
    assert phones(SENTENCE, "--socket", daemon.socket) == expected
    assert phones("-", stdin=SENTENCE.read_bytes()) == expected
    found = sparsefeat.phones(SAMPLES, 16000, socket=daemon.socket)
    assert [(*phone[:3], round(phone.confidence, 3)) for phone in found] == expected


def test_python_gives_phones_beside_their_posteriors(daemon):
    options = {"model": "english-2", "stage": "posteriors,phones", "socket": daemon.socket}
    with sparsefeat.Stream(SENTENCE, **options) as stream:
        rows = np.concatenate(list(stream))
    assert list(stream.description.phones) == NAMES
    for phone in list(stream.phones)[1:-1]:
        frames = slice(round(100 * phone.start - 0.75), round(100 * phone.end - 0.75))
        assert abs(rows[frames, NAMES.index(phone.name)].mean() - phone.confidence) < 0.15


@pytest.mark.parametrize("delay", [None, 150, 108])
def test_a_phone_is_out_within_the_delay(delay):
    """The audio is sent only as far as each phone's deadline, so a late phone would never come."""
    options = ["--max-delay", str(delay)] if delay else []
    expected, sent = phones(SENTENCE, *options), 0
    command = [SPARSEFEAT, "phones", "-", "--raw", "s16le:16000:1", *options]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen(["timeout", "60", *command], **pipes) as process:
        for _, end, name, _ in expected:
            deadline = round(16000 * end + 16 * (delay or 300))
            if deadline > len(SAMPLES):
                break
            process.stdin.write(SAMPLES[sent:deadline].tobytes())
            sent = deadline
            assert process.stdout.readline().split()[1:] == [b"%.7f" % end, name.encode()]
        process.communicate()
    assert sent > 0.8 * len(SAMPLES)


@pytest.mark.parametrize("is_served", [False, True])
@pytest.mark.parametrize("ends_too", [False, True], ids=["pipe open", "recorder stops too"])
def test_ctrl_c_ends_live_audio_and_keeps_the_phones(daemon, is_served, ends_too):
    command = [SPARSEFEAT, "phones", "-", "--raw", "s16le:16000:1", "-o", "a.tsv"]
    audio = SAMPLES[:16000].tobytes()
    with subprocess.Popen(
        command + is_served * ["--socket", daemon.socket], stdin=subprocess.PIPE
    ) as process:
        process.stdin.write(audio)
        process.stdin.flush()
        wait_until(lambda: fcntl.ioctl(process.stdin, termios.FIONREAD, bytes(4)) == bytes(4))
        wait_until(lambda: Path(f"/proc/{process.pid}/stat").read_text().split()[2] == "S")
        if ends_too:
            process.send_signal(signal.SIGSTOP)
            process.stdin.close()
        process.send_signal(signal.SIGINT)
        process.send_signal(signal.SIGCONT)
        assert process.wait(60) == 0
    assert Path("a.tsv").read_bytes() == run(*command[1:-2], stdin=audio).stdout


def test_audio_shorter_than_a_frame_has_no_phones():
    assert phones("-", stdin=wav(SAMPLES[:399])) == []
    assert [phone[:2] for phone in phones("-", stdin=wav(SAMPLES[:400]))] == [(0, 0.025)]


def test_a_daemon_gives_phones_from_its_first_model_that_has_them():
    with Daemon("--model", "speech-1", "--model", "english-1", "--model", "english-2") as daemon:
        served = ["--socket", daemon.socket]
        assert phones(SENTENCE, *served) == phones(SENTENCE, "--model", "english-1")
        expected = matrix("extract", SENTENCE, "--model", "speech-1")
        assert np.array_equal(matrix("stream", SENTENCE, *served), expected)
    with Daemon("--model", "speech-1") as daemon:
        assert "no phone head" in refusal("phones", SENTENCE, "--socket", daemon.socket)


def test_what_cannot_be_done_is_explained(daemon):
    for way in ([], ["--socket", daemon.socket]):
        assert "use english-2" in refusal("phones", SPEECH, "--model", "speech-1", *way)
    posteriors = ["--model", "speech-1", "--stage", "posteriors"]
    assert "use english-2" in refusal("extract", SPEECH, *posteriors, "-o", "a.npy")
    said = refusal("phones", BOOK, "--model", "speech-1", "--socket", daemon.socket)
    assert said.count("use english-2") == 1
    assert "at least 108 ms" in refusal("phones", SPEECH, "--max-delay", 100)
    said = refusal("extract", SPEECH, "--stage", "phones", "-o", "a.npy", status=2)
    assert "'sparsefeat phones'" in said


def test_eval_scores_the_head_as_plain_counting_does():
    errors = total = right = frames = 0
    for index, path in enumerate(sorted(BOOK.glob("*.wav"))):
        audio = saved(f"c/{index}.wav", path.read_bytes())
        truth = [
            (round(16000 * a), round(16000 * b), "aa" if i % 5 == 3 else name)
            for i, (a, b, name, _) in enumerate(phones(audio, "--max-delay", 108))
        ]
        saved(f"c/{index}.phn", corpora.phn(truth))
        errors += edit_distance(spoken(truth), spoken(phones(audio)))
        total += len(spoken(truth))
        best = matrix("extract", audio, "--stage", "posteriors").argmax(1)
        right += np.sum(np.array(NAMES)[best] == matrix("extract", audio, "--frame-labels"))
        frames += len(best)
    options = "--rows model --cost 1 --folds 2 --json".split()
    head = json.loads(run("eval", "c", *options).stdout)["rows"][0]["head"]
    assert (head["frames"], head["phones"]) == (frames, total)
    assert head["frame_accuracy"] == pytest.approx(right / frames)
    assert head["phone_error_rate"] == pytest.approx(errors / total)


def test_the_plot_shows_the_recognised_phones():
    def picture(*more):
        return run("plot", "features", SENTENCE, *more, "--format", "png", "-o", "-").stdout

    heights = [struct.unpack_from(">I", picture(*more), 20)[0] for more in ([], ["--phones"])]
    assert heights[1] > heights[0]


def test_the_reference_scorer_on_timit():
    data = from_environment("SPARSEFEAT_TEST_DATA")
    run("phones", data / "timit-sample", "-o", "guesses")
    command = [sys.executable, data / "phone_errors.py", data / "timit-sample", "guesses"]
    said = subprocess.check_output(command, text=True)
    assert float(said.split("%")[0].split()[-1]) <= 29.5, said
