"""The base model's voices: finding planted speaker ids, the health check, and what the card says."""

import csv
import re
import shutil
from itertools import permutations

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from sascf import SascfError
from sascf.dataset.manifest import require_manifests
from sascf.pipeline.config import load_config
from sascf.report.page import Build, Report
from sascf.voices import rvc
from sascf.voices.base import Heard, Target
from sascf.voices.catalogue import ConversionSettings, base_voice
from sascf.voices.matching import assign_ids
from tests.builds import rows_of, run_jobs
from tests.signals import save
from tests.voices.tiny import SteadyAnalyser, spoken_by, write_base

PLANTED = {"p225": 7, "p226": 12, "p227": 1}


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.setattr(rvc, "load_analyser", lambda weights, device: SteadyAnalyser())
    path = write_base(tmp_path / "weights")
    for name in ("rmvpe.pt", "hubert_base/pytorch_model.bin"):  # never read, but they must not be downloaded
        (path.parent / name).parent.mkdir(exist_ok=True)
        shutil.copy(path, path.parent / name)
    return path


def test_the_search_finds_planted_ids(model):
    speech = {name: spoken_by(model, speaker_id, 1.8) for name, speaker_id in PLANTED.items()}
    heard = {name: [Heard(3 * audio, SteadyAnalyser().analyse(audio))] for name, audio in speech.items()}
    matches = assign_ids(rvc.id_distances(model, range(1, 109), heard, "cpu"))
    assert {name: match.speaker_id for name, match in matches.items()} == PLANTED
    assert all(match.margin_db > 0 for match in matches.values())


@given(st.integers(0, 1000))
def test_no_two_speakers_share_an_id_and_no_other_choice_is_closer(seed):
    table = np.random.default_rng(seed).uniform(1, 2, (5, 3))
    table[0] = 0.5  # everyone's favourite
    matches = assign_ids({row + 1: dict(zip("abc", own, strict=True)) for row, own in enumerate(table)}).values()
    assert len({match.speaker_id for match in matches}) == 3
    least = min(table[rows, range(3)].sum() for rows in permutations(range(5), 3))
    assert sum(match.distance_db for match in matches) == pytest.approx(least, abs=0.002)
    assert all((match.margin_db > 0) == (match.speaker_id == 1) for match in matches)


def test_the_index_is_the_targets_own_speech(model, tmp_path):
    own, other = (SteadyAnalyser().analyse(np.ones(samples, np.float32)) for samples in (640, 8000))
    settings = ConversionSettings(index_rate=1)
    features = rvc.load_converter(Target([own], base_voice(model), 3), settings, tmp_path, "cpu").features(other)
    spoken = own["v2"][50:52]  # its two frames, without the mirrored second on each side
    assert np.all(features >= spoken.min(axis=0) - 1e-6) and np.all(features <= spoken.max(axis=0) + 1e-6)


def test_a_build_with_base_voices(model, tmp_path, command):
    for name, speaker_id in PLANTED.items():
        for take in range(3):
            sound = spoken_by(model, speaker_id, 0.6 + 0.1 * take, seed=take)
            save(tmp_path / f"speech/{name}/{take}.wav", sound, 16000)
    values = {
        "results": tmp_path / "results",
        "weights": tmp_path / "weights",
        "speech": {"corpus": "folder", "path": tmp_path / "speech"},
        "rvc": {"converter": "rvc", "voices": "Base", "targets": 3, "clips": 6},
    }
    with pytest.raises(SascfError, match=r"voice p22\d failed its health check.*health_check: false"):
        run_jobs(values, "rvc")
    assert not list(tmp_path.glob("results/work/rvc/conversion-*"))
    assert all(soundfile.info(file).frames for file in tmp_path.glob("results/health/voices/*/*.wav"))

    build = run_jobs(values | {"health_check": False}, "rvc")
    assert not build.ran("rvc_analyse", "rvc_match") and len(rows_of(build.dataset, "rvc", "RVC")) == 6
    card = build.card.read_text()
    found = re.findall(r"^\| (p\d+) \|.* \| (\d+) \| [\d.]+ \| [\d.]+ \| .*FAILED", card, re.MULTILINE)
    assert {name: int(speaker_id) for name, speaker_id in found} == PLANTED
    assert "The corpus is not VCTK" in card and "health check was switched off" in card and "f0G40k.pth" in card
    manifest = require_manifests(build.dataset)["rvc"]
    about = Build(dataset=build.dataset, manifests=[manifest], tasks=[], codec_trials={}, transfer=[], timings=[])
    page = Report(about).html()
    assert "may be noise: the voice p225" in page and "only resembles its target" in page
    assert all(re.search(rf"<td>{name}</td>.*<td>yes</td><td>{each}</td>", page) for name, each in PLANTED.items())
    base = manifest.base
    assert "not VCTK" not in base.model_copy(update={"is_its_corpus": True}).text
    with build.layout.references.open() as file:
        assert {row["target"] for row in csv.DictReader(file)} == set(PLANTED)
    assert command("verify", build.dataset)[0] == 0
    with pytest.raises(SascfError, match="failed its health check"):
        run_jobs(values, "rvc")


def test_the_convert_command_finds_an_id_or_is_told_one(model, tmp_path, command):
    speech = save(tmp_path / "speech.wav", spoken_by(model, 9, 1), 16000)
    words = ("convert", "--voice", "base", "--weights", tmp_path / "weights", speech)
    status, output = command(*words, tmp_path / "found.wav", "--target-speech", speech)
    assert status == 0 and "--speaker-id 9" in output
    for speaker_id in (9, 4):
        assert (
            command(*words, tmp_path / f"{speaker_id}.wav", "--target-speech", speech, "--speaker-id", speaker_id)[0]
            == 0
        )
    found, same, other = ((tmp_path / f"{name}.wav").read_bytes() for name in ("found", 9, 4))
    assert found == same != other
    assert "--target-speech or --speaker-id" in command(*words, tmp_path / "no.wav")[1]
    assert "has no speaker id 13" in command(*words, tmp_path / "no.wav", "--speaker-id", 13)[1]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"voices": "base"}, "Set converter to rvc, or voices to null"),
        ({"converter": "rvc", "voices": "base", "targets": 109}, "has 108 voices"),
        ({"converter": "rvc", "voices": ["base"]}, "rvc.voices: must be a path"),
        ({"sources": "some"}, "rvc.sources: .*'targets' or 'all'"),
        ({"converter": "rcv"}, "rvc.converter: 'rcv' is not a converter"),
    ],
)
def test_bad_settings_are_named(keys, message):
    with pytest.raises(SascfError, match=message):
        load_config({"rvc": keys})


def test_a_folder_of_voices_called_base_is_never_taken_for_the_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "base").mkdir()
    (tmp_path / "base/ann.pth").touch()
    with pytest.raises(SascfError, match=r"Write \./base"):
        load_config({"rvc": {"converter": "rvc", "voices": "base"}})
    config = load_config({"rvc": {"converter": "rvc", "voices": "./base"}})
    assert config.conversion_task.base is None and load_config(config.model_dump(mode="json")) == config
