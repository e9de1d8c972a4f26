"""The fine features beside the best 37-feature model, on finished builds of one config with different seeds.

Every clip is scored once, by a model that heard neither its speaker nor its location. The folds are the plan's, with
`validation` and `test` as two more. The 37-feature model is chosen on these same folds, which favours it.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import header, row
from sascf.evaluation.clips import POOLED, comparisons, curve_of
from sascf.storage.tables import read_csv
from sascf.study.folds import Fold
from sascf.study.sample import Sample
from sascf.study.trials import Trial
from sascf.study.validation import cross_validate

COLUMNS = (POOLED, "M_fr", "M_ff", "m_f")


def error_rates(results: Path, trial_file: Path, design: tuple[set[str], set[str]]) -> dict[str, object]:
    trial = Trial.load(trial_file)
    sample = Sample.load(results / f"work/study/codec/{trial.features}.zip")
    groups = sample.clips["split"] + sample.clips["fold"].fillna(0).astype(str)
    folds = [Fold((groups != name).to_numpy(), (groups == name).to_numpy()) for name in sorted(set(groups))]
    clips = cross_validate(sample, folds, trial.learner, unseen=True).clips
    rates = {name: 100 * float(curve_of(own).eer()) for name, own in comparisons(clips) if name in COLUMNS}
    apart = clips[
        ~clips["speaker"].isin(design[0]) & ~clips["location"].isin(design[1]) & (clips["condition"] != "env_fake")
    ]
    return {
        "features": trial.features,
        "model": trial.model,
        **rates,
        "apart": 100 * float(curve_of(apart).eer()),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, nargs="+")
    parser.add_argument("--design-plan", type=Path, help="a plan.csv whose test split served to design the features")
    options = parser.parse_args()
    designed = [clip for clip in read_csv(options.design_plan) if clip[1] == "test"] if options.design_plan else []
    design = {clip[3] for clip in designed}, {clip[5] for clip in designed}
    trials = [
        (results, file) for results in options.results for file in sorted(results.glob("work/study/codec/*.json"))
    ]
    table = pd.DataFrame([error_rates(*trial, design) for trial in trials]).groupby(["features", "model"]).mean()
    header("Features", "Model", *COLUMNS, "pooled, outside the design set")
    for (features, model), rates in table.sort_values(POOLED).iterrows():
        row(features, model, *(f"{rate:.1f}" for rate in rates[[*COLUMNS, "apart"]]))
    best = table.groupby("features").min()
    print("fine ÷ study:", dict(np.round(best.loc["fine"] / best.loc["study"], 3).items()))


if __name__ == "__main__":
    main()
