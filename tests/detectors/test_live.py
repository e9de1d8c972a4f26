import io
import json
import signal
import subprocess
import sys
import tracemalloc
import types
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

import sascf
from sascf.detectors.file import save_detector
from sascf.storage.files import read_json
from tests import builds
from tests.signals import noise, save, voice

SOUND = voice(3, 44100)


@pytest.fixture(scope="module", params=["best", "study"])
def detector_file(built, request):
    return built.detectors("codec") / f"{request.param}.detector"


def test_a_detector_is_evaluated_as_saved(built):
    detector = sascf.load_detector(built.detectors("codec") / "best.detector")
    scores = pd.read_csv(built.detectors("codec") / "test_scores.tsv", sep="\t", index_col=0)["cm-score"]
    for row in builds.rows_of(built.dataset, "m_f")[-4:]:
        assert detector.score(*soundfile.read(io.BytesIO(row["audio"]))) == pytest.approx(scores[row["key"]], abs=1e-3)
    assert (
        detector.features
        == read_json(built.detectors("codec") / "summary.json")["leaderboard"][0]["features"]
        == "fine"
    )


@given(cuts=st.lists(st.integers(0, len(SOUND)), max_size=30))
def test_chunking_makes_no_difference(detector_file, cuts):
    detector = sascf.load_detector(detector_file)
    stream = detector.stream(44100)
    blocks = [block for chunk in np.split(SOUND, sorted(cuts)) for block in stream.push(chunk)]
    blocks += stream.push(SOUND[:0], last=True)
    assert len(blocks) == 4 and stream.score == pytest.approx(detector.score(SOUND, 44100), abs=1e-4)


def test_gain_makes_no_difference_and_silence_has_no_score(detector_file):
    detector = sascf.load_detector(detector_file)
    assert [detector.score(SOUND * gain, 44100) for gain in (0.1, 10)] == pytest.approx(
        [detector.score(SOUND, 44100)] * 2, abs=0.01
    )
    assert detector.score(noise(3, 16000, level=2e-4), 16000) is detector.score(SOUND[:44000], 44100) is None


def test_memory_stays_flat(detector_file):
    stream, held = sascf.load_detector(detector_file).stream(44100), []
    tracemalloc.start()
    for _ in range(150):
        stream.push(SOUND)
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert max(held[100:]) < max(held[20:50]) + 100_000


def test_files_folders_and_a_bad_file(detector_file, tmp_path, command):
    save(tmp_path / "a.flac", SOUND, 44100)
    save(tmp_path / "quiet.wav", np.zeros(40_000), 16000)
    (tmp_path / "it's.m4a").write_text("not a recording")
    (tmp_path / "notes.txt").write_text("a transcript")
    (tmp_path / "README").write_text("about these")
    status, output = command("detect", "--detector", detector_file, "--json", tmp_path)
    lines = [json.loads(line) for line in output.splitlines() if line.startswith("{")]
    first, bad, quiet = (line for line in lines if "verdict" in line)
    assert status == 1 and len(lines) == 4 + 3 + 3 and "it's.m4a is unreadable" in bad["error"]
    assert f"{tmp_path}: Skipped as not audio: 2." in output
    assert first["p_fake"] == pytest.approx(1 / (1 + np.exp(first["score"])))
    assert first["verdict"] == ("fake" if first["score"] < 0 else "genuine")
    assert (quiet["score"], quiet["p_fake"], quiet["verdict"]) == (None, None, "no verdict")
    assert (
        "quiet.wav: no verdict (silence)" in command("detect", "--detector", detector_file, tmp_path / "quiet.wav")[1]
    )


@pytest.mark.parametrize("ending", ["end of input", "ctrl-c", "closed pipe"])
def test_a_stream_answers_block_by_block_and_ends_cleanly(built, ending):
    file, pcm = built.detectors("codec") / "best.detector", (voice(1, 16000) * 32768).astype("<i2")
    words = [sys.executable, "-m", "sascf", "detect", "--detector", file, "--json", "--rate", "16000", "-"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(
        words, bufsize=0, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL), **pipes
    ) as process:
        process.stdin.write(pcm.tobytes())
        score = json.loads(process.stdout.readline())["running_score"]
        assert score == pytest.approx(sascf.load_detector(file).score(pcm, 16000), abs=1e-4)
        if ending == "closed pipe":
            process.stdout.close()
        process.send_signal(signal.SIGINT) if ending == "ctrl-c" else process.stdin.close()
        assert ending == "closed pipe" or json.loads(process.stdout.readline())["score"] == pytest.approx(score)
        assert process.wait(30) == 0 and len(process.stderr.readlines()) == 1


