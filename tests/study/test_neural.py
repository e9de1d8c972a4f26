"""The neural detector as an entrant in the workflow's studies, on speech and scenes that were not mixed."""

import shutil
from unittest import mock

import numpy as np
import pandas as pd
import pytest

from sascf import SascfError, load_detector
from sascf.dataset.labelled import open_shards
from sascf.detectors.neural import embedding, training
from sascf.pipeline.config import load_config
from sascf.pipeline.layout import Layout
from sascf.pipeline.recipes import Recipes
from sascf.pipeline.wiring import Wiring
from sascf.study.neural import read_scores
from sascf.study.neural_training import learned_clips
from sascf.study.plan import StudyPlan
from sascf.study.summary import Summary, row_of
from sascf.study.trials import Trial
from tests.builds import rows_of, run_jobs, small_config, sound_of
from tests.detectors.backbones import write_backbone

CONDITIONS = ["speech_real", "speech_fake", "env_real", "env_fake"]


def with_detection(values, **changes):
    return values | {"detection": values["detection"] | changes}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Its config, its build, and the clips that each head was fitted on."""
    folder = tmp_path_factory.mktemp("neural")
    values = small_config(folder, codecs=["GL", "OPUS"], conditions=CONDITIONS)
    values = with_detection(values, models=["ridge"], backbone=str(write_backbone(folder / "tiny")), hold_out=["GL"])
    with mock.patch.object(training, "fit_head", wraps=training.fit_head) as fits:
        built = run_jobs(values, "detectors", "report")
    return values, built, [embeddings.rows[chosen] for (embeddings, chosen), _ in fits.call_args_list]


@pytest.fixture
def copied(study, tmp_path):
    """The config of a copy, without the conversions."""
    values, built, _ = study
    return values | {"results": shutil.copytree(built.results, tmp_path / "results"), "rvc": {"enabled": False}}


def test_it_joins_each_leaderboard_and_the_report(study):
    _, built, _ = study
    for task in ("codec", "rvc"):
        rows = pd.read_csv(built.detectors(task) / "leaderboard.csv", index_col="model")
        assert rows["features"].to_dict() == {"neural": "audio", "ridge": "study"}
        assert rows["folds"].nunique() == 1 and rows.notna().all(axis=None)
    transfer = pd.read_csv(built.layout.transfer).query("model == 'neural'")
    assert transfer[["trained_on", "tested_on"]].to_numpy().tolist() == [["codec", "rvc"], ["rvc", "codec"]]
    assert "neural detector" in built.report.read_text()


def test_it_is_evaluated_as_saved_and_each_condition_against_its_own_reference(study):
    _, built, _ = study
    detector = load_detector(built.detectors("codec") / "neural.detector")
    rows = [row for name in CONDITIONS for row in rows_of(built.dataset, name) if row["split"] == "test"]
    expected = {row["key"]: detector.score(sound_of(row), 16000, require_speech=False) for row in rows}
    files = Wiring(built.config, built.layout).entries(built.config.codec_task)["neural_scores"]
    assert read_scores(files).set_index("key")["score"].to_dict() == pytest.approx(expected, abs=1e-5)

    summary = Summary.load(built.detectors("codec") / "summary.json")
    [neural] = [each for each in summary.finalists if each.model == "neural"]
    for fake, reference in {"speech_fake": "speech_real", "env_fake": "env_real"}.items():
        scores = np.array([expected[row["key"]] for row in rows if row["condition"] == reference])
        figures = row_of(fake, neural.conditions)
        assert (figures.genuine, figures.spoof, figures.false_alarm_rate) == (2, 4, np.mean(scores < 0))
    assert row_of("pooled", neural.conditions).genuine == 2
    exposures = {row.codec: row.exposure for row in summary.hold_out if row.model == "neural"}
    assert exposures == {"GL": "unseen", "OPUS": "seen"}


def test_heads_are_fitted_only_on_the_seen_speech_of_the_training_split(study):
    fitted_on = pd.concat(study[2])
    assert set(fitted_on["split"]) == {"train"}
    assert set(fitted_on["condition"]) == {"speech_real", "speech_fake", "rvc"}
    assert set(fitted_on["codec"]) == {"real", "OPUS", "KNN"}


def test_a_round_reads_no_shard_of_its_codec_and_nothing_unseen():
    config = load_config({"detection": {"backbone": "some/model", "hold_out": "each"}})
    shards = Wiring(config, Layout(config.results)).neural_inputs(config.codec_task, "GL")["shards"]
    assert {shard.parts[-3:-1] for shard in shards} == {
        ("M_rr", "real"),
        *((condition, "OPUS") for condition in ("M_ff", "M_rf", "M_fr")),
    }
    assert {shard.stem for shard in shards} == {"train-00000", "validation-00000"}


def test_the_cap_keeps_both_classes_and_each_clip_its_audio(study):
    _, built, _ = study
    shards = Wiring(built.config, built.layout).neural_inputs(built.config.codec_task)["shards"]
    clips, whole = learned_clips(shards, StudyPlan.read(built.plan), max_clips=6, seed=0), open_shards(shards)
    assert clips.rows["label"].value_counts().to_dict() == {0: 3, 1: 3}
    assert np.array_equal(clips.read(5)[0], whole.only(whole.rows["key"] == clips.rows["key"][5]).read(0)[0])


def test_rounds_share_the_cache_and_the_winner_is_the_best_detector(study, copied):
    neural_first = property(lambda trial: (trial.model != "neural", 0))
    with (
        mock.patch.object(embedding, "_describe", wraps=embedding._describe) as described,
        mock.patch.object(Trial, "rank", neural_first),
    ):
        folder = run_jobs(with_detection(copied, hold_out="each"), "detectors", "report").detectors("codec")
    assert described.call_count == 8  # GL's clips outside the test split, which had been held out
    listed, each = (pd.read_csv(place / "hold_out.csv") for place in (study[1].detectors("codec"), folder))
    unseen = [rows.query("model == 'neural' and codec == 'GL' and exposure == 'unseen'") for rows in (listed, each)]
    assert unseen[0]["cllr"].item() == pytest.approx(unseen[1]["cllr"].item())
    best, neural = (load_detector(folder / f"{name}.detector") for name in ("best", "neural"))
    sound = np.random.default_rng(0).normal(0, 0.1, 16000)
    assert best.score(sound, 16000, require_speech=False) == neural.score(sound, 16000, require_speech=False)


def test_the_backbone_counts_by_its_content(copied, tmp_path):
    moved = shutil.copytree(copied["detection"]["backbone"], tmp_path / "moved")
    values = with_detection(copied, backbone=str(moved))
    targets = f"{values['results']}/detectors/codec/best.detector"
    assert run_jobs(values, targets).ran() == []
    write_backbone(moved, seed=1)
    assert {job[0] for job in run_jobs(values, targets).jobs} == {"backbone", "neural", "neural_scores", "detector"}

    with pytest.raises(SascfError, match=r"detection.backbone: .*typo has no config.json"):
        run_jobs(with_detection(values, backbone=str(tmp_path / "typo")), targets)
    without = run_jobs(with_detection(values, backbone=None), targets)
    assert without.ran() == ["detector codec"]
    assert not (without.detectors("codec") / "neural.detector").exists()
    assert (without.layout.retired / "detectors/codec/neural.detector").exists()


def test_another_hub_model_counts_before_it_is_downloaded():
    first, second = (Recipes(load_config({"detection": {"backbone": name}})) for name in ("some/model", "some/other"))
    assert not second.would_use(first.of("backbone"))
