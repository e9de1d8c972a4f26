"""The blocks and clips that a study works on."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from sascf.dataset.conditions import NEVER_TRAINED
from sascf.evaluation.metrics import Flags, Floats, Indices
from sascf.features.blocks import Values
from sascf.features.tables import BLOCK_COLUMNS, count_blocks, read_features
from sascf.seeding import seeded_number
from sascf.storage.stores import Store, write_store

_ARRAYS = ("values", "clip_of", "speech", "weights")


@dataclass(frozen=True)
class Sample:
    """`clips` has a row per clip, with the labels of a feature table and a `fold`. The arrays have one per block."""

    clips: pd.DataFrame
    columns: tuple[str, ...]
    values: Values
    clip_of: Indices
    speech: Flags
    weights: Floats

    @classmethod
    def of_table(cls, table: pa.Table, columns: Sequence[str]) -> Sample:
        first = table["block"].to_numpy() == 0
        clips = table.drop_columns([*columns, *BLOCK_COLUMNS]).filter(first).to_pandas()
        values = np.column_stack([table[name].to_numpy() for name in columns])
        return cls(
            clips, tuple(columns), values, first.cumsum() - 1, table["speech"].to_numpy(), table["weight"].to_numpy()
        )

    @classmethod
    def join(cls, parts: Sequence[Sample]) -> Sample:
        offsets = np.cumsum([0, *(len(part.clips) for part in parts)])
        parts = [replace(part, clip_of=part.clip_of + offset) for part, offset in zip(parts, offsets, strict=False)]
        arrays = (np.concatenate([getattr(part, name) for part in parts]) for name in _ARRAYS)
        return cls(pd.concat([part.clips for part in parts], ignore_index=True), parts[0].columns, *arrays)

    @cached_property
    def labels(self) -> Flags:
        """Of the blocks, as are `conditions`."""
        return self.clips["label"].to_numpy(bool)[self.clip_of]

    @cached_property
    def conditions(self) -> Indices:
        return pd.factorize(self.clips["condition"])[0][self.clip_of]

    @cached_property
    def seen(self) -> Flags:
        """The clips that may inform training, tuning and calibration."""
        return ~self.clips["condition"].isin(NEVER_TRAINED).to_numpy()

    @cached_property
    def clean(self) -> Flags:
        """The clips that are not degraded copies."""
        return (self.clips["channel"] == "").to_numpy()

    def split(self, name: str) -> Flags:
        return (self.clips["split"] == name).to_numpy()

    def speech_blocks(self, clips: Flags) -> Indices:
        """The blocks of these clips that training and block metrics use."""
        return np.flatnonzero(self.speech & (clips & self.seen)[self.clip_of])

    def only(self, clips: Flags) -> Sample:
        blocks = clips[self.clip_of]
        renumbered = (clips.cumsum() - 1)[self.clip_of[blocks]]
        kept = self.clips[clips].reset_index(drop=True)
        return Sample(kept, self.columns, self.values[blocks], renumbered, self.speech[blocks], self.weights[blocks])

    def blocks_as_clips(self, blocks: Indices) -> Sample:
        clips = self.clips[["label", "condition", "channel"]].iloc[self.clip_of[blocks]].reset_index(drop=True)
        ones = np.ones(len(blocks))
        return Sample(clips, self.columns, self.values[blocks], np.arange(len(blocks)), ones > 0, ones)

    def with_columns(self, columns: Sequence[str]) -> Sample:
        if tuple(columns) == self.columns:
            return self
        return replace(self, columns=tuple(columns), values=self.values[:, [self.columns.index(n) for n in columns]])

    def save(self, path: Path) -> None:
        labels = (
            (f"clips/{name}", column.to_numpy() if pd.api.types.is_numeric_dtype(column) else column.to_numpy(str))
            for name, column in self.clips.items()
        )
        write_store(path, [*labels, *((name, getattr(self, name)) for name in _ARRAYS)], {"columns": self.columns})

    @classmethod
    def load(cls, path: Path) -> Sample:
        with Store([path]) as store:
            clips = pd.DataFrame(store.group("clips"))
            return cls(clips, tuple(store.origins[0]["columns"]), *(store[name] for name in _ARRAYS))


def draw_sample(
    files: Iterable[Path], columns: Sequence[str], folds: Mapping[int, int | None], max_blocks: int, seed: int
) -> Sample:
    """Whole clips, up to about `max_blocks`. Conditions share it equally, and what one cannot use goes to the rest.

    Each file is in a folder `<condition>/<codec>`. `folds` maps the plan's ids to their folds.
    """
    sizes = {file: count_blocks(file) for file in files}
    totals: Counter[str] = Counter()
    for file, size in sizes.items():
        totals[file.parts[-3]] += size
    shares, room = {}, float(max_blocks)
    for left, (condition, total) in enumerate(totals.most_common()[::-1]):
        shares[condition] = min(room / (len(totals) - left) / max(total, 1), 1)
        room -= shares[condition] * total
    parts = []
    for file in sizes:
        part = Sample.of_table(read_features(file), columns)
        count = max(round(shares[file.parts[-3]] * len(part.clips)), 1)
        ranks = np.random.default_rng(seeded_number(seed, *file.parts[-3:])).permutation(len(part.clips))
        parts.append(part.only(ranks < count))
    sample = Sample.join(parts)
    return replace(sample, clips=sample.clips.assign(fold=sample.clips["id"].map(folds).astype(float)))