def test_the_microphone(detector_file, command, monkeypatch):
    class Interrupt:
        def copy(self):
            return self

        def __array__(self, *_, **__):
            raise KeyboardInterrupt

    class InputStream(io.BytesIO):
        samplerate = 44100.0

        def __init__(self, callback, **_):
            for chunk in (*np.array_split(SOUND[:, None], 9), Interrupt()):
                callback(chunk)

    monkeypatch.setitem(sys.modules, "sounddevice", types.SimpleNamespace(InputStream=InputStream))
    status, output = command("detect", "--detector", detector_file, "--mic")
    assert status == 0 and f"score {sascf.load_detector(detector_file).score(SOUND, 44100):+.2f}" in output
    monkeypatch.setitem(sys.modules, "sounddevice", None)
    assert "pip install sounddevice" in command("detect", "--detector", detector_file, "--mic")[1]


def test_damaged_pickled_and_newer_files_are_refused(detector_file, tmp_path):
    pickled = io.BytesIO()
    np.save(pickled, np.array([{}]), allow_pickle=True)
    changes = {"damaged": ("mean.npy", pickled.getvalue()), "newer sascf": ("detector.json", '{"format": 99}')}
    for message, (name, content) in changes.items():
        with zipfile.ZipFile(detector_file) as original, zipfile.ZipFile(tmp_path / "a.detector", "w") as changed:
            for entry in original.namelist():
                changed.writestr(entry, content if entry == name else original.read(entry))
        with pytest.raises(sascf.SascfError, match=message):
            sascf.load_detector(tmp_path / "a.detector")


@pytest.mark.parametrize("kind", [np.float64, np.int16])
def test_a_stream_takes_all_that_score_takes(detector_file, kind):
    sound = voice(3, 48000) * (32768 if kind is np.int16 else 1)
    stereo, detector = np.stack([sound, sound / 2], axis=1).astype(kind), sascf.load_detector(detector_file)
    stream = detector.stream(48000)
    for chunk in np.split(stereo, [0, 1, 2, 4800, 100_000]):
        stream.push(chunk)
    stream.push([], last=True)
    assert stream.score == pytest.approx(detector.score(stereo, 48000), abs=1e-4)
    assert stream.score == pytest.approx(detector.score(voice(3, 48000), 48000), abs=0.02)


def test_no_verdict_until_there_is_speech(detector_file, tmp_path, command):
    detector = sascf.load_detector(detector_file)
    tone = 0.1 * np.sin(2 * np.pi * 440 * np.arange(88_200) / 44100)
    assert detector.score(tone, 44100) is None and detector.score(tone, 44100, require_speech=False) is not None
    assert (
        "no verdict (no speech)"
        in command("detect", "--detector", detector_file, save(tmp_path / "a.wav", tone, 44100))[1]
    )
    blocks = detector.stream(44100).push(np.r_[tone, SOUND], last=True)
    assert blocks[0].score is blocks[1].running is None and blocks[-1].score is not None
    assert blocks[-1].running == detector.score(np.r_[tone, SOUND], 44100, require_speech=False)


def as_format_1(path):
    with zipfile.ZipFile(path) as archive:
        entries = {name: archive.read(name) for name in archive.namelist()}
    header = json.loads(entries["detector.json"]) | {"format": 1}
    for name in ("block_slope", "block_offset", "useful", "provenance"):
        del header[name]
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (entries | {"detector.json": json.dumps(header)}).items():
            archive.writestr(name, content)


def test_a_format_1_detector_scores_with_its_one_calibration(detector_file, tmp_path):
    detector = sascf.load_detector(detector_file)
    save_detector(detector, tmp_path / "a.detector")
    as_format_1(tmp_path / "a.detector")
    early = sascf.load_detector(tmp_path / "a.detector")
    first = early.stream(44100).push(SOUND)[0]
    assert early.score(SOUND, 44100) == detector.score(SOUND, 44100) and first.score == pytest.approx(first.running)
    assert early.verdict(-0.5) == "fake" and early.verdict(-0.002) == "no verdict"


def test_a_useless_detector_gives_no_verdict(detector_file, tmp_path, command):
    save_detector(replace(sascf.load_detector(detector_file), useful=False), tmp_path / "a.detector")
    words = ("detect", "--detector", tmp_path / "a.detector", save(tmp_path / "a.wav", SOUND, 44100))
    assert "no verdict (this detector did no better than chance" in command(*words)[1]
    lines = [json.loads(line) for line in command(*words, "--json")[1].splitlines() if line.startswith("{")]
    assert lines[-1]["verdict"] == "no verdict" and all(line["p_fake"] is None for line in lines)
