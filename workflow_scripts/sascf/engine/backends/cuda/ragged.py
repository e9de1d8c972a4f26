"""Ragged batches: clips of any lengths in one tensor, each followed by rows that nothing reads."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from sascf.engine.backends.cuda.arguments import View
from sascf.engine.layers import Trim

Lengths = NDArray[np.int64]

# Triton compiles one kernel for strides that 16 divides and another for the rest, which might round differently.
# With whole multiples of rows, the choice cannot depend on the batch.
_ROW_MULTIPLE = 16


def allocate(shape: Sequence[int], dtype: torch.dtype, device: torch.device) -> Tensor:
    """An uninitialised `[clip, row, ...]`, with at least the rows that were asked for."""
    clips, rows, *rest = shape
    return torch.empty((clips, rows + -rows % _ROW_MULTIPLE, *rest), dtype=dtype, device=device)


@dataclass(frozen=True)
class Ragged:
    data: Tensor  # [clip, time, bin, channel]
    lengths: Lengths

    @classmethod
    def of(cls, clips: Sequence[Tensor], dtype: torch.dtype) -> Ragged:
        """From clips of `[channels, time]` or `[channels, frequency, time]`."""
        planar = [clip if clip.ndim == 3 else clip[:, None] for clip in clips]
        channels, bins, _ = planar[0].shape
        lengths = [clip.shape[2] for clip in planar]
        data = allocate((len(clips), max(lengths), bins, channels), dtype, clips[0].device)
        for index, clip in enumerate(planar):
            data[index, : lengths[index]] = clip.permute(2, 1, 0)
        return cls(data, np.array(lengths))

    def clips(self) -> list[Tensor]:
        """Views in the layout that `of` takes, with a frequency axis only where there is more than one bin."""
        channels_first = self.data.permute(0, 3, 2, 1).squeeze(2)
        return [channels_first[index, ..., :length] for index, length in enumerate(self.lengths.tolist())]

    def trimmed(self, trim: Trim) -> Ragged:
        kept = self.data[:, trim.before :, trim.bins or slice(None)]
        return Ragged(kept, self.lengths - trim.before - trim.after)

    @property
    def bins(self) -> int:
        return self.data.shape[2]

    @property
    def channels(self) -> int:
        return self.data.shape[3]

    @property
    def view(self) -> View:
        return View.of(self.data)
