"""A torch Dataset of crops."""

import copy
import math
import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import torch
from numpy.typing import ArrayLike
from torch.utils.data import Dataset

from sascf.audio.signal import Audio, check_rate, resample
from sascf.dataset.clips.crops import Seconds, speech_ends_s, start_within, starts_with_speech
from sascf.dataset.labelled import LabelledAudio, open_labelled
from sascf.dataset.labelled.collection import LONGEST_S
from sascf.dataset.labelled.columns import split_named_in
from sascf.dataset.labelled.parquet_store import ParquetRows
from sascf.errors import SascfError
from sascf.seeding import seeded_number
from sascf.settings import split_names

PathName = str | os.PathLike[str]
Item = dict[str, Any]

_LONG_S = 30  # a longer recording is searched for speech once, not for every crop


class Clips(Dataset[Item]):
    """Crops of labelled audio, each with the speech that its label is about. The audio is read where it lies.

    An item is `{"audio": float32 tensor [samples], "label": 1 for genuine or 0 for spoof, "key": str}`, and the data's
    other columns. A missing text is "" and a missing number NaN, so that a DataLoader can batch items.

    Args:
        data: A sascf dataset or any other kind of DATA (see docs/data.md), or a list of them.
        split: `train`, `validation` or `test`; by default all rows. The first two leave out the conditions that must
            inform no training, such as `m_f`, unless `conditions` names them.
        crop_s: The length of a crop in seconds. A shorter clip is repeated. None gives whole clips.
        rate: The items' sample rate in Hz.
        conditions: Only these conditions. By default a sascf dataset gives all but `rvc`.
        audio: The folder with the files that a protocol or table names.
        genuine: The label of genuine clips in `data`, if it is neither 1 nor a word such as `bonafide`.
        seed: With the epoch, it fixes every crop. All versions of a sascf clip are cropped at the same place.

    Example:
        >>> import sascf, torch
        >>> clips = sascf.Clips("results/dataset", split="train", crop_s=4)
        >>> loader = torch.utils.data.DataLoader(clips, batch_size=8, sampler=sascf.BalancedSampler(clips))
        >>> batch = next(iter(loader))
        >>> batch["audio"].shape, batch["label"].sum()
        (torch.Size([8, 64000]), tensor(4))
    """

    def __init__(
        self,
        data: PathName | Sequence[PathName],
        split: str | None = None,
        crop_s: float | None = 4,
        *,
        rate: int = 16_000,
        conditions: Sequence[str] | None = None,
        audio: PathName | None = None,
        genuine: str | int | None = None,
        seed: int = 0,
    ) -> None:
        self.crop_s, self.rate, self.seed = crop_s, check_rate(rate), seed
        if crop_s is not None and not 1 / self.rate <= crop_s <= LONGEST_S:
            raise SascfError(f"crop_s is {crop_s}. Give seconds, above 0 and up to {LONGEST_S}, or None.")
        paths = [data] if isinstance(data, str | os.PathLike) else list(data)
        if not paths:
            raise SascfError("Clips got no data. Name a dataset, table, protocol or folder.")
        parts = [
            open_labelled(
                _anchored(path),
                audio=_anchored(audio) if audio else None,
                split=split,
                conditions=split_names(conditions),
                genuine=None if genuine is None else str(genuine),
            )
            for path in paths
        ]
        if split and split_named_in(split) in ("train", "validation") and not conditions:
            parts = [part.trainable() for part in parts]
        self._hold(LabelledAudio.join(parts), np.concatenate([speech_ends_s(part.rows) for part in parts]))
        for note in _notes(self._data):
            warnings.warn(note, stacklevel=2)

    def _hold(self, data: LabelledAudio, ends_s: Seconds) -> None:
        if not len(data):
            raise SascfError(f"No clip of {data.name} is left. Check the split, the conditions and any other choice.")
        self._data, self._speech_ends_s = data, ends_s
        self._columns = {name: pa.array(_batchable(cells), from_pandas=False) for name, cells in data.rows.items()}
        self._starts_of_long_clips: dict[int, Seconds] = {}
        self._epoch = torch.zeros((), dtype=torch.int64).share_memory_()  # so that running workers see it change

    @property
    def rows(self) -> pd.DataFrame:
        """Every item's columns but its audio, in the items' order."""
        return self._data.rows.copy(deep=False)

    def column(self, name: str) -> pd.Series:
        """One column of `rows`, named in any letter case."""
        return self._data.column(name)

    def only(self, chosen: ArrayLike) -> Clips:
        """The clips that a mask marks, or those at some positions: `clips.only(clips.rows.codec != "L")`."""
        subset = copy.copy(self)
        subset._hold(self._data.only(chosen), self._speech_ends_s[self._data.positions(chosen)])
        return subset

    def set_epoch(self, epoch: int) -> None:
        """Crop at other places from now on, in all workers. A `BalancedSampler` calls this itself."""
        self._epoch.fill_(epoch)

    def __len__(self) -> int:
        return len(self._data)

    def __getitem__(self, index: int) -> Item:
        position = range(len(self))[index]
        item = {name: cells[position].as_py() for name, cells in self._columns.items()}
        if self.crop_s is None:
            audio = resample(*self._data.read(position), self.rate)
        else:
            clip = item["key"] if item.get("id") in (None, "") or pd.isna(item["id"]) else item["id"]
            fraction = seeded_number(self.seed, int(self._epoch), clip) / 2**64
            audio = resample(*self._crop(position, self.crop_s, fraction), self.rate)
            if len(audio) != (samples := round(self.crop_s * self.rate)):
                audio = np.resize(audio, samples)  # which repeats a short clip
        item.pop("audio", None)  # a table's name for its paths
        return {"audio": torch.from_numpy(audio), **item}

    def _crop(self, position: int, crop_s: float, fraction: float) -> tuple[Audio, int]:
        """`fraction` chooses among the starts that will do."""
        end_s = self._speech_ends_s[position]
        if end_s > 0:
            start_s = start_within(end_s, crop_s, fraction)
            crop, rate = self._data.window(position, start_s, crop_s)
            if len(crop) == round(crop_s * rate) or (len(crop) and not start_s):
                return crop, rate
            end_s = math.nan  # a table overstates the speech
        elif (starts_s := self._starts_of_long_clips.get(position)) is not None:
            return self._data.window(position, _pick(starts_s, fraction), crop_s)
        audio, rate = self._data.read(position)
        if math.isnan(end_s):
            starts_s = starts_with_speech(audio, rate, crop_s)
            if len(audio) > _LONG_S * rate:
                self._starts_of_long_clips[position] = starts_s
            start_s = _pick(starts_s, fraction)
        else:  # a scene, in which any place will do
            start_s = fraction * max(len(audio) / rate - crop_s, 0)
        return audio[round(start_s * rate) :][: round(crop_s * rate)], rate


def _anchored(path: PathName) -> Path:
    """Training code may change its working directory."""
    return Path(path).expanduser().absolute()


def _notes(data: LabelledAudio) -> list[str]:
    notes = [note.replace("add --genuine ", "pass genuine=") for note in data.notes]
    if any(isinstance(store, ParquetRows) and store.is_compressed for store in data.stores):
        notes.append(
            f"{data.name} stores its audio compressed, so shuffled reading is slow. Save it again with the `datasets` "
            "library's to_parquet."
        )
    return notes


def _batchable(cells: pd.Series) -> pd.Series:
    """Numbers or text, with no None."""
    if not pd.api.types.is_numeric_dtype(cells):
        cells = cells if isinstance(cells.dtype, pd.StringDtype) else cells.astype("string")
        return cells.fillna("") if cells.hasnans else cells
    return cells.astype(float) if cells.hasnans else cells


def _pick(starts_s: Seconds, fraction: float) -> float:
    return float(starts_s[min(int(fraction * len(starts_s)), len(starts_s) - 1)])
