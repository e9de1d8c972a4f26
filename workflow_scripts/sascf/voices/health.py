"""Telling a working voice from a broken one, by whether its conversions still say what their sources say."""

from collections.abc import Iterable
from statistics import fmean

import numpy as np
from scipy import fft

from sascf.audio.signal import Audio
from sascf.voices.base import HOP, RATE, Floats
from sascf.voices.spectra import log_mel, speech_frames

PASS_MARK = 0.35  # between stand-ins (0.10) and real RVC (0.66), as `benchmarks/voice_health.py` measures them
UTTERANCES = 3  # a voice's score is their mean
_TERMS = slice(1, 13)  # of the cepstrum. Term 0 is loudness, which RVC copies from the source whatever it says
MOST_LAG_S = 0.1  # the real conversions that set the mark are 60 ms late


def score(pairs: Iterable[tuple[Audio, Audio]]) -> float:
    """A voice's score, from pairs of a source and its conversion."""
    return round(fmean(similarity(source, fake) for source, fake in pairs), 3)


def similarity(source: Audio, fake: Audio, *, most_lag_s: float = MOST_LAG_S) -> float:
    """The correlation of two clips' mel cepstra where the source has speech, from -1 to 1. Both are at 16 kHz.

    Each term's mean is removed, since that belongs to the speaker. The best lag up to `most_lag_s` counts.
    """
    levels = log_mel(source)
    speaking = np.flatnonzero(speech_frames(levels))
    said, converted = _cepstra(levels)[speaking], _cepstra(log_mel(fake))
    most_frames = round(most_lag_s * RATE / HOP)
    lags = range(-most_frames, most_frames + 1)
    return max(_correlation(said, converted.take(speaking + lag, axis=0, mode="clip")) for lag in lags)


def _cepstra(levels: Floats) -> Floats:
    return fft.dct(levels, norm="ortho")[:, _TERMS]


def _correlation(first: Floats, second: Floats) -> float:
    first, second = first - first.mean(axis=0), second - second.mean(axis=0)
    return float(np.vdot(first, second)) / max(float(np.linalg.norm(first) * np.linalg.norm(second)), 1e-3)
