"""Training a study's neural detector on its shards, and scoring a shard with it."""

from collections.abc import Sequence
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pandas as pd
from tqdm import tqdm

from sascf.dataset.labelled import LabelledAudio, open_shards
from sascf.detectors.detector import Detector
from sascf.detectors.neural.backbone import Backbone
from sascf.detectors.neural.choosing import capped
from sascf.detectors.neural.embedding import Embeddings, embed
from sascf.detectors.neural.training import fit
from sascf.features.blocks import BLOCK_SAMPLES, RATE
from sascf.features.tables import TEXT_COLUMNS, ClipLabels
from sascf.storage.files import atomic
from sascf.study.files import AUDIO, NEURAL
from sascf.study.folds import FoldKind, training_folds
from sascf.study.plan import StudyPlan
from sascf.study.settings import DetectionSettings
from sascf.study.trials import Trial, median_ms
from sascf.study.validation import Scored, mean_figures, with_scores

_TIMED_BLOCKS = 9
_PROGRESS = {"unit": "clip", "delay": 30, "mininterval": 30}  # for a log file


def learned_clips(shards: Sequence[Path], plan: StudyPlan, *, max_clips: int, seed: int) -> LabelledAudio:
    """A seeded share of the shards' clips that may inform a detector, each with its `split` and `fold`."""
    data = open_shards(shards)
    ids = data.rows["id"]
    rows = _labels(data).assign(
        split=ids.map(plan.splits), fold=ids.map(plan.folds), speech_end=data.rows["speech_end"]
    )
    return capped(replace(data, rows=rows).only(plan.admits(rows)), max_clips, seed)


def embed_clips(data: LabelledAudio, backbone: Backbone, cache: Path) -> Embeddings:
    with tqdm(total=len(data), **_PROGRESS) as progress:
        return embed(data, backbone, cache, advance=progress.update)


def train_entrant(
    embeddings: Embeddings, *, trained_on: str, for_real_use: bool, settings: DetectionSettings, seed: int
) -> tuple[Detector, list[Scored]]:
    """The detector, fitted on `train`, and its results on the folds that the study's other models have too."""
    clips = embeddings.rows.assign(split=embeddings.rows["split"].where(embeddings.usable, ""))
    train, validation = ((clips["split"] == name).to_numpy() for name in ("train", "validation"))
    folding = training_folds(clips, settings.folds, seed).required()
    calibrating = [] if folding.kind is FoldKind.VALIDATION else [(train, validation)]
    fitted = fit(
        embeddings, [*folding.folds, *calibrating], train=train, trained_on=trained_on, for_real_use=for_real_use
    )
    return fitted.detector, [Scored(fold.block_metrics, fold.clips) for fold in fitted.folds[: len(folding.folds)]]


def trial_of(detector: Detector, folds: Sequence[Scored], *, max_clips: int, seed: int) -> Trial:
    """Its row of the leaderboard. The time is that of one block through the backbone and the head."""
    blocks = np.random.default_rng(seed).normal(0, 0.1, (_TIMED_BLOCKS, BLOCK_SAMPLES)).astype(np.float32)
    return Trial(
        **mean_figures(folds).model_dump(),
        model=NEURAL,
        features=AUDIO,
        ms_per_block=median_ms(lambda block: detector.score(block, RATE, require_speech=False), blocks),
        folds=len(folds),
        parameters={"max_clips": max_clips},
        max_rows=max_clips,
        seed=seed,
    )


def write_shard_scores(detector: Detector, shard: Path, split: str, out: Path) -> None:
    """A Parquet row per clip, as `validation.score_parts` gives for a model on features."""
    data = open_shards([shard], splits=[split])
    scores = [detector.score(audio, rate, require_speech=False) for audio, rate in tqdm(data, **_PROGRESS)]
    with atomic(out) as partial, partial.open("wb") as file:
        with_scores(_labels(data), np.array(scores, float)).to_parquet(file, index=False)


def _labels(data: LabelledAudio) -> pd.DataFrame:
    """Those of a feature table. No clip here is a degraded copy, whatever a corpus's own `channel` column says."""
    rows = data.rows.reindex(columns=[field.name for field in fields(ClipLabels)])
    texts = {name: rows[name].astype("string").fillna("").astype(str) for name in TEXT_COLUMNS}
    return rows.assign(**texts).assign(channel="").astype({"snr_db": float})
