"""A study on generated features, where the right answers are known."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from sascf import load_detector
from sascf.detectors.detector import FOREIGN
from sascf.features.sets import STUDY
from sascf.features.tables import Clip, ClipLabels, ShardName, write_features
from sascf.study import trials
from sascf.study.conclusion import Study
from sascf.study.finalists import StudyData
from sascf.study.folds import training_folds
from sascf.study.sample import Sample, read_parts
from sascf.study.settings import DetectionSettings
from sascf.study.trials import run_trial
from sascf.study.validation import Learner, score_parts
from tests.signals import voice


def sample_of(clip_count, blocks, shift, seed=0):
    """One feature, whose blocks are independent. A block's log-likelihood ratio is `shift` times its value."""
    number = np.arange(clip_count)
    genuine = number % 2 == 0
    clips = pd.DataFrame({"key": number.astype(str), "label": genuine.astype(int), "fold": number // 2 % 3})
    clips["split"] = np.array(["train", "train", "validation", "test"])[number // 2 % 4]
    clips = clips.assign(codec=np.where(genuine, "real", "X"), condition="any", speaker="", scene="", location="")
    clip_of = number.repeat(blocks)
    values = np.random.default_rng(seed).normal(np.where(genuine, shift / 2, -shift / 2)[clip_of]).astype(np.float32)
    ones = np.ones(len(clip_of))
    return Sample(clips.assign(target="", channel=""), ("x",), values[:, None], clip_of, ones > 0, ones)


def conclude(sample):
    settings, folding = DetectionSettings(trials=1), training_folds(sample.clips, 3, 0)
    trial = run_trial(sample, folding, features=FOREIGN, model="ridge", settings=settings, seed=0)
    data = StudyData(FOREIGN, sample, folding, lambda: [sample.only(sample.split("test"))])
    return Study([data], settings=settings, seed=0).conclude([trial])


def test_blocks_and_clips_each_get_their_true_likelihood_ratio():
    detector = conclude(sample_of(8000, blocks=6, shift=1)).detectors[FOREIGN]
    values = np.array([[-1], [1]], np.float32)
    assert expit(detector.score_rows(values)) == pytest.approx(expit([-1, 1]), abs=0.02)
    assert detector.score_rows_in_clips(values) == pytest.approx([-6, 6], rel=0.15) and detector.useful


def test_a_detector_of_noise_is_marked_useless():
    conclusion = conclude(sample_of(2000, blocks=1, shift=0))
    assert conclusion.detectors[FOREIGN].verdict(-3) == "no verdict"
    assert any("no better than chance" in note for note in conclusion.summary.notes)


def test_a_search_on_noise_does_not_flatter_its_winner(monkeypatch):
    class Guesser:
        def __init__(self):
            self.score = lambda rows: random.normal(size=len(rows))

    random, sample = np.random.default_rng(0), sample_of(120, blocks=1, shift=0)
    monkeypatch.setattr(Learner, "fit", lambda *_: Guesser())
    monkeypatch.setattr(trials, "candidates", lambda *_: [{}] * 15)
    options = {"features": FOREIGN, "model": "ridge", "settings": DetectionSettings(), "seed": 0}
    eers = [run_trial(sample, training_folds(sample.clips, 3, 0), **options).eer for _ in range(15)]
    assert np.mean(eers) == pytest.approx(0.5, abs=0.045)  # the winner's own folds give 0.39


@pytest.mark.parametrize("names", [["speech", "short", "quiet"], ["short"]])
def test_short_and_quiet_test_clips_are_kept_with_no_evidence(built, tmp_path, names):
    sounds = {"speech": voice(2, 16000), "short": voice(0.6, 16000), "quiet": voice(2, 16000) * np.float32(1e-4)}
    labels = {"id": 0, "label": 1, "split": "test", "condition": "M_rr", "codec": "real"}
    clips = [Clip(sounds[name], 16000, ClipLabels(key=name, **labels), 0.6) for name in names]
    write_features(tmp_path / "a.parquet", clips, STUDY, shard=ShardName("M_rr", "real", "test-00000"))
    detector = load_detector(built.detectors("codec") / "study.detector")
    scored = score_parts(detector, read_parts([tmp_path / "a.parquet"], STUDY.columns)).set_index("key")
    expected = {name: detector.score(sounds[name], 16000) or 0 for name in names}
    assert scored["score"].to_dict() == pytest.approx(expected, abs=1e-4)
    assert scored["scored"].to_dict() == {name: name == "speech" for name in names}
