"""The blocks and clips that a study works on."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from sascf.dataset.conditions import NEVER_TRAINED
from sascf.evaluation.metrics import Flags, Floats, Indices
from sascf.features.blocks import Values
from sascf.features.tables import BLOCK_COLUMNS, Stamp, read_features, read_stamp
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
        """From a feature table, in which a clip's blocks follow one another."""
        starts_clip = table["block"].to_numpy() == 0
        return cls(
            clips=table.drop_columns([*columns, *BLOCK_COLUMNS]).filter(starts_clip).to_pandas(),
            columns=tuple(columns),
            values=np.column_stack([table[name].to_numpy() for name in columns]),
            clip_of=starts_clip.cumsum() - 1,
            speech=table["speech"].to_numpy(),
            weights=table["weight"].to_numpy(),
        )

    @classmethod
    def of_rows(cls, clips: pd.DataFrame, columns: Sequence[str], values: Values) -> Sample:
        """Each row of `values` is a clip of its own."""
        return cls(
            clips=clips,
            columns=tuple(columns),
            values=values,
            clip_of=np.arange(len(clips)),
            speech=np.ones(len(clips), bool),
            weights=np.ones(len(clips)),
        )

    @classmethod
    def join(cls, parts: Sequence[Sample]) -> Sample:
        first_clips = np.cumsum([0, *(len(part.clips) for part in parts[:-1])])
        return cls(
            clips=pd.concat([part.clips for part in parts], ignore_index=True),
            columns=parts[0].columns,
            values=np.concatenate([part.values for part in parts]),
            clip_of=np.concatenate([part.clip_of + first for part, first in zip(parts, first_clips, strict=True)]),
            speech=np.concatenate([part.speech for part in parts]),
            weights=np.concatenate([part.weights for part in parts]),
        )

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
        if clips.all():
            return self
        blocks = clips[self.clip_of]
        new_numbers = clips.cumsum() - 1
        return Sample(
            clips=self.clips[clips].reset_index(drop=True),
            columns=self.columns,
            values=self.values[blocks],
            clip_of=new_numbers[self.clip_of[blocks]],
            speech=self.speech[blocks],
            weights=self.weights[blocks],
        )

    def without(self, codecs: Collection[str]) -> Sample:
        """Without every clip that met one of these codecs, whatever its label."""
        return self.only(~self.clips["codec"].isin(codecs).to_numpy())

    def blocks_as_clips(self, blocks: Indices) -> Sample:
        clips = self.clips[["label", "condition", "channel"]].iloc[self.clip_of[blocks]].reset_index(drop=True)
        return Sample.of_rows(clips, self.columns, self.values[blocks])

    def with_columns(self, columns: Sequence[str]) -> Sample:
        if tuple(columns) == self.columns:
            return self
        positions = [self.columns.index(name) for name in columns]
        return replace(self, columns=tuple(columns), values=self.values[:, positions])

    def save(self, path: Path) -> None:
        arrays = {f"clips/{name}": _without_objects(column) for name, column in self.clips.items()}
        arrays |= {name: getattr(self, name) for name in _ARRAYS}
        write_store(path, arrays.items(), {"columns": self.columns})

    @classmethod
    def load(cls, path: Path) -> Sample:
        with Store([path]) as store:
            arrays = {name: store[name] for name in _ARRAYS}
            return cls(clips=pd.DataFrame(store.group("clips")), columns=tuple(store.origins[0]["columns"]), **arrays)


def _without_objects(column: pd.Series) -> NDArray[Any]:
    """NumPy would pickle text that is held as Python objects."""
    return column.to_numpy() if pd.api.types.is_numeric_dtype(column) else column.to_numpy(str)


def draw_sample(
    tables: Iterable[Path], columns: Sequence[str], folds: Mapping[int, float], max_blocks: int, seed: int
) -> Sample:
    """Whole clips from these feature tables, up to about `max_blocks`. `folds` maps the plan's ids to their folds."""
    stamps = {table: read_stamp(table) for table in tables}
    shares = _shares_by_condition(stamps.values(), max_blocks)
    parts = []
    for table, stamp in stamps.items():
        shard = stamp.shard
        part = Sample.of_table(read_features(table), columns)
        count = max(round(shares[shard.condition] * len(part.clips)), 1)
        random = np.random.default_rng(seeded_number(seed, shard.condition, shard.codec, f"{shard.name}.parquet"))
        parts.append(part.only(random.permutation(len(part.clips)) < count))
    sample = Sample.join(parts)
    return replace(sample, clips=sample.clips.assign(fold=sample.clips["id"].map(folds).astype(float)))


def _shares_by_condition(stamps: Iterable[Stamp], max_blocks: int) -> dict[str, float]:
    """How much of each condition to take. They share the cap equally, and what one cannot use goes to the rest."""
    blocks: Counter[str] = Counter()
    for stamp in stamps:
        blocks[stamp.shard.condition] += stamp.blocks
    shares: dict[str, float] = {}
    room = float(max_blocks)
    for condition, available in reversed(blocks.most_common()):  # the smallest first
        due = room / (len(blocks) - len(shares))
        shares[condition] = min(due / max(available, 1), 1)
        room -= shares[condition] * available
    return shares


def read_parts(tables: Iterable[Path], columns: Sequence[str]) -> Iterator[Sample]:
    """All the clips of these feature tables, even those without a block. One table is in memory at a time."""
    for table in tables:
        part = Sample.of_table(read_features(table), columns)
        if short_clips := read_stamp(table).short_clips:
            without_blocks = pd.DataFrame(short_clips).astype({"snr_db": float})
            part = replace(part, clips=pd.concat([part.clips, without_blocks], ignore_index=True))
        yield part
