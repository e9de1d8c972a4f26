"""A trained detector: its file, and scoring audio with it, whole or as it arrives."""

from __future__ import annotations

import json
import math
import zipfile
import zlib
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sascf.audio.signal import Audio, as_mono
from sascf.detectors.classical.models import KINDS, Array, Model
from sascf.errors import SascfError
from sascf.features.blocks import HOP_S, BlockCutter, Values, batches
from sascf.features.sets import FEATURE_SETS, FeatureSet
from sascf.storage.files import atomic

FORMAT = 1
FOREIGN = "table"  # the features of a detector from someone else's table
LARGEST_BYTES = 2 << 30
_HEADER = "detector.json"


@dataclass(frozen=True)
class Detector:
    """Scores are log-likelihood ratios: higher means genuine, and below `threshold` the verdict is fake."""

    model: Model
    classifier: str
    features: str
    feature_version: int
    columns: tuple[str, ...]
    slope: float
    offset: float
    threshold: float
    trained_on: str
    for_real_use: bool

    def score(self, audio: ArrayLike, rate: int) -> float | None:
        """The score of `[samples]` or `[samples, channels]`. Silence, and audio under one second, have none."""
        stream = self.stream(rate)
        stream.push(as_mono(audio), last=True)
        return stream.score

    def stream(self, rate: int) -> Stream:
        return Stream(self, rate)

    def score_rows(self, values: ArrayLike) -> Array:
        """A score per row of `[rows, columns]`."""
        return self.slope * self.model.score(np.asarray(values, np.float32)) + self.offset

    def verdict(self, score: float | None) -> str:
        return "no verdict" if score is None else "fake" if score < self.threshold else "genuine"

    @cached_property
    def feature_set(self) -> FeatureSet:
        if self.features == FOREIGN:
            raise SascfError(
                "This detector was trained on a table of features that sascf cannot compute from audio. "
                "Score such rows with its score_rows method, or use a detector from the workflow."
            )
        return FEATURE_SETS[self.features]

    @cached_property
    def _positions(self) -> list[int]:
        return [self.feature_set.columns.index(name) for name in self.columns]

    def score_blocks(self, values: Values) -> Array:
        """A score per row of the whole feature set."""
        return self.score_rows(values[:, self._positions])

    def save(self, path: Path) -> None:
        header = {field.name: getattr(self, field.name) for field in fields(self)}
        header = {"format": FORMAT, **header, "model": type(self.model).__name__}
        with atomic(path) as partial, zipfile.ZipFile(partial, "w") as archive:
            archive.writestr(zipfile.ZipInfo(_HEADER), json.dumps(header, indent=1))
            for name, array in self.model.arrays().items():
                with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w") as entry:
                    np.save(entry, array, allow_pickle=False)


class BlockScore(NamedTuple):
    start_s: float
    score: float | None  # None for silence
    running: float | None  # of all the audio so far


class Stream:
    """Scores audio chunk by chunk, in constant memory. Where the chunks end makes no difference."""

    def __init__(self, detector: Detector, rate: int) -> None:
        self._detector, self._feature_set, self._cutter = detector, detector.feature_set, BlockCutter(rate)
        self._weighted = self._weight = 0.0
        self.blocks = 0

    @property
    def score(self) -> float | None:
        return self._weighted / self._weight if self._weight else None

    def push(self, chunk: Audio, *, last: bool = False) -> list[BlockScore]:
        """The blocks that this mono chunk completes."""
        results = []
        for batch in batches(self._cutter.cut(chunk, last=last)):
            values, weights = self._feature_set.extract(batch)
            for score, weight in zip(self._detector.score_blocks(values).tolist(), weights.tolist(), strict=True):
                if heard := weight > 0 and math.isfinite(score * weight):
                    self._weighted, self._weight = self._weighted + weight * score, self._weight + weight
                results.append(BlockScore(round(self.blocks * HOP_S, 2), score if heard else None, self.score))
                self.blocks += 1
        return results


def p_fake(score: float | None) -> float | None:
    """At even prior odds."""
    return None if score is None else (1 - math.tanh(score / 2)) / 2


def load_detector(path: str | Path) -> Detector:
    """Open a `.detector` file. It holds only JSON and arrays of numbers, so no code from it can run."""
    if not Path(path).is_file():
        raise SascfError(f"{path} is not a file. Name a detector, such as results/detectors/codec/best.detector.")
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > LARGEST_BYTES:
                raise SascfError(f"{path} unpacks to over {LARGEST_BYTES >> 30} GB. Train it with a lower max_rows.")
            header = json.loads(archive.read(_HEADER))
            if (version := header.pop("format")) > FORMAT:
                raise SascfError(f"{path} has format {version}, from a newer sascf. Upgrade sascf to read it.")
            kind = KINDS[header["model"]]
            model = kind(*(np.lib.format.read_array(archive.open(f"{field.name}.npy")) for field in fields(kind)))
        detector = Detector(**header | {"model": model, "columns": tuple(header["columns"])})
        if detector.features != FOREIGN:
            known = FEATURE_SETS.get(detector.features)
            if known is None or known.version != detector.feature_version:
                raise SascfError(f"{path} needs features from another release of sascf. Upgrade sascf, or retrain it.")
            detector.score_blocks(np.zeros((1, len(known.columns)), np.float32))
        detector.verdict(detector.score_rows(np.zeros((1, len(detector.columns))))[0])  # do the parts fit together?
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        MemoryError,
        AttributeError,
        LookupError,
        TypeError,
        ValueError,
    ) as error:
        raise SascfError(f"{path} is damaged or not a detector. Copy it again, or train it again.") from error
    return detector
