"""Clips and their labels, whichever layout they came from."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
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
    sources: tuple[Path, ...]  # the files that the labels came from
    notes: tuple[str, ...]

    @classmethod
    def of(
        cls,
        name: object,
        rows: pd.DataFrame,
        stores: Sequence[tuple[Store, int]],
        sources: Sequence[Path] = (),
        notes: Sequence[str] = (),
    ) -> LabelledAudio:
        """`rows` describes all the clips of each store in turn. A store comes with its count of clips."""
        counts = np.array([count for _, count in stores], np.int64)
        store_numbers = np.repeat(np.arange(len(stores)), counts)
        first_positions = np.cumsum(counts) - counts
        return cls(
            name=str(name),
            rows=rows[["key", "label", *rows.columns.drop(["key", "label"])]],
            stores=tuple(store for store, _ in stores),
            places=np.column_stack([store_numbers, np.arange(len(rows)) - first_positions[store_numbers]]),
            sources=tuple(sources),
            notes=tuple(notes),
        )

    @classmethod
    def join(cls, parts: Sequence[LabelledAudio]) -> LabelledAudio:
        """Several DATA as one. The column `data` names each row's, and a key that two share becomes `DATA:key`."""
        if len(parts) == 1:
            return parts[0]
        stores: list[Store] = []
        places = []
        for part in parts:
            places.append(part.places + np.array([len(stores), 0]))
            stores += part.stores
        rows = pd.concat([part.rows.assign(data=part.name) for part in parts], ignore_index=True)
        mixed = [name for name in rows if pd.api.types.is_object_dtype(rows[name])]  # numbers here, text there
        joined = cls(
            name=", ".join(part.name for part in parts),
            rows=rows.astype(dict.fromkeys(mixed, "string")),
            stores=tuple(stores),
            places=np.concatenate(places),
            sources=tuple(source for part in parts for source in part.sources),
            notes=tuple(note for part in parts for note in part.notes),
        )
        return joined._with_unique_keys()

    def _with_unique_keys(self) -> LabelledAudio:
        """Two folders may each have a real/1.wav. But one clip that comes twice could be both learnt and tested."""
        keys, names = self.rows["key"], self.rows["data"]
        is_shared = keys.duplicated(keep=False)
        seen: dict[object, int] = {}
        for position, key in keys[is_shared].items():
            sound = key if key.startswith("SAS_") else (key, self.file(position).resolve())
            if seen.setdefault(sound, position) != position:
                raise SascfError(f"{names[seen[sound]]} and {names[position]} both hold the clip {key}. Name one.")
        return replace(self, rows=self.rows.assign(key=keys.mask(is_shared, names + ":" + keys)))

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[tuple[Audio, int]]:
        return map(self.read, range(len(self)))

    def positions(self, chosen: ArrayLike) -> NDArray[np.int64]:
        """Those that a mask marks, or that a list names. Where a comparison met a missing cell, its mask says no."""
        if isinstance(chosen, pd.Series) and pd.api.types.is_bool_dtype(chosen):
            chosen = chosen.to_numpy(bool, na_value=False)
        chosen = np.asarray(chosen)
        return np.arange(len(self))[chosen] if chosen.size else np.zeros(0, np.int64)

    def only(self, chosen: ArrayLike) -> LabelledAudio:
        """The clips that a mask marks, or those at some positions, in that order."""
        positions = self.positions(chosen)
        places = self.places[positions]
        stores: list[Store] = []
        for number, own in pd.Series(places[:, 0]).groupby(places[:, 0]).indices.items():
            store, indices = self.stores[number].only(places[own, 1])
            places[own, 0], places[own, 1] = len(stores), indices
            stores.append(store)
        rows = self.rows.iloc[positions].reset_index(drop=True)
        return replace(self, rows=rows, stores=tuple(stores), places=places)

    def trainable(self) -> LabelledAudio:
        """Without the conditions that must inform no training."""
        return self.only(~self.rows["condition"].isin(NEVER_TRAINED)) if "condition" in self.rows else self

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

    def window(self, position: int, start_s: float, seconds: float) -> tuple[Audio, int]:
        """As `read`, but it decodes only this part where the format allows. It is shorter if the clip ends first."""
        store, index = self._place(position)
        return store.window(index, start_s, seconds)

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
