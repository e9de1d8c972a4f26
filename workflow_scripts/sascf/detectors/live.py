"""Scoring audio as it arrives."""

import math
from collections.abc import Callable
from typing import NamedTuple

from numpy.typing import ArrayLike

from sascf.audio.signal import Audio, as_mono
from sascf.detectors.interface import Array
from sascf.features.blocks import RATE, BlockCutter, Values, batches
from sascf.features.sets import FeatureSet
from sascf.features.speech import could_be_speech


class BlockScore(NamedTuple):
    start_s: float
    score: float | None  # None for silence, and before the first speech
    running: float | None  # of all the audio so far


class Scores(NamedTuple):
    """Two values per block. One second is less evidence than a clip, so each has its own calibration."""

    alone: Array  # the block's log-likelihood ratio
    in_clip: Array  # whose weighted mean is the clip's


class Stream:
    """Scores audio chunk by chunk, in constant memory. Where the chunks end makes no difference."""

    def __init__(
        self,
        feature_set: FeatureSet,
        score_blocks: Callable[[Values], Scores],
        rate: int,
        *,
        hop_samples: int,
        require_speech: bool,
    ) -> None:
        self._feature_set = feature_set
        self._score_blocks = score_blocks
        self._cutter = BlockCutter(rate, hop_samples)
        self._hop_s = hop_samples / RATE
        self._awaits_speech = require_speech
        self._weighted_sum = 0.0
        self._weight = 0.0
        self.blocks = 0  # completed so far

    @property
    def score(self) -> float | None:
        """The log-likelihood ratio of all the audio so far, if it has one."""
        return None if self.why_no_score else self._weighted_sum / self._weight

    @property
    def why_no_score(self) -> str | None:
        if not self.blocks:
            return "shorter than one second"
        if not self._weight:
            return "silence"
        return "no speech" if self._awaits_speech else None

    def push(self, chunk: ArrayLike, *, last: bool = False) -> list[BlockScore]:
        """Add the next piece of audio.

        Args:
            chunk: `[samples]` or `[samples, channels]` of any length, at the stream's rate. Floats have full scale
                at 1, and signed integers are read as PCM. The channels are averaged.
            last: Whether the audio ends here. This releases the few samples that the resampler holds back.

        Returns:
            The one-second blocks that this chunk completes, each with its start in seconds, its own score, and the
            running score of the stream up to its end. Both are None until speech is heard, and silence has no score
            of its own.

        Raises:
            SascfError: The chunk has another shape or type, or is not finite.

        Example:
            >>> import numpy as np, sascf
            >>> stream = sascf.load_detector("best.detector").stream(48_000)
            >>> stream.push(np.zeros((24_000, 2), np.int16))
            []
            >>> [block.start_s for block in stream.push(np.zeros((72_000, 2), np.int16), last=True)]
            [0.0, 0.63]
        """
        completed: list[BlockScore] = []
        for batch in batches(self._cutter.cut(as_mono(chunk), last=last)):
            values, weights = self._feature_set.extract(batch)
            scores = self._score_blocks(values)
            per_block = (batch, weights.tolist(), scores.alone.tolist(), scores.in_clip.tolist())
            completed += map(self._add, *per_block, strict=True)
        return completed

    def _add(self, block: Audio, weight: float, alone: float, in_clip: float) -> BlockScore:
        start_s = round(self.blocks * self._hop_s, 2)
        self.blocks += 1
        if weight <= 0 or not math.isfinite(in_clip * weight):
            return BlockScore(start_s, None, self.score)
        self._weighted_sum += weight * in_clip
        self._weight += weight
        if self._awaits_speech and could_be_speech(block):
            self._awaits_speech = False
        return BlockScore(start_s, None if self._awaits_speech else alone, self.score)
