"""A held-out codec informs nothing, even if its rows are poisoned."""

import shutil
from unittest import mock

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from sascf import SascfError, load_detector
from sascf.features.sets import FEATURE_SETS
from sascf.features.tables import read_features
from sascf.pipeline.config import load_config
from sascf.study.holding import exposure_of, plan_holding
from sascf.study.summary import Summary
from tests.builds import run_jobs, small_config

MEASURED = {name for each in FEATURE_SETS.values() for name in each.columns}


def poisoned_features(path):
    """Before the test split, GL's rows hold loud noise and the wrong label. That includes its genuine M_rf rows."""
    table = read_features(path)
    rows = table.to_pandas()
    if set(rows["codec"]) == {"GL"} and set(rows["split"]) != {"test"}:
        columns = [name for name in rows if name in MEASURED]
        rows[columns] = np.random.default_rng(0).normal(0, 1000, (len(rows), len(columns))).astype(np.float32)
        rows["label"] = 1 - rows["label"]
    return pa.Table.from_pandas(rows, table.schema)


@pytest.fixture(scope="module")
def studies(tmp_path_factory):
    """The folders of three studies of one dataset."""
    folder = tmp_path_factory.mktemp("hold_out")
    values = small_config(folder, codecs=["GL", "OPUS"], conditions=["M_rr", "M_rf", "M_fr"], rvc={"enabled": False})
    values["mix"]["snr_db"] = [5, 20]
    values["detection"] |= {"models": ["ridge"], "fine_models": ["ridge"], "trials": 2, "attribute": True}

    def study(name, hold_out, read):
        shutil.rmtree(folder / "results/work/study", ignore_errors=True)
        with mock.patch("sascf.study.sample.read_features", read):
            built = run_jobs(values | {"detection": values["detection"] | {"hold_out": hold_out}}, "detectors")
        assert built.ran("detector")
        return shutil.move(built.detectors("codec"), folder / name)

    return {
        "clean": study("clean", ["gl"], read_features),
        "poisoned": study("poisoned", ["gl"], poisoned_features),
        "each": study("each", "each", poisoned_features),
    }


def findings(folder):
    return Summary.load(folder / "summary.json").model_dump(exclude={"leaderboard": {"__all__": {"ms_per_block"}}})


def test_poison_changes_no_model_choice_calibration_or_table(studies):
    clean, poisoned = studies["clean"], studies["poisoned"]
    assert findings(poisoned) == findings(clean)
    assert (poisoned / "test_scores.tsv").read_text() == (clean / "test_scores.tsv").read_text()
    assert findings(studies["each"])["leaderboard"] != findings(clean)["leaderboard"]  # where GL is seen, it tells


def test_a_list_gives_each_codec_its_exposure(studies):
    rows = pd.read_csv(studies["clean"] / "hold_out.csv").query("best").set_index("codec")
    pooled = pd.read_csv(studies["clean"] / "codecs.csv").query("condition == 'pooled'").set_index("codec")
    assert rows["exposure"].to_dict() == {"GL": "unseen", "OPUS": "seen"}
    assert rows["eer"].to_dict() == pooled["eer"].to_dict()
    assert set(pd.read_csv(studies["clean"] / "codec_matrix.csv")["trained_on"]) == {"OPUS"}
    assert "GL" not in load_detector(studies["clean"] / "best.detector").trained_on


def test_each_finds_what_holding_out_that_codec_alone_finds(studies):
    listed, each = (pd.read_csv(studies[name] / "hold_out.csv") for name in ("clean", "each"))
    unseen = [rows.query("codec == 'GL' and exposure == 'unseen'").reset_index(drop=True) for rows in (listed, each)]
    assert len(unseen[0]) == 2
    pd.testing.assert_frame_equal(*unseen)
    best = each.query("best")[["codec", "exposure"]].to_numpy().tolist()
    assert best == [["GL", "seen"], ["GL", "unseen"], ["OPUS", "seen"], ["OPUS", "unseen"]]


def test_attribution_has_a_row_but_no_column_for_a_held_out_codec(studies):
    codecs = pd.read_csv(studies["clean"] / "attribution_codec.csv", index_col="actual")
    assert (list(codecs), codecs.sum(axis=1).to_dict()) == (["real", "OPUS"], {"real": 2, "OPUS": 2, "GL": 2})
    parts = pd.read_csv(studies["clean"] / "attribution_part.csv", index_col="actual")
    assert parts.sum(axis=1).to_dict() == {"neither": 2, "speech": 2, "scene": 2}


def test_the_test_split_is_broken_down_by_snr(studies):
    rows = pd.read_csv(studies["clean"] / "snr.csv")
    assert rows[["snr_db", "genuine", "spoof"]].to_numpy().tolist() == [[5, 3, 2], [20, 3, 2]]


def test_a_bare_name_covers_every_bitrate():
    codecs = ["E", "E@6", "E@12", "L"]
    assert plan_holding(["e"], codecs, []).codecs == ("E", "E@6", "E@12")
    assert plan_holding(["E@6"], codecs, []).codecs == ("E@6",)
    assert plan_holding("each", codecs, []).rounds == {"E": ("E", "E@6", "E@12"), "L": ("L",)}
    assert [exposure_of(codec, ["E@12"]) for codec in ("E@12", "E@6", "L")] == ["seen", "unseen bitrate", "unseen"]


def test_a_condition_without_a_counterpart_informs_nothing():
    assert plan_holding([], ["L"], ["M_rr", "M_fr", "m_f", "speech_fake", "env_real"]).conditions == ("speech_fake",)
    assert plan_holding([], ["L"], ["M_rr", "m_f", "speech_real", "speech_fake"]).conditions == ("M_rr",)


@pytest.mark.parametrize(
    ("codecs", "detection", "message"),
    [
        (["GL", "OPUS"], {"hold_out": ["L"]}, "'L' is not built. .* choose from GL, OPUS"),
        (["GL", "OPUS"], {"hold_out": "opus, gl"}, "this holds out GL, OPUS, which leaves no codec"),
        (["GL"], {"hold_out": "Each"}, "each needs two codecs"),
        (["GL", "OPUS"], {"hold_out": True}, "must be a list of codecs, or the word each"),
        (["GL", "OPUS"], {"hold_out": "each", "augment": ["opus"]}, "OPUS would still be heard"),
    ],
)
def test_what_cannot_be_held_out_is_refused(codecs, detection, message):
    with pytest.raises(SascfError, match=f"detection.hold_out: {message}"):
        load_config({"codecs": codecs, "detection": detection})
