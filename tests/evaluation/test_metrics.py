import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as reference

from sascf.dataset.conditions import CONDITIONS
from sascf.evaluation.audit import audit
from sascf.evaluation.breakdown import Breakdown
from sascf.evaluation.calibration import calibrate, is_useful
from sascf.evaluation.metrics import ErrorCurve, equal_weights
from sascf.features.tables import CUE_COLUMNS


def test_asvspoof_5s_figures():
    figures = ErrorCurve([2, 1, 0.5, -1, -3, -2, -0.5, 0.75], [1] * 4 + [0] * 4).field_metrics()
    assert figures == pytest.approx({"eer": 0.25, "min_dcf": 0.5, "act_dcf": 0.975, "cllr": 0.723871}, abs=1e-6)


def test_ties_and_extremes():
    assert ErrorCurve([3] * 6, [1, 0] * 3).eer() == 0.5
    assert ErrorCurve([-800, 0], [1, 0]).cllr() == pytest.approx((800 / np.log(2) + 1) / 2)


@given(st.lists(st.tuples(st.integers(-3, 3), st.booleans()), min_size=2).filter(lambda t: len({b for _, b in t}) == 2))
@pytest.mark.filterwarnings("ignore")
def test_block_metrics_are_scikit_learns_with_fake_as_positive(trials):
    scores, genuine = map(np.array, zip(*trials, strict=True))
    options = {"sample_weight": np.where(genuine, 1 / genuine.sum(), 1 / (~genuine).sum())}
    functions = {name: getattr(reference, f"{name}_score") for name in ("accuracy", "precision", "recall", "f1")}
    expected = {
        name: f(~genuine, scores < 0, **options)
        for name, f in (functions | {"mcc": reference.matthews_corrcoef}).items()
    }
    ours = ErrorCurve(scores, genuine).block_metrics().model_dump()
    assert {name: ours[name] for name in expected} == pytest.approx(expected, abs=1e-6)
    assert ours["roc_auc"] == pytest.approx(reference.roc_auc_score(~genuine, -scores))


def test_calibration_finds_the_true_ratio_and_stays_modest_on_little_data():
    labels = np.arange(20_000) % 4 == 0
    scores = np.random.default_rng(0).normal(np.where(labels, 4, 2))  # the log ratio is 2 x - 6
    assert calibrate(scores, labels, equal_weights(labels, 0 * scores)) == pytest.approx((2, -6), abs=0.2)
    slope, offset = calibrate(np.array([9.0, -9]), np.array([True, False]), np.full(2, 0.5))
    assert 0 < 9 * slope + offset < 1


def clips_of(speakers):
    random = np.random.default_rng(0)
    conditions = [
        ("M_rr", "real", 1, 2),
        ("M_rf", "E", 1, -9),
        *[("M_ff", c, 0, -2) for c in "EA"],
        ("env_fake", "E", 0, 9),
    ]
    rows = [
        (condition, codec, label, mean + random.normal(), f"s{n % speakers}", f"l{n % 7}", "park")
        for condition, codec, label, mean in conditions
        for n in range(200)
    ]
    return pd.DataFrame(rows, columns=["condition", "codec", "label", "score", "speaker", "location", "scene"])


def test_conditions_stand_against_m_rr_and_the_pool_leaves_out_env_fake():
    table = {row.condition: row.model_dump() for row in Breakdown(clips_of(8), 200, 0).by_condition()}
    assert table["M_ff"]["eer_low"] <= table["M_ff"]["eer"] < table["M_ff"]["eer_high"] < 0.1
    assert table["M_rf"]["false_alarm_rate"] == pytest.approx(1) and table["M_rf"]["eer"] is None
    assert table["pooled"]["miss_rate"] < 0.06 and table["pooled"]["false_alarm_rate"] == pytest.approx(0.51, abs=0.02)


def test_no_intervals_below_five_speakers():
    breakdown = Breakdown(clips_of(4), 200, 0)
    assert breakdown.by_condition()[0].eer_low is None and "have 4" in breakdown.caveats()[0]


def test_a_scene_with_one_speaker_has_no_interval():
    clips = clips_of(8)
    breakdown = Breakdown(clips.assign(scene=np.where(clips["speaker"] == "s0", "bus", "park")), 200, 0)
    bus, park = breakdown.by_scene()
    assert bus.eer is not None and bus.eer_low is None and park.eer_low < park.eer_high
    assert "fewer than 5 speakers" in breakdown.caveats()[1]


