"""Which conversions may inform a study, and which make its headline."""

from itertools import permutations, product

import numpy as np
import pandas as pd
import pytest

from sascf.detectors.detector import FOREIGN
from sascf.study.conclusion import Study
from sascf.study.finalists import StudyData
from sascf.study.folds import training_folds
from sascf.study.plan import StudyPlan
from sascf.study.sample import Sample
from sascf.study.settings import DetectionSettings
from sascf.study.summary import Summary
from sascf.study.trials import run_trial
from tests.evaluation.test_intervals import eer_of

SPLIT_OF = {"ann": "train", "bob": "train", "cat": "validation", "dan": "test", "eve": "test"}


def plan_of(pairs):
    rows = [*((speaker, "") for speaker in SPLIT_OF), *pairs]
    clips = pd.DataFrame(rows, columns=["speaker", "target"])
    return StudyPlan(clips.assign(id=clips.index, split=clips["speaker"].map(SPLIT_OF), fold=0.0))


def conversions(clips):
    return {f"{speaker}>{target}" for speaker, target in zip(clips["speaker"], clips["target"], strict=True) if target}


def test_no_voice_is_only_fake_in_training_and_no_test_voice_is_heard_before():
    plan = plan_of(permutations(SPLIT_OF, 2))
    kept, test = plan.clips[plan.admits(plan.clips)], plan.clips.query("split == 'test'")
    assert conversions(kept.query("split != 'test'")) == {"ann>bob", "bob>ann", "cat>ann", "cat>bob"}
    assert conversions(test[plan.of_unheard_voices(test)]) == {"dan>eve", "eve>dan"}
    assert plan.notes()[0].startswith("8 conversions inform nothing")


def test_voices_without_genuine_speech_are_kept_with_a_warning():
    plan = plan_of((speaker, "zed") for speaker in SPLIT_OF)
    test = plan.clips.query("split == 'test'")
    assert plan.admits(plan.clips).all() and not conversions(test[plan.of_unheard_voices(test)])
    assert plan.notes() == ["Every voice is heard only as fake in training, so the detector may know timbres alone."]


def test_a_source_that_was_heard_as_a_voice_is_not_in_the_headline():
    plan = plan_of([("ann", "dan"), ("bob", "dan"), ("dan", "zed"), ("eve", "zed")])
    test = plan.clips.query("split == 'test'")
    unheard = test[plan.of_unheard_voices(test)]
    assert set(unheard["speaker"]) == {"eve"} and conversions(unheard) == {"eve>zed"}


def test_the_headline_is_of_unheard_voices_and_its_interval_resamples_them():
    """All sources are alike. Half of the unheard voices pass for genuine, and no heard one does."""
    people = {split: [f"{split}{n}" for n in range(12)] for split in ("train", "validation", "test")}
    unheard, passing = [f"voice{n}" for n in range(6)], ["voice0", "voice1", "voice2"]
    rows = [
        (split, speaker, target)
        for split, speakers in people.items()
        for speaker, target in product(speakers, [""] * 6 + people["train"] + unheard * (split == "test"))
        if speaker != target
    ]
    clips = pd.DataFrame(rows, columns=["split", "speaker", "target"])
    genuine = clips["target"] == ""
    clips = clips.assign(id=clips.index, key=clips.index.astype(str), label=genuine.astype(int), fold=0.0)
    clips = clips.assign(codec=np.where(genuine, "real", "RVC"), condition="rvc", scene="", location="", channel="")
    values = np.random.default_rng(0).normal(np.where(genuine | clips["target"].isin(passing), 1, -1), 0.1)
    sample = Sample.of_rows(clips, ("x",), values[:, None].astype(np.float32))
    settings, folding = DetectionSettings(trials=1, folds=2), training_folds(clips, 2, 0)
    trial = run_trial(sample, folding, features=FOREIGN, model="ridge", settings=settings, seed=0)
    data = StudyData(FOREIGN, sample, folding, lambda: [sample.only(sample.split("test"))])
    conclusion = Study([data], settings=settings, seed=0, plan=StudyPlan(clips)).conclude([trial])

    figures, scored = conclusion.summary.best.unheard, conclusion.test_clips
    assert figures.eer == pytest.approx(eer_of(scored[scored["target"].isin(["", *unheard])]))
    assert figures.miss_rate == pytest.approx(0.5)  # for each source, so resampling those alone would give no width
    assert figures.miss_rate_low < 0.25 and figures.miss_rate_high > 0.75
    assert f"Test EER: {100 * figures.eer:.1f} % (" in conclusion.summary.headline()


def test_a_build_trains_on_no_voice_that_it_hears_only_as_fake(built):
    train = Sample.load(built.sample_file("rvc", "study")).clips.query("split == 'train'")
    assert set(train.query("label == 0")["target"]) <= set(train.query("label == 1")["speaker"])
    summary = Summary.load(built.detectors("rvc") / "summary.json")
    assert summary.best.unheard is None  # its one test speaker is converted only into the others
    assert any(note.startswith("Every conversion of the test split") for note in summary.notes)
