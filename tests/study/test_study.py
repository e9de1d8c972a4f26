import shutil
from dataclasses import replace

import numpy as np

from sascf.features.tables import read_stamp
from sascf.storage.files import read_json
from sascf.study.files import STUDY_FILES
from sascf.study.folds import rotating_speakers, training_folds
from sascf.study.sample import Sample, draw_sample
from sascf.study.settings import DetectionSettings
from sascf.study.summary import Summary
from sascf.study.trials import run_trial
from sascf.study.validation import Learner

SETTINGS = DetectionSettings()


def test_folds_keep_speakers_and_locations_apart(built):
    clips = Sample.load(built.sample_file("codec", "study")).clips
    folds = training_folds(clips, 10, 0).folds
    assert len(folds) == 3
    for train, test in folds:
        assert set(clips["split"][train | test]) == {"train"}
        assert all(set(clips[name][train]).isdisjoint(clips[name][test]) for name in ("speaker", "location"))


def test_rotating_folds_hold_out_sources_and_targets(built):
    clips = Sample.load(built.sample_file("rvc", "study")).clips
    folding = rotating_speakers(clips, 10, 0)
    assert folding.kind == "rotating" and len(folding.folds) > 3
    for fold in folding.folds:
        heard, held = ({*clips["speaker"][side], *clips["target"][side]} - {""} for side in fold)
        assert heard.isdisjoint(held)


def test_m_f_and_the_test_split_inform_nothing(built):
    sample = Sample.load(built.sample_file("codec", "study"))
    hidden = ((sample.clips["condition"] == "m_f") | (sample.clips["split"] == "test")).to_numpy()[sample.clip_of]
    spoiled = replace(sample, values=np.where(hidden[:, None], np.float32(1e6), sample.values))
    trials = [
        run_trial(s, training_folds(s.clips, 10, 0), features="study", model="ridge", settings=SETTINGS, seed=0)
        for s in (sample, spoiled)
    ]
    assert trials[0].model_dump(exclude={"ms_per_block"}) == trials[1].model_dump(exclude={"ms_per_block"})


def test_training_takes_balanced_speech_under_its_cap(built):
    sample = Sample.load(built.sample_file("codec", "study"))
    blocks = Learner("ridge", {}, 20, 0).training_blocks(sample, sample.split("train"))
    assert (sample.labels[blocks].sum(), len(blocks)) == (10, 20)
    assert sample.speech[blocks].all() and not sample.speech.all()


def test_a_sample_shares_its_cap_equally_between_conditions(built):
    sample = draw_sample(built.feature_files("study", "codec"), ["rms"], {}, 180, 0)
    blocks = np.bincount(sample.conditions)
    assert len(blocks) == 6 and all(24 <= count <= 36 for count in blocks)


def test_a_sample_does_not_depend_on_where_its_tables_are(built, tmp_path):
    tables = built.feature_files("study", "codec")
    moved = [shutil.copy(table, tmp_path / f"{number}.parquet") for number, table in enumerate(tables)]
    here, there = (draw_sample(each, ["rms"], {}, 180, 0) for each in (tables, moved))
    assert list(here.clips["key"]) == list(there.clips["key"]) and read_stamp(moved[0]).shard.condition == "M_rr"


def test_every_task_has_every_file(built):
    for task in ("codec", "rvc"):
        assert sorted(path.name for path in built.detectors(task).iterdir()) == sorted(STUDY_FILES)
    assert (built.detectors("rvc") / "codec_matrix.csv").read_text() == "trained_on,tested_on,eer\n"


def test_a_summary_loads_whole(built):
    file = built.detectors("codec") / "summary.json"
    assert Summary.load(file).model_dump(mode="json") == read_json(file)
