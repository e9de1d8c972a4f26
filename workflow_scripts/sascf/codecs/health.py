"""Telling a working codec from a broken one, by how well it keeps the shape of speech."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import cycle, islice
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from sascf.audio.signal import Audio, resample
from sascf.audio.spectra import mel_filters, stft
from sascf.codecs.base import Codec, Recording
from sascf.codecs.registry import HEALTH_UTTERANCES
from sascf.errors import SascfError

PASS_MARK = 0.8  # published outputs of all 15 codecs score above 0.95, and random weights at most 0.5
LONGEST_S = 6  # of each utterance that a check listens to
_RATE, _SIZE, _HOP, _BANDS, _RANGE_DB = 16000, 1024, 256, 40, 60


@dataclass(frozen=True)
class Examination:
    score: float
    delay_ms: float | None  # as measured or stated, for a codec from outside
    heard: list[tuple[Audio, Audio, int]]  # source, fake and rate. Repeated if need be, to HEALTH_UTTERANCES


def examine(codec: Codec, utterances: Iterable[Recording]) -> Examination:
    """Find a codec's delay if need be, then score it. Only the first few utterances are read.

    Raises:
        SascfError: If the codec fails, or its delay wanders.
    """
    speech = list(islice(utterances, HEALTH_UTTERANCES))
    delay_ms = codec.find_delay(speech)
    heard = [(source, codec.resynthesize(source, rate), rate) for source, rate in speech]
    score = round(fmean(similarity(*each) for each in heard), 3)
    if score >= PASS_MARK and not codec.is_aligned:
        raise SascfError(f"The delay of codec {codec.spec.name} cannot be measured on this speech. State its delay_ms.")
    return Examination(score, delay_ms, list(islice(cycle(heard), HEALTH_UTTERANCES)))


def similarity(source: Audio, fake: Audio, rate: int) -> float:
    """The correlation of two log-mel spectrograms, after each band's mean is removed."""
    a, b = _log_mel(source, rate), _log_mel(fake, rate)
    return float(np.vdot(a, b) / max(float(np.linalg.norm(a) * np.linalg.norm(b)), 1e-9))


def _log_mel(audio: Audio, rate: int) -> NDArray[np.float32]:
    power = np.abs(stft(resample(audio, rate, _RATE), _SIZE, _HOP)) ** 2 @ mel_filters(_RATE, _SIZE, _BANDS).T
    decibels = 10 * np.log10(power + 1e-20)
    decibels = np.maximum(decibels, decibels.max() - _RANGE_DB)
    return decibels - decibels.mean(axis=0)