@pytest.mark.parametrize(("shift", "useful"), [(-1, False), (0, False), (0.1, False), (1, True)])
def test_calibration_tells_whether_scores_are_of_use(shift, useful):
    labels = np.arange(2000) % 2 == 0
    trials = np.random.default_rng(0).normal(shift * labels), labels, np.full(2000, 1 / 2000)
    assert is_useful(calibrate(*trials), *trials) == useful


def test_the_audit_flags_a_weak_cue_on_many_clips_and_nothing_else():
    cues = np.random.default_rng(0).normal(size=(4 * 15_109, len(CUE_COLUMNS)))
    clips = pd.DataFrame(cues, columns=CUE_COLUMNS).assign(codec=np.repeat(["real", "A", "C", "E"], 15_109))
    genuine = clips["codec"] == "real"
    clips = clips.assign(label=genuine.astype(int), condition=np.where(genuine, "M_rr", "M_ff"))
    clips.loc[clips["codec"] == "E", "cue_peak"] += 0.47
    (row,) = (row for row in audit(clips) if row.flagged)
    assert (row.codec, row.cue, row.coded_is) == ("E", "peak", "higher") and row.eer == pytest.approx(0.407, abs=0.01)


def clips_with_means(**means):
    """Each condition's scores and cues lie about its own mean."""
    random, tables = np.random.default_rng(0), []
    for condition, mean in means.items():
        cues = pd.DataFrame(random.normal(mean, 1, (200, len(CUE_COLUMNS))), columns=CUE_COLUMNS)
        labels = {"label": CONDITIONS[condition].label, "codec": "E" if CONDITIONS[condition].coded else "real"}
        speakers = np.arange(200).astype(str)
        tables.append(cues.assign(condition=condition, **labels, score=cues["cue_peak"], speaker=speakers, scene=""))
    return pd.concat(tables, ignore_index=True)


def test_each_spoof_condition_has_its_own_reference_and_scenes_stay_out_of_the_pool():
    clips = clips_with_means(M_rr=0, M_rf=0, M_fr=0, speech_real=20, speech_fake=20, env_real=-20, env_fake=-20)
    breakdown = Breakdown(clips, 100, 0)
    for rows in (breakdown.by_condition(), breakdown.by_codec()):
        table = {row.condition: row for row in rows}
        assert (table["pooled"].genuine, table["pooled"].spoof) == (600, 400)
        for name in ("M_fr", "speech_fake", "env_fake"):
            assert table[name].genuine == 200 and table[name].eer == pytest.approx(0.5, abs=0.06)
    assert breakdown.of_codec("E").genuine == 600
    audited = audit(clips)
    assert {row.condition for row in audited} == {"M_rf", "M_fr", "speech_fake", "env_fake"}
    assert not any(row.flagged for row in audited)


@pytest.mark.parametrize(
    ("reference", "fake", "flagged"),
    [("speech_real", "speech_fake", True), ("env_real", "env_fake", True), ("M_rr", "env_fake", False)],
)
def test_the_audit_flags_only_what_should_be_alike(reference, fake, flagged):
    assert {row.flagged for row in audit(clips_with_means(**{reference: 0, fake: 5}))} == {flagged}


def test_a_condition_without_its_reference_has_no_eer_and_says_so():
    breakdown = Breakdown(clips_with_means(M_rr=0, speech_fake=-3), 100, 0)
    row = breakdown.by_condition()[-1]
    assert row.eer is None and row.miss_rate < 0.02 and "Without speech_real" in breakdown.caveats()[-1]


@pytest.mark.parametrize(
    ("values", "names"),
    [
        ([10, -5, 5, np.nan], ["-5", "5", "10"]),
        (np.linspace(0, 20, 50), ["0 to 5", "5 to 10", "10 to 15", "15 to 20"]),
        ([np.nan], []),
    ],
)
def test_snrs_come_in_order_and_many_become_ranges(values, names):
    clips = clips_with_means(M_rr=1, M_fr=0).assign(snr_db=np.resize(values, 400))
    assert [row.snr_db for row in Breakdown(clips, 100, 0).by_snr()] == names
