"""From embeddings to a calibrated detector, by way of cross-validation."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from sascf.detectors.interface import Scorer
from sascf.detectors.neural.detector import NeuralDetector, columns_of
from sascf.detectors.neural.embedding import Embeddings
from sascf.detectors.neural.head import fit_head
from sascf.detectors.neural.settings import FEATURES, VERSION
from sascf.errors import SascfError
from sascf.evaluation.calibration import calibrate, effective_trials, is_useful
from sascf.evaluation.clips import weights_of
from sascf.evaluation.figures import THRESHOLD
from sascf.evaluation.metrics import BlockMetrics, ErrorCurve, Flags, has_both_classes

_BLOCK_COLUMNS = ("label", "condition")


class HeldOut(NamedTuple):
    """What a head made of clips that it was not fitted on. Scores are uncalibrated, with 0 undecided."""

    clips: pd.DataFrame  # the data's rows, each with its `score`
    blocks: pd.DataFrame  # those that hold speech, each with its `score` and its clip's label and condition

    @property
    def block_metrics(self) -> BlockMetrics | None:
        if not has_both_classes(self.blocks["label"]):
            return None
        return ErrorCurve(self.blocks["score"], self.blocks["label"], weights_of(self.blocks)).block_metrics()


@dataclass(frozen=True)
class Fitted:
    detector: NeuralDetector
    folds: list[HeldOut]

    @property
    def held_out_clips(self) -> pd.DataFrame:
        """The folds' clips together, with scores as the detector's calibration turns them."""
        clips = pd.concat([fold.clips for fold in self.folds])
        return clips.assign(score=self.detector.slope * clips["score"] + self.detector.offset)


def fit(
    embeddings: Embeddings,
    folds: Sequence[tuple[Flags, Flags]],
    *,
    train: Flags | None = None,
    trained_on: str,
    for_real_use: bool = True,
) -> Fitted:
    """Fit a head on `train`, by default all clips, and calibrate it on what the folds' heads make of unheard clips.

    Args:
        embeddings: From `embed`. Clips that are not usable are left out.
        folds: Each has a mask of clips to fit on, and one of clips to score.
        train: A mask of the clips for the detector's own head.
        trained_on: Completes "trained on ...", for those who use the detector.
        for_real_use: False marks a demonstration.
    """
    usable, genuine = embeddings.usable, embeddings.rows["label"].to_numpy(bool)
    train = usable if train is None else train & usable
    held = [
        _score(embeddings, fit_head(embeddings, heard & usable), unheard & usable)
        for heard, unheard in folds
        if has_both_classes(genuine[heard & usable]) and (unheard & usable).any()
    ]
    if not has_both_classes(genuine[train]) or len({label for fold in held for label in fold.clips["label"]}) < 2:
        raise SascfError(
            "There are too few genuine or fake clips of a second or more to train on some and calibrate on others. "
            "Add clips, in more groups."
        )
    clips, blocks = map(pd.concat, zip(*held, strict=True))
    scores, labels, weights = clips["score"].to_numpy(), clips["label"].to_numpy(bool), weights_of(clips)
    line = block_line = calibrate(scores, labels, weights)
    if has_both_classes(blocks["label"]):
        block_line = calibrate(
            blocks["score"].to_numpy(),
            blocks["label"].to_numpy(bool),
            weights_of(blocks),
            trials_per_class=effective_trials(weights),
        )
    detector = NeuralDetector(
        backbone=embeddings.backbone,
        model=fit_head(embeddings, train),
        classifier="ridge",
        features=FEATURES,
        feature_version=VERSION,
        columns=columns_of(embeddings.backbone),
        slope=line.slope,
        offset=line.offset,
        block_slope=block_line.slope,
        block_offset=block_line.offset,
        threshold=THRESHOLD,
        useful=is_useful(line, scores, labels, weights),
        trained_on=trained_on,
        for_real_use=for_real_use,
    )
    return Fitted(detector, held)


def _score(embeddings: Embeddings, head: Scorer, chosen: Flags) -> HeldOut:
    rows, clip_scores, block_scores = embeddings.rows[chosen], [], []
    for position in np.flatnonzero(chosen).tolist():
        clip = embeddings.read(position)
        scores = head.score(clip.values)
        clip_scores.append(np.average(scores, weights=clip.weights))
        block_scores.append(scores[embeddings.holds_speech(position, clip)])
    blocks = rows.filter(_BLOCK_COLUMNS).iloc[np.repeat(np.arange(len(rows)), list(map(len, block_scores)))]
    return HeldOut(rows.assign(score=clip_scores), blocks.assign(score=np.concatenate(block_scores)))
