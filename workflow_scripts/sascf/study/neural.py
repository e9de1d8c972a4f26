"""The neural detector as one of a study's entries."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from sascf.detectors.file import load_detector
from sascf.study.finalists import Tested
from sascf.study.trials import Trial


def read_scores(files: Sequence[Path]) -> pd.DataFrame:
    return pd.concat(map(pd.read_parquet, files), ignore_index=True)


def read_entry(trial: Path, detector: Path, scores: Sequence[Path]) -> Tested:
    return Tested(Trial.load(trial), load_detector(detector), read_scores(scores))
