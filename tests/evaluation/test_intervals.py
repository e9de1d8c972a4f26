import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_curve

from sascf.evaluation.figures import Bootstrap


def eer_of(clips):
    accepted_fakes, accepted_genuine, _ = roc_curve(clips["label"], clips["score"], drop_intermediate=False)
    closest = np.abs(accepted_fakes + accepted_genuine - 1).argmin()
    return (accepted_fakes[closest] + 1 - accepted_genuine[closest]) / 2


def scored(count, speakers=None, seed=0):
    random = np.random.default_rng(seed)
    clips = pd.DataFrame({"label": random.random(count) < 0.3})
    clips["score"] = random.normal(2 * clips["label"] - 1)
    if speakers:
        speaker = random.integers(speakers, size=count)
        clips["speaker"] = [f"s{number:03}" for number in speaker]
        clips["score"] += random.normal(0, 0.5, speakers)[speaker] * (2 * clips["label"] - 1)
    return clips


def width(figures, name="eer"):
    return getattr(figures, f"{name}_high") - getattr(figures, f"{name}_low")


@pytest.mark.parametrize(("count", "tolerance"), [(300, 1e-9), (6000, 5e-4)])
def test_intervals_are_those_of_copying_each_drawn_speakers_clips(count, tolerance):
    clips = scored(count, speakers=12)
    speaker = clips["speaker"].str[1:].astype(int)
    draws = np.random.default_rng(7).multinomial(12, np.full(12, 1 / 12), 100)
    copies = [clips.loc[clips.index.repeat(times[speaker])] for times in draws]
    costs = [
        np.logaddexp(0, -copy["score"] * (2 * copy["label"] - 1)).groupby(copy["label"]).mean().mean() / np.log(2)
        for copy in copies
    ]
    ours = Bootstrap(clips, 100, 7).figures(clips)
    assert (ours.eer_low, ours.eer_high) == pytest.approx(
        np.percentile(list(map(eer_of, copies)), [2.5, 97.5]), abs=tolerance
    )
    assert (ours.cllr_low, ours.cllr_high) == pytest.approx(np.percentile(costs, [2.5, 97.5]), abs=tolerance)


@pytest.mark.parametrize("count", [2000, 30_000])
def test_without_speakers_the_clips_are_resampled_as_the_binomial_says(count):
    clips = scored(count)
    bootstrap = Bootstrap(clips, 1000, 0)
    figures = bootstrap.figures(clips)
    error = np.sqrt(figures.miss_rate * (1 - figures.miss_rate) / figures.spoof)
    assert width(figures, "miss_rate") == pytest.approx(2 * 1.96 * error, rel=0.1)
    assert bootstrap.caveats() == [f"The 95 % intervals resample {count:,} clips."]


def test_target_voices_are_resampled_and_genuine_clips_need_none():
    clips = scored(4000).assign(speaker=np.arange(4000) % 20).astype({"speaker": str})
    target = np.arange(4000) // 20 % 10
    clips["target"] = np.where(clips["label"], None, [f"t{number}" for number in target])
    clips["score"] += np.where(clips["label"], 0, target / 3 - 1.5)
    with_targets, without = Bootstrap(clips, 300, 0), Bootstrap(clips, 300, 0, by=["speaker"])
    assert width(with_targets.figures(clips)) > 3 * width(without.figures(clips))
    assert with_targets.caveats() == ["The 95 % intervals resample 20 speakers and 10 target voices."]
    two_voices = clips[target < 2]
    assert "these voices only" in Bootstrap(two_voices, 100, 0).caveats()[-1]


def test_a_resample_that_misses_a_groups_only_location_does_not_count():
    clips = scored(400, speakers=10).assign(location=np.arange(400) % 4)
    clips["score"] = 2.0 + 3 * clips["label"]  # all above the threshold, and perfectly separated
    figures = Bootstrap(clips, 200, 0).figures(clips[clips["location"] == 0])
    assert (figures.eer_low, figures.eer_high) == (0, 0)
    assert (figures.miss_rate_low, figures.false_alarm_rate_high) == (1, 0)


def test_a_paired_interval_sees_a_gain_that_separate_intervals_hide():
    clips = scored(3000, speakers=15)
    bootstrap = Bootstrap(clips, 300, 0)
    worse = bootstrap.measure(clips)
    better = bootstrap.measure(clips.assign(score=clips["score"] + 0.15 * clips["label"]))
    difference = better.minus(worse)
    assert better.figures.eer_high > worse.figures.eer
    assert difference.eer == better.figures.eer - worse.figures.eer
    assert difference.eer_low < difference.eer < difference.eer_high < 0
    assert width(worse.minus(worse)) == 0
