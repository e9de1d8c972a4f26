"""GL: an 80-band mel spectrogram, inverted by fast Griffin-Lim. It needs no weights."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from sascf.audio.signal import Audio
from sascf.audio.spectra import istft, mel_filters, stft
from sascf.codecs.base import Codec

_SIZE, _HOP, _BANDS = 512, 128, 80
_ITERATIONS, _MOMENTUM = 32, 0.99


class GriffinLim(Codec):
    def transmit(self, clips: list[Audio]) -> list[Audio]:
        return [self._invert(clip) for clip in clips]

    @cached_property
    def _filters(self) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        forward = mel_filters(self.sample_rate, _SIZE, _BANDS).T
        return forward, np.linalg.pinv(forward)

    def _invert(self, clip: Audio) -> Audio:
        to_mel, from_mel = self._filters
        magnitude = np.maximum(np.abs(stft(clip, _SIZE, _HOP)) @ to_mel @ from_mel, 0)
        turns = np.random.RandomState(0).random_sample(magnitude.shape).astype(np.float32)
        spectrum = magnitude * np.exp(2j * np.pi * turns)
        previous = np.zeros_like(spectrum)
        for _ in range(_ITERATIONS):
            consistent = stft(istft(spectrum, _HOP, len(clip)), _SIZE, _HOP)
            # In place, since fresh arrays of this size cost as much as the arithmetic.
            previous *= _MOMENTUM / (1 + _MOMENTUM)
            spectrum = np.subtract(consistent, previous, out=previous)
            gain = np.abs(spectrum)
            gain += 1e-20
            spectrum *= np.divide(magnitude, gain, out=gain)
            previous = consistent
        return istft(spectrum, _HOP, len(clip))
