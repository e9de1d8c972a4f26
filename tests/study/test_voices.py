"""Which conversions may inform a study, and which make its headline."""

from itertools import permutations

import pandas as pd

from sascf.study.plan import StudyPlan
from sascf.study.sample import Sample
from sascf.study.summary import Summary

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


def test_a_build_trains_on_no_voice_that_it_hears_only_as_fake(built):
    train = Sample.load(built.sample_file("rvc", "study")).clips.query("split == 'train'")
    assert set(train.query("label == 0")["target"]) <= set(train.query("label == 1")["speaker"])
    summary = Summary.load(built.detectors("rvc") / "summary.json")
    assert summary.best.unheard is None  # its one test speaker is converted only into the others
    assert any(note.startswith("Every voice of the test split") for note in summary.notes)
