"""From block scores to a clip's score. A block counts by what is heard in it, and silence does not count."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sascf.audio.signal import amplitude
from sascf.features.blocks import BLOCK_SAMPLES, Blocks

SILENCE_DBFS = -70

Weights = NDArray[np.float32]


def audible_power(blocks: Blocks) -> Weights:
    """Each block's power about its mean, since an offset cannot be heard. It is 0 for silence."""
    centred = blocks - blocks.mean(axis=1, keepdims=True)
    power = np.vecdot(centred, centred) / BLOCK_SAMPLES
    return np.where(power < amplitude(SILENCE_DBFS) ** 2, 0, power)


def loudness_weights(blocks: Blocks) -> Weights:
    """Squared power: speech 10 dB above its scene counts a hundred times as much as the scene alone."""
    return audible_power(blocks) ** 2


def pool(scores: ArrayLike, weights: ArrayLike, clips: ArrayLike, clip_count: int) -> NDArray[np.float64]:
    """Each clip's weighted mean score, or NaN if it is silent. `clips` numbers the clip that each block is from."""
    weights, clips = np.asarray(weights, np.float64), np.asarray(clips, np.intp)
    with np.errstate(invalid="ignore"):
        return np.bincount(clips, weights * np.asarray(scores), clip_count) / np.bincount(clips, weights, clip_count)
