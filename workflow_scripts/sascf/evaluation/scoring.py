"""Scoring labelled clips with a detector, in this process or on all cores."""

import math
import statistics
import time
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from sascf.audio.channels import degrade
from sascf.audio.signal import UnusableAudio, resample
from sascf.dataset.labelled import LabelledAudio, open_shards
from sascf.errors import SascfError
from sascf.evaluation.metrics import NO_EVIDENCE, Floats, Indices
from sascf.features.blocks import RATE

_TRIAL_S = 0.5  # of scoring in this process, to learn how long a clip takes
_WORKERS_START_S = 4.0  # less work than this is over before other processes would have started
_BATCH_S = 1.0  # of work in one message to a worker, and so between two steps of progress
_LARGEST_BATCH = 500


class Scoring(Protocol):
    """What any detector does."""

    def score(self, audio: ArrayLike, rate: int, *, require_speech: bool = True) -> float | None: ...


class Unscored(NamedTuple):
    position: int
    reason: str  # reads on from "is"
    where: str  # its file, and its row there


class Scores(NamedTuple):
    """Of some clips. One that is silent or too short has `NO_EVIDENCE`, and one that cannot be read has NaN."""

    positions: Indices
    values: Floats
    unscored: list[Unscored]


def score_labelled(detector: Scoring, data: LabelledAudio, channel: str | None = None) -> Scores:
    """Any sound is scored, with or without speech. `channel` first degrades it."""
    values, unscored = np.full(len(data), np.nan), []
    for position in range(len(data)):
        values[position], reason = _score_clip(detector, data, position, channel)
        if reason:
            unscored.append(Unscored(position, reason, data.where(position)))
    return Scores(np.arange(len(data)), values, unscored)


def _score_clip(detector: Scoring, data: LabelledAudio, position: int, channel: str | None) -> tuple[float, str | None]:
    """The score, and the reason if it is not the detector's."""
    try:
        audio, rate = data.read(position)
    except UnusableAudio as error:
        return math.nan, error.reason
    is_short = len(audio) < rate
    if channel and not is_short:
        audio, rate = degrade(resample(audio, rate, RATE), RATE, channel), RATE
    score = detector.score(audio, rate, require_speech=False)
    if score is None:
        return NO_EVIDENCE, "shorter than one second" if is_short else "silent"
    return (score, None) if math.isfinite(score) else (math.nan, "given no finite score by the detector")


def score_shard(detector: Scoring, shard: Path, channel: str | None = None) -> pd.DataFrame:
    """A shard's rows without their audio, with `score` and `scored`. Empty cells of text are empty strings."""
    data = open_shards([shard])
    scores = score_labelled(detector, data, channel)
    scored = np.ones(len(data), bool)
    for position, reason, where in scores.unscored:
        if math.isnan(scores.values[position]):
            raise SascfError(f"{where} is {reason}. `sascf verify` prints the repair of a damaged dataset.")
        scored[position] = False
    text_columns = data.rows.select_dtypes(exclude=["number", "bool"]).columns
    return data.rows.fillna(dict.fromkeys(text_columns, "")).assign(score=scores.values, scored=scored)


@dataclass(frozen=True)
class Workers:
    """Processes with one thread each. Every one loads its own detector, so `load` must be picklable."""

    count: int
    load: Callable[[], Scoring]


def score_in_batches(
    detector: Scoring, data: LabelledAudio, positions: Indices, channel: str | None, workers: Workers
) -> Iterator[Scores]:
    """Batches as they finish, in any order. The first are scored here, to learn whether workers are worth starting."""
    # One clip's products are too small to share, and on a busy machine waiting for threads takes several times longer.
    with threadpool_limits(1, "blas"):
        yield from _batches_of_scores(detector, data, positions, channel, workers)


def _batches_of_scores(
    detector: Scoring, data: LabelledAudio, positions: Indices, channel: str | None, workers: Workers
) -> Iterator[Scores]:
    bare = replace(data, rows=data.rows[["key", "label"]], sources=(), notes=())  # the least to send to a worker
    trial_s: list[float] = []
    tried = 0
    while tried < len(positions) and sum(trial_s[1:]) < _TRIAL_S:  # the first score also warms the detector up
        started, own = time.perf_counter(), positions[tried : tried + 1]
        scores = _score_batch(detector, _Batch(bare.only(own), own), channel)
        if not scores.unscored:
            trial_s.append(time.perf_counter() - started)
        tried += 1
        yield scores
        if tried - len(trial_s) >= _LARGEST_BATCH:  # hardly any clip has a score
            break
    clip_s = statistics.fmean(trial_s[1:] or [_BATCH_S / _LARGEST_BATCH])
    size, rest = min(math.ceil(_BATCH_S / clip_s), _LARGEST_BATCH), positions[tried:]
    parts = (rest[start : start + size] for start in range(0, len(rest), size))
    batches = (_Batch(bare.only(part), part) for part in parts)
    if workers.count > 1 and len(rest) * clip_s > _WORKERS_START_S:
        yield from _in_workers(workers, batches, channel)
    else:
        yield from (_score_batch(detector, batch, channel) for batch in batches)


class _Batch(NamedTuple):
    clips: LabelledAudio
    positions: Indices  # in the whole data


def _score_batch(detector: Scoring, batch: _Batch, channel: str | None) -> Scores:
    _, values, unscored = score_labelled(detector, batch.clips, channel)
    in_whole = [each._replace(position=int(batch.positions[each.position])) for each in unscored]
    return Scores(batch.positions, values, in_whole)


def _in_workers(workers: Workers, batches: Iterator[_Batch], channel: str | None) -> Iterator[Scores]:
    from joblib import Parallel, delayed, parallel_config

    run = time.time_ns()  # joblib keeps its processes, and a later run must not meet this one's detector
    tasks = (delayed(_work)(_Loader(run, workers.load), batch, channel) for batch in batches)
    try:
        with parallel_config("loky", inner_max_num_threads=1):
            yield from Parallel(workers.count, return_as="generator_unordered", batch_size=1, max_nbytes=None)(tasks)
    except BrokenExecutor as error:
        raise SascfError(
            "A scoring process was killed, most likely for lack of memory. Use fewer --workers."
        ) from error


@dataclass(frozen=True)
class _Loader:
    run: int
    load: Callable[[], Scoring] = field(compare=False)


@lru_cache(1)
def _loaded(loader: _Loader) -> Scoring:
    return loader.load()


def _work(loader: _Loader, batch: _Batch, channel: str | None) -> Scores:
    return _score_batch(_loaded(loader), batch, channel)
