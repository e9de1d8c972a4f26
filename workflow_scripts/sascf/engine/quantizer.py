"""Residual vector quantisation: the one quantiser of every codec."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from sascf.engine.conv import Conv
from sascf.engine.tiles import Signal

_FRAMES_AT_ONCE = 512


@dataclass(frozen=True)
class Codebook:
    """A frame's code is the output of `score` that is highest, and it stands for that row of `rows`."""

    score: Conv
    rows: Tensor
    project: Conv | None = None

    @classmethod
    def euclidean(cls, rows: Tensor) -> Codebook:
        # The nearest row e maximises x·e − |e|²/2.
        return cls(Conv(rows[:, :, None], rows.square().sum(1) / -2), rows.contiguous())

    @classmethod
    def cosine(cls, project: Conv, rows: Tensor, restore: Conv) -> Codebook:
        """Rows are compared by angle in a projected space, and `restore` brings them back."""
        return cls(Conv(F.normalize(rows)[:, :, None], None), restore.stock(rows.T[None])[0].T.contiguous(), project)

    def nearest(self, frames: Tensor, *, fast: bool) -> Tensor:
        steps = [self.project, self.score] if self.project else [self.score]
        if not fast:
            for step in steps:
                frames = F.linear(frames, step.weight[:, :, 0], step.bias)
            return frames.argmax(1)
        signal = Signal.of(frames[:, None])
        for step in steps:
            signal = step.stream(signal)
        # NumPy's argmax is vectorised and torch's is not.
        return torch.cat([torch.from_numpy(tile.numpy().argmax(2)[:, 0]) for tile in signal.tiles])


class ResidualQuantizer:
    """Each stage is a list of codebooks that share out the channels equally."""

    def __init__(self, stages: Sequence[Sequence[Codebook]]) -> None:
        self._groups = len(stages[0])
        self._codebooks = [codebook for stage in stages for codebook in stage]

    def encode(self, latent: Tensor, *, fast: bool) -> Tensor:
        """`[channels, frames]` to `[codebooks, frames]`."""
        pieces = latent.T.float().split(_FRAMES_AT_ONCE) if fast else [latent.T.float()]
        return torch.cat([self._encode_frames(frames, fast) for frames in pieces], dim=1)

    def _encode_frames(self, frames: Tensor, fast: bool) -> Tensor:
        residuals = [part.clone(memory_format=torch.contiguous_format) for part in frames.chunk(self._groups, dim=1)]
        codes = []
        for index, codebook in enumerate(self._codebooks):
            residual = residuals[index % self._groups]
            codes.append(codebook.nearest(residual, fast=fast))
            residual -= F.embedding(codes[-1], codebook.rows)
        return torch.stack(codes)

    def decode(self, codes: Tensor) -> Tensor:
        """`[codebooks, frames]` to `[channels, frames]`."""
        rows = (F.embedding(chosen, codebook.rows) for chosen, codebook in zip(codes, self._codebooks, strict=True))
        totals = [next(rows) for _ in range(self._groups)]
        for index, row in enumerate(rows):
            totals[index % self._groups] += row
        return torch.cat(totals, dim=1).T
