"""The spectrogram on which a conversion is compared with its source."""

import numpy as np
from numpy.typing import NDArray

from sascf.audio.signal import Audio
from sascf.audio.spectra import mel_filters, stft
from sascf.voices.base import HOP, RATE, Floats

_SIZE, _BANDS = 512, 40
_RANGE_DB = 80
_SPEECH_RANGE_DB = 30  # below the loudest frame


def log_mel(audio: Audio) -> Floats:
    """`[frames, bands]` in dB, at 100 frames a second, from 16 kHz audio."""
    power = np.abs(stft(audio, _SIZE, HOP)) ** 2 @ mel_filters(RATE, _SIZE, _BANDS).T
    levels = 10 * np.log10(power + np.float32(1e-20))
    return np.maximum(levels, levels.max() - _RANGE_DB)


def speech_frames(levels: Floats) -> NDArray[np.bool_]:
    loudest_band = levels.max(axis=1)
    return loudest_band > loudest_band.max() - _SPEECH_RANGE_DB
