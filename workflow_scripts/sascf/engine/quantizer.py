"""Residual vector quantisation: the one quantiser of every codec. It computes in float32 on every backend."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from sascf.engine.backends.base import Backend
from sascf.engine.backends.reference import evaluate
from sascf.engine.layers import Chain, Conv, Layer


@dataclass(frozen=True)
class Codebook:
    """A frame's code is the output channel of `scorer` that is highest, and it stands for that row of `rows`."""

    scorer: Layer
    rows: Tensor

    @classmethod
    def euclidean(cls, rows: Tensor) -> Codebook:
        # The nearest row e maximises x·e − |e|²/2.
        scorer = Conv(weight=rows[:, :, None], bias=rows.square().sum(1) / -2)
        return cls(scorer, rows.contiguous())

    @classmethod
    def cosine(cls, project: Conv, rows: Tensor, restore: Conv) -> Codebook:
        """Rows are compared by angle in a projected space, and `restore` brings them back."""
        similarity = Conv(weight=F.normalize(rows)[:, :, None], bias=None)
        restored_rows = evaluate(restore, rows.T).T
        return cls(Chain(project, similarity), restored_rows.contiguous())


class ResidualQuantizer:
    """Each stage is a list of codebooks that share out the channels equally."""

    def __init__(self, stages: Sequence[Sequence[Codebook]]) -> None:
        self._groups = len(stages[0])
        self._codebooks = [codebook for stage in stages for codebook in stage]

    def encode(self, latent: Tensor, backend: Backend) -> Tensor:
        """`[channels, frames]` to `[codebooks, frames]`."""
        pieces = latent.T.split(backend.frames_at_once)
        return torch.cat([self._encode_frames(frames, backend) for frames in pieces], dim=1)

    def _encode_frames(self, frames: Tensor, backend: Backend) -> Tensor:
        residuals = [part.clone(memory_format=torch.contiguous_format) for part in frames.chunk(self._groups, dim=1)]
        codes = []
        for index, codebook in enumerate(self._codebooks):
            residual = residuals[index % self._groups]
            chosen = backend.highest_channel(codebook.scorer, residual)
            residual -= F.embedding(chosen, codebook.rows)
            codes.append(chosen)
        return torch.stack(codes)

    def decode(self, codes: Tensor, backend: Backend) -> Tensor:
        """`[codebooks, frames]` to `[channels, frames]`."""
        pieces = codes.split(backend.frames_at_once, dim=1)
        return torch.cat([self._decode_frames(piece) for piece in pieces]).T

    def _decode_frames(self, codes: Tensor) -> Tensor:
        totals: list[Tensor] = []
        for index, (chosen, codebook) in enumerate(zip(codes, self._codebooks, strict=True)):
            rows = F.embedding(chosen, codebook.rows)
            if index < self._groups:
                totals.append(rows)
            else:
                totals[index % self._groups] += rows
        return torch.cat(totals, dim=1)
