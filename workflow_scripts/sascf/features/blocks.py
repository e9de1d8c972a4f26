"""Cutting audio into overlapping one-second blocks, whole or as it arrives."""

from collections.abc import Iterator

import numpy as np
import soxr
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray

from sascf.audio.signal import Audio, as_mono, check_rate

RATE = 16_000
BLOCK_SAMPLES, HOP_SAMPLES = 16_000, 10_080
BLOCK_S, HOP_S = BLOCK_SAMPLES / RATE, HOP_SAMPLES / RATE

Blocks = NDArray[np.float32]  # [blocks, BLOCK_SAMPLES]
Values = NDArray[np.float32]  # [blocks, columns]

_BATCH_BLOCKS = 16  # a 10 s clip in one go, and still within the cache


class BlockCutter:
    """Turns chunks of any size into blocks at 16 kHz. soxr's result does not depend on where the chunks end."""

    def __init__(self, rate: int, hop_samples: int = HOP_SAMPLES) -> None:
        rate = check_rate(rate)
        self._hop_samples = hop_samples
        self._resampler = None if rate == RATE else soxr.ResampleStream(rate, RATE, 1)
        self._pending = np.zeros(0, np.float32)

    def cut(self, chunk: Audio, *, last: bool = False) -> Blocks:
        """The blocks that this chunk completes."""
        if self._resampler:
            chunk = self._resampler.resample_chunk(np.ascontiguousarray(chunk), last=last)
        audio = np.concatenate([self._pending, chunk])
        if len(audio) < BLOCK_SAMPLES:
            self._pending = audio
            return np.zeros((0, BLOCK_SAMPLES), np.float32)
        blocks = sliding_window_view(audio, BLOCK_SAMPLES)[:: self._hop_samples]
        self._pending = audio[len(blocks) * self._hop_samples :]
        return blocks


def cut_blocks(audio: ArrayLike, rate: int) -> Blocks:
    """All the whole blocks of `[samples]` or `[samples, channels]`."""
    return BlockCutter(rate).cut(as_mono(audio), last=True)


def batches(blocks: Blocks) -> Iterator[Blocks]:
    """A few blocks at a time, which keeps the working memory small however long the audio is."""
    return (blocks[start : start + _BATCH_BLOCKS] for start in range(0, len(blocks), _BATCH_BLOCKS))
