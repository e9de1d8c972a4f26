"""The feature sets by name: what is measured in each block, and how much the block counts in its clip."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sascf.features import fine, study
from sascf.features.blocks import Blocks, Values, batches, cut_blocks
from sascf.features.catalog import FEATURE_VERSIONS
from sascf.features.pooling import Weights, loudness_weights


class Measured(NamedTuple):
    values: Values
    weights: Weights


@dataclass(frozen=True)
class FeatureSet:
    name: str
    columns: tuple[str, ...]
    level_columns: tuple[str, ...]
    extract: Callable[[Blocks], tuple[Values, Weights]]
    title: str  # completes "a model on ..."
    has_cues: bool = False  # whether its tables also hold each clip's cues, for the audit
    block_cost: int = 1  # how much of a study's `max_blocks` one block takes up

    @property
    def version(self) -> int:
        return FEATURE_VERSIONS[self.name]

    @property
    def level_free(self) -> tuple[str, ...]:
        """The columns that a change of gain leaves alone. A saved detector reads no others."""
        return tuple(name for name in self.columns if name not in self.level_columns)

    def measure(self, audio: ArrayLike, rate: int) -> Measured:
        return self.measure_blocks(cut_blocks(audio, rate))

    def measure_blocks(self, blocks: Blocks) -> Measured:
        if not len(blocks):
            return Measured(np.zeros((0, len(self.columns)), np.float32), np.zeros(0, np.float32))
        values, weights = zip(*map(self.extract, batches(blocks)), strict=True)
        return Measured(np.concatenate(values), np.concatenate(weights))


def _study(blocks: Blocks) -> tuple[Values, Weights]:
    return study.study_features(blocks), loudness_weights(blocks)


STUDY = FeatureSet("study", study.COLUMNS, study.LEVEL_COLUMNS, _study, title="the 37 features", has_cues=True)
FINE = FeatureSet("fine", fine.COLUMNS, (), fine.fine_features, title="the fine features", block_cost=3)
FEATURE_SETS = {feature_set.name: feature_set for feature_set in (STUDY, FINE)}
