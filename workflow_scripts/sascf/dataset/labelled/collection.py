"""Clips and their labels, whichever layout they came from."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray

from sascf.audio.decoding import AudioFile
from sascf.audio.signal import Audio, UnusableAudio
from sascf.dataset.conditions import NEVER_TRAINED
from sascf.dataset.labelled.stores import Store
from sascf.errors import SascfError
from sascf.storage.tables import plain

LONGEST_S = 3600  # of a clip that is read whole


@dataclass(frozen=True, eq=False)
class LabelledAudio:
    """A table of clips, and the way to their audio. It holds no audio and no open file, so it pickles cheaply.

    `rows` has a row per clip, numbered from 0 by *position*: a unique `key`, `label` (1 is genuine and 0 is spoof),
    and the source's other columns. `notes` are sentences that the user must see, such as what was left out.
    """

    name: str
    rows: pd.DataFrame
    stores: tuple[Store, ...]
    places: NDArray[np.int64]  # [clips, 2]: which store, and the clip's number in it
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, name: object, rows: pd.DataFrame, stores: Sequence[tuple[Store, int]]) -> LabelledAudio:
        """`rows` describes all the clips of each store in turn. A store comes with its count of clips."""
        counts = np.array([count for _, count in stores], np.int64)
        store_numbers = np.repeat(np.arange(len(stores)), counts)
        first_positions = np.cumsum(counts) - counts
        places = np.column_stack([store_numbers, np.arange(len(rows)) - first_positions[store_numbers]])
        columns = ["key", "label", *rows.columns.drop(["key", "label"])]
        return cls(str(name), rows[columns], tuple(store for store, _ in stores), places)

    @classmethod
    def join(cls, parts: Sequence[LabelledAudio]) -> LabelledAudio:
        """Several DATA as one. The column `data` names each row's, and a key that two share becomes `DATA:key`."""
        if len(parts) == 1:
            return parts[0]
        rows = pd.concat([part.rows.assign(data=part.name) for part in parts], ignore_index=True)
        first_stores = np.cumsum([0] + [len(part.stores) for part in parts[:-1]])
        joined = cls(
            name=", ".join(part.name for part in parts),
            rows=rows,
            stores=tuple(store for part in parts for store in part.stores),
            places=np.concatenate(
                [part.places + np.array([first, 0]) for part, first in zip(parts, first_stores, strict=True)]
            ),
            notes=tuple(note for part in parts for note in part.notes),
        )
        shared = rows["key"].duplicated(keep=False)
        rows.loc[shared, "key"] = rows["data"][shared] + ":" + rows["key"][shared]
        return joined

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[tuple[Audio, int]]:
        return map(self.read, range(len(self)))

    def only(self, chosen: ArrayLike) -> LabelledAudio:
        """The clips that a mask marks, or those at some positions, in that order."""
        chosen = np.asarray(chosen)
        positions = np.arange(len(self))[chosen] if chosen.size else np.zeros(0, np.int64)
        places, stores = self.places[positions], []
        for number, own in pd.Series(places[:, 0]).groupby(places[:, 0]).indices.items():
            store, indices = self.stores[number].only(pa.array(places[own, 1]))
            places[own, 0], places[own, 1] = len(stores), indices.to_numpy()
            stores.append(store)
        rows = self.rows.iloc[positions].reset_index(drop=True)
        return replace(self, rows=rows, stores=tuple(stores), places=places)

    def trainable(self) -> LabelledAudio:
        """Without the conditions that must inform no training."""
        return self.only(~self.rows["condition"].isin(NEVER_TRAINED)) if "condition" in self.rows else self

    def with_note(self, note: str) -> LabelledAudio:
        return replace(self, notes=(*self.notes, note))

    def column(self, name: str) -> pd.Series:
        """A column that the user named, in any letter case."""
        for known in (name, *self.rows):
            if known in self.rows and plain(known) == plain(name):
                return self.rows[known]
        raise SascfError(f"{self.name} has no column '{name}'. Choose from {', '.join(self.rows)}.")

    def open(self, position: int) -> AbstractContextManager[AudioFile]:
        """The clip as an open recording, to stream or to cut. Raises `UnusableAudio` if it is missing or damaged."""
        store, index = self._place(position)
        return store.open(index)

    def read(self, position: int, *, first_s: float | None = None) -> tuple[Audio, int]:
        """Mono samples and their rate in Hz: the whole clip, or its first seconds. Raises `UnusableAudio`."""
        with self.open(position) as recording:
            chunks, samples = [], 0
            for chunk in recording.chunks():
                chunks.append(chunk)
                samples += len(chunk)
                if first_s is not None and samples >= first_s * recording.rate:
                    return np.concatenate(chunks)[: round(first_s * recording.rate)], recording.rate
                if samples > LONGEST_S * recording.rate:
                    raise UnusableAudio(self.where(position), f"longer than the limit of {LONGEST_S} s", "Cut it.")
            return np.concatenate(chunks), recording.rate

    def where(self, position: int) -> str:
        """The clip's file, and its row if it shares that file."""
        store, index = self._place(position)
        return store.name(index)

    def file(self, position: int) -> Path:
        store, index = self._place(position)
        return store.file(index)

    def fingerprint(self, position: int) -> str:
        """For caches: it changes when the clip's audio may have. It reads no audio."""
        store, index = self._place(position)
        return store.fingerprint(index)

    def _place(self, position: int) -> tuple[Store, int]:
        store, index = self.places[position].tolist()
        return self.stores[store], index
