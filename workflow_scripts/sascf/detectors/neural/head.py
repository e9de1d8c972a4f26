"""The head: a ridge regression from a clip's mean row to its label, fitted in flat memory."""

from itertools import batched
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from sascf.detectors.classical.models import Linear
from sascf.detectors.neural.backbone import Parts
from sascf.detectors.neural.embedding import Embeddings
from sascf.evaluation.clips import weights_of
from sascf.evaluation.metrics import Flags

# How much each part of a row may say, however many columns it has.
SHARES = Parts(unit=1.0, excitation=1.0, fine=0.1)
_PENALTY = 2.0
_LEAST_WAVERING = 0.3  # added to each column's variance within clips, as a share of that between them
_LEAST_UNIT_SCALE = 0.1  # of the median unit's. One that hardly fires in training must not decide alone elsewhere
_CLIPS_AT_ONCE = 256


class _Moments(NamedTuple):
    class_means: Tensor  # [2, columns]: fake, then genuine
    products: Tensor  # [columns, columns]: the mean of the clips' outer products
    wavering: Tensor  # the covariance of the excitation's columns between the blocks of one clip


def fit_head(embeddings: Embeddings, clips: Flags) -> Linear:
    """The classes weigh the same, and so do a class's conditions."""
    parts = embeddings.backbone.parts
    voice = slice(parts.unit, parts.unit + parts.excitation)
    class_means, scatter, wavering = _moments(embeddings, clips, voice)
    mean = class_means.mean(dim=0)
    scatter.addr_(mean, mean, alpha=-1)
    scale = scatter.diagonal().clamp(min=1e-12).sqrt()
    scale[: parts.unit].clamp_(min=_LEAST_UNIT_SCALE * scale[: parts.unit].median())
    scatter.div_(scale).div_(scale[:, None])

    strength = _PENALTY / int(clips.sum())
    penalties = scale.new_tensor(np.repeat(np.divide(parts, SHARES), parts))
    penalties[voice] = 0
    wavering /= torch.outer(scale[voice], scale[voice])
    scatter[voice, voice] += strength / SHARES.excitation * _wavering_penalty(wavering, scatter[voice, voice])
    scatter.diagonal().add_(strength * penalties)

    gap = (class_means[1] - class_means[0]) / scale / 2
    coefficients = torch.cholesky_solve(gap[:, None], torch.linalg.cholesky(scatter))[:, 0]
    centre, spread, weights = (each.float().cpu().numpy() for each in (mean, scale, coefficients))
    return Linear(centre, spread, weights, bias=np.zeros((), np.float32))


def _wavering_penalty(wavering: Tensor, scatter: Tensor) -> Tensor:
    """What changes within a clip comes from the words and not from the generator, so it costs more to rely on.

    This is within-class covariance normalisation, with each clip as a class. It is scaled to be as strong as the
    plain penalty, which is what it becomes if every clip has a single block.
    """
    wavering.diagonal().add_(_LEAST_WAVERING)
    return wavering * torch.linalg.solve(wavering, scatter).trace().clamp(min=1)


def _moments(embeddings: Embeddings, clips: Flags, voice: slice) -> _Moments:
    def tensor(array: object) -> Tensor:
        return torch.tensor(np.asarray(array), dtype=torch.float64, device=embeddings.backbone.device)

    parts, rows = embeddings.backbone.parts, embeddings.rows[clips]
    shapes = (2, sum(parts)), (sum(parts), sum(parts)), (parts.excitation, parts.excitation)
    moments = _Moments(*(torch.zeros(s, dtype=torch.float64, device=embeddings.backbone.device) for s in shapes))
    trials = zip(np.flatnonzero(clips), weights_of(rows), rows["label"].to_numpy(int), strict=True)
    for batch in batched(trials, _CLIPS_AT_ONCE, strict=False):
        means, deviations = [], []
        for position, weight, label in batch:
            clip = embeddings.read(int(position))
            shares = clip.weights / clip.weights.sum(dtype=float)
            mean = np.einsum("b,bc->c", shares, clip.values)
            moments.class_means[label] += tensor(2 * weight * mean)
            means.append(np.sqrt(weight) * mean)
            deviations.append(np.sqrt(weight * shares)[:, None] * (clip.values[:, voice] - mean[voice]))
        between, within = tensor(means), tensor(np.concatenate(deviations))
        moments.products.addmm_(between.T, between)
        moments.wavering.addmm_(within.T, within)
    return moments
