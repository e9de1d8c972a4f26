from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy.special import expit

import sascf
from sascf.detectors.classical import classifiers
from sascf.detectors.classical.models import standardise
from sascf.detectors.detector import FOREIGN, Detector
from sascf.study.folds import rotating_speakers, training_folds
from sascf.study.sample import Sample, draw_sample
from sascf.study.settings import DetectionSettings
from sascf.study.trials import Learner, candidates, run_trial

SETTINGS = DetectionSettings()


def two_classes(rows):
    random = np.random.default_rng(rows)
    values = random.standard_normal((rows, 5)).astype(np.float32)
    return values * [1, 100, 1, 1, 0] + 7, values[:, 0] + values[:, 1] ** 2 + 0.3 * values[:, 2] > 1


@pytest.mark.parametrize("name", SETTINGS.models)
def test_a_saved_model_scores_as_its_library_does(name, tmp_path):
    (values, labels), (unseen, _) = two_classes(400), two_classes(150)
    values, unseen = values.astype(np.float32), unseen.astype(np.float32)
    parameters = candidates(getattr(SETTINGS.search, name), 1, 0)[0]
    model = classifiers.fit(name, parameters, values, labels, 0)
    Detector(model, name, FOREIGN, 0, tuple("abcde"), 1, 0, 0, "", False).save(tmp_path / "a.detector")
    scores = sascf.load_detector(tmp_path / "a.detector").score_rows(unseen)
    rows, new_rows = (standardise(each, model.mean, model.scale) for each in (values, unseen))
    library = classifiers.make_estimator(name, parameters, rows.shape, 0).fit(rows, labels.astype(int))
    if name in ("svm", "sgd", "ridge", "logistic_regression"):
        np.testing.assert_allclose(scores, library.decision_function(new_rows), atol=1e-3)
    else:
        chances = {"random_forest": scores + 0.5, "knn": (scores + 1) / 2}.get(name, expit(scores))
        np.testing.assert_allclose(chances, library.predict_proba(new_rows)[:, 1], atol=1e-4)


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
    trials = [run_trial(s, training_folds(s.clips, 10, 0), "study", "ridge", SETTINGS, 0) for s in (sample, spoiled)]
    assert trials[0] | {"ms_per_block": 0} == trials[1] | {"ms_per_block": 0}


def test_training_takes_balanced_speech_under_its_cap(built, monkeypatch):
    sample = Sample.load(built.sample_file("codec", "study"))
    marked = replace(sample, values=sample.speech[:, None])
    monkeypatch.setattr(
        classifiers, "fit", lambda _, __, values, labels, ___: (values.all(), labels.sum(), len(labels))
    )
    assert Learner("ridge", {}, 20, 0).fit(marked, sample.split("train")) == (True, 10, 20) and not sample.speech.all()


def test_a_sample_shares_its_cap_equally_between_conditions(built):
    sample = draw_sample(built.feature_files("study", "codec"), ["rms"], {}, 180, 0)
    blocks = np.bincount(sample.conditions)
    assert len(blocks) == 6 and all(24 <= count <= 36 for count in blocks)


@pytest.fixture
def table():
    values, genuine = two_classes(200)
    return pd.DataFrame(values.round(3), columns=list("abcde")).assign(LABEL=np.where(genuine, "REAL", "FAKE"))


@pytest.fixture
def study(tmp_path, command):
    (tmp_path / "quick.yaml").write_text(yaml.safe_dump({"detection": {"models": "svm, ridge", "trials": 1}}))

    def run(content, *options, name="table.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        status, output = command(
            "study", tmp_path / name, "--out", tmp_path / "out", "--configfile", tmp_path / "quick.yaml", *options
        )
        return output if status else pd.read_csv(tmp_path / "out/leaderboard.csv").drop(columns="ms_per_block")

    return run


def test_a_study_of_any_table(table, study, tmp_path):
    board = study(table.to_csv(index=False))
    assert list(board.columns[:9]) == [
        "model",
        "features",
        "accuracy",
        "precision",
        "recall",
        "f1",
        "mcc",
        "roc_auc",
        "eer",
    ]
    assert list(board["model"]) == ["svm", "ridge"] and board["accuracy"][0] > 0.85
    strongest = pd.read_csv(tmp_path / "out/correlation.csv").iloc[0]
    assert strongest["feature"] == "a" and strongest["pcc"] == pytest.approx(
        table["a"].corr(table["LABEL"] == "FAKE"), abs=0.05
    )
    with pytest.raises(sascf.SascfError, match="cannot compute from audio"):
        sascf.load_detector(tmp_path / "out/best.detector").score(np.ones(20_000), 16000)


def test_tables_as_people_save_them(table, study):
    clean = study(table.to_csv(index=False))
    spreadsheet = "\ufeffMy table;;\r\n\r\n" + table.to_csv(sep=";", decimal=",", lineterminator="\r\n") + ";;;\r\n"
    renamed = table.replace({"REAL": "BonaFide ", "FAKE": "spoof"}).rename(columns={"LABEL": "Class"}).assign(note="x")
    numbered = table.replace({"REAL": 0, "FAKE": 1}).to_csv(index=False)
    assert "--genuine" in study(numbered)
    for board in (
        study(spreadsheet),
        study(renamed.to_csv(sep="\t")),
        study(numbered, "--genuine", "0"),
        study(table.to_parquet(), name="t.parquet"),
    ):
        pd.testing.assert_frame_equal(board, clean)


def test_faults_in_a_table_are_placed(table, study):
    lines = table.to_csv(index=False).splitlines()
    assert "no column named label" in study(table.drop(columns="LABEL").to_csv())
    assert "line 3: b is 'oops'" in study("\n".join([*lines[:2], "1,oops,1,1,1,REAL", *lines[2:]]))
    assert "line 3: LABEL is 'maybe'" in study("\n".join([*lines[:2], "1,1,1,1,1,maybe", *lines[2:]]))
    assert "line 2: b is '1.234,5'" in study(table.assign(b="1.234,5").to_csv(sep=";"))
    assert "200 rows genuine and 0 fake" in study(table.assign(LABEL="real").to_csv())


def test_a_speaker_column_keeps_a_fingerprint_from_flattering(study):
    random = np.random.default_rng(0)
    speaker = np.arange(600) % 60
    prints = pd.DataFrame(random.normal(size=(60, 6))[speaker] + random.normal(0, 0.02, (600, 6))).add_prefix("f")
    prints["label"] = np.where(speaker % 2, "real", "fake")
    assert study(prints.to_csv())["accuracy"].max() > 0.95
    assert study(prints.assign(speaker=speaker).to_csv())["accuracy"].max() < 0.75
