"""A trained and calibrated detector."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from sascf.detectors.interface import Array, Scorer
from sascf.detectors.live import Scores, Stream
from sascf.errors import SascfError
from sascf.features.blocks import HOP_SAMPLES, Values
from sascf.features.sets import FEATURE_SETS, FeatureSet

FOREIGN = "table"  # the features of a detector from someone else's table
# The scores of a detector that calibration found useless have a standard deviation of 0.001.
_NO_EVIDENCE = 0.01


@dataclass(frozen=True, kw_only=True)
class Detector:
    """Scores are log-likelihood ratios: higher means genuine, and below `threshold` the verdict is fake."""

    hop_samples: ClassVar[int] = HOP_SAMPLES  # from one block's start to the next, at 16 kHz

    model: Scorer
    classifier: str  # the name of its trainer
    features: str
    feature_version: int
    columns: tuple[str, ...]  # those of the features that the model reads
    slope: float = 1.0  # with `offset`, turns the model's mean score over a clip into a log-likelihood ratio
    offset: float = 0.0
    block_slope: float = 1.0  # with `block_offset`, does the same for a single block
    block_offset: float = 0.0
    threshold: float = 0.0
    useful: bool | None = True  # whether it told held-out clips apart; None if its file does not say
    trained_on: str
    for_real_use: bool

    def score(self, audio: ArrayLike, rate: int, *, require_speech: bool = True) -> float | None:
        """Score a whole recording. Its gain makes no difference.

        Args:
            audio: `[samples]` or `[samples, channels]`. Floats have full scale at 1, and signed integers are read as
                PCM. The channels are averaged.
            rate: The sample rate in Hz.
            require_speech: Set it to False to score any sound, such as a scene alone, as the study's tables do.

        Returns:
            The natural logarithm of how much likelier the audio is if genuine than if fake. Silence, audio under
            one second, and sound without speech, such as a tone, hum, clicks or steady noise, give None.

        Raises:
            SascfError: The audio or the rate is not usable, or the detector was trained on someone else's features.

        Example:
            >>> import numpy as np, sascf
            >>> detector = sascf.load_detector("best.detector")
            >>> silence = np.zeros((3 * 48_000, 2), np.int16)
            >>> score = detector.score(silence, 48_000)
            >>> score, detector.verdict(score)
            (None, 'no verdict')
        """
        stream = self.stream(rate, require_speech=require_speech)
        stream.push(audio, last=True)
        return stream.score

    def stream(self, rate: int, *, require_speech: bool = True) -> Stream:
        """Start scoring audio as it arrives, in constant memory.

        Args:
            rate: The sample rate in Hz of the chunks to come.
            require_speech: Set it to False to score any sound.

        Returns:
            A stream to `push` chunks into. Its `score` is what `score` gives for all of them together.

        Example:
            >>> import numpy as np, sascf
            >>> stream = sascf.load_detector("best.detector").stream(16_000)
            >>> for chunk in np.zeros((20, 1600)):  # two seconds
            ...     completed = stream.push(chunk)
            >>> stream.blocks, stream.score
            (2, None)
        """
        return Stream(
            self.feature_set, self._score_blocks, rate, hop_samples=self.hop_samples, require_speech=require_speech
        )

    def score_rows(self, values: ArrayLike) -> Array:
        """Score rows of features, such as those of the table that `sascf study` was given.

        Args:
            values: `[rows, columns]`, with the columns that `columns` names, in that order.

        Returns:
            `[rows]` log-likelihood ratios, each of its row alone. Higher means genuine.

        Example:
            >>> import numpy as np, sascf
            >>> detector = sascf.load_detector("best.detector")
            >>> detector.score_rows(np.zeros((5, len(detector.columns)))).shape
            (5,)
        """
        return self.block_slope * self.model.score(np.asarray(values, np.float32)) + self.block_offset

    def score_rows_in_clips(self, values: Values) -> Array:
        """As `score_rows`, on the scale at which the weighted mean over a clip's blocks is the clip's score."""
        return self.slope * self.model.score(values) + self.offset

    def can_judge(self, score: float | None) -> bool:
        if score is None:
            return False
        return abs(score) > _NO_EVIDENCE if self.useful is None else self.useful

    def verdict(self, score: float | None) -> str:
        """`genuine` or `fake`. There is `no verdict` without a score, or from a detector that is no use."""
        if score is None or not self.can_judge(score):
            return "no verdict"
        return "fake" if score < self.threshold else "genuine"

    @property
    def device(self) -> str:
        """Where it computes. Only a neural detector can use a GPU."""
        return "cpu"

    @property
    def description(self) -> str:
        """A sentence or two for those who use it."""
        warning = "" if self.for_real_use else " It is a demonstration, not for real use."
        return f"Detector: {self.classifier} on {self.feature_set.title}, trained on {self.trained_on}.{warning}"

    @cached_property
    def feature_set(self) -> FeatureSet:
        if self.features == FOREIGN:
            raise SascfError(
                "This detector was trained on a table of features that sascf cannot compute from audio. "
                "Score such rows with its score_rows method, or use a detector from the workflow."
            )
        return FEATURE_SETS[self.features]

    @cached_property
    def _positions(self) -> list[int]:
        position_of = {name: position for position, name in enumerate(self.feature_set.columns)}
        return [position_of[name] for name in self.columns]

    def _score_blocks(self, values: Values) -> Scores:
        """From rows of the whole feature set."""
        raw = self.model.score(values[:, self._positions])
        return Scores(alone=self.block_slope * raw + self.block_offset, in_clip=self.slope * raw + self.offset)


def p_fake(score: float | None) -> float | None:
    """The probability of a fake at even prior odds: the logistic function, in a form that cannot overflow."""
    return None if score is None else (1 - math.tanh(score / 2)) / 2
