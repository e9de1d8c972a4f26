"""The head: a ridge regression from a clip's mean row to its label, fitted in flat memory."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from sascf.detectors.classical.models import Linear
from sascf.detectors.neural.backbone import Parts
from sascf.detectors.neural.embedding import Embeddings
from sascf.evaluation.clips import weights_of
from sascf.evaluation.metrics import Flags

_PENALTY = 0.3
# How much each part of a row may say, however many columns it has.
SHARES = Parts(unit=0.5, excitation=1.0, fine=0.1)
_CLIPS_AT_ONCE = 256


def fit_head(embeddings: Embeddings, clips: Flags) -> Linear:
    """The classes weigh the same, and so do a class's conditions."""
    parts, device = embeddings.backbone.parts, embeddings.backbone.device
    width = sum(parts)
    class_means = torch.zeros(2, width, dtype=torch.float64, device=device)
    scatter = torch.zeros(width, width, dtype=torch.float64, device=device)
    for values, weights, labels in _batches(embeddings, clips):
        class_means.index_add_(0, labels, 2 * weights[:, None] * values)
        scatter.addmm_((weights[:, None] * values).T, values)
    mean = class_means.mean(dim=0)
    scatter -= torch.outer(mean, mean)
    scale = scatter.diagonal().clamp(min=1e-12).sqrt()
    scatter /= torch.outer(scale, scale)
    penalties = np.repeat(_PENALTY * np.divide(parts, SHARES) / clips.sum(), parts)
    scatter.diagonal().add_(torch.from_numpy(penalties).to(device))
    gap = (class_means[1] - class_means[0]) / scale / 2
    coefficients = torch.cholesky_solve(gap[:, None], torch.linalg.cholesky(scatter))[:, 0]
    arrays = (each.float().cpu().numpy() for each in (mean, scale, coefficients))
    return Linear(*arrays, bias=np.zeros((), np.float32))


def _batches(embeddings: Embeddings, clips: Flags) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
    positions, rows = np.flatnonzero(clips), embeddings.rows[clips]
    weights, labels = weights_of(rows), rows["label"].to_numpy(np.int64)
    for start in range(0, len(positions), _CLIPS_AT_ONCE):
        part = slice(start, start + _CLIPS_AT_ONCE)
        means = [
            np.average(clip.values, 0, clip.weights.astype(float)) for clip in map(embeddings.read, positions[part])
        ]
        values, shares, classes = (
            torch.tensor(each, device=embeddings.backbone.device)
            for each in (np.array(means), weights[part], labels[part])
        )
        yield values, shares, classes
