"""Windows, short-time spectra and mel filters. librosa has them too, but takes over a second to import."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft

from sascf.audio.signal import Audio

Spectrum = NDArray[np.complex64]

_KNEE_HZ, _KNEE_MEL, _LOG_STEP = 1000.0, 15.0, np.log(6.4) / 27  # Slaney's scale is linear below the knee


@cache
def hann(size: int) -> Audio:
    return np.hanning(size + 1)[:-1].astype(np.float32)


def stft(audio: Audio, size: int, hop: int, *, reflect: bool = False) -> Spectrum:
    """`[frames, size / 2 + 1]`, with Hann frames centred on multiples of `hop`."""
    padded = np.pad(audio, size // 2, "reflect" if reflect else "constant")
    return fft.rfft(sliding_window_view(padded, size)[::hop] * hann(size))


def istft(spectrum: Spectrum, hop: int, samples: int) -> Audio:
    """The inverse of `stft`, for a `hop` that divides the frame size."""
    frames = fft.irfft(spectrum)
    count, size = frames.shape
    window = hann(size).reshape(-1, hop)
    total, weight = np.zeros((2, count + len(window) - 1, hop), np.float32)
    for index, part in enumerate(window):
        total[index : index + count] += frames[:, index * hop : (index + 1) * hop] * part
        weight[index : index + count] += part**2
    kept = slice(size // 2, size // 2 + samples)
    return total.ravel()[kept] / weight.ravel()[kept]


@cache
def mel_filters(
    rate: int, size: int, bands: int, lowest_hz: float = 0, highest_hz: float | None = None, *, htk: bool = False
) -> NDArray[np.float32]:
    """`[bands, size / 2 + 1]` triangles of equal area, on Slaney's scale or HTK's."""
    ends_hz = np.array([lowest_hz, highest_hz or rate / 2])
    mixes = np.linspace((1, 0), (0, 1), bands + 2).T  # of the two ends, in even steps from one to the other
    edges_hz = _htk_to_hz(_hz_to_htk(ends_hz) @ mixes) if htk else _slaney_to_hz(_hz_to_slaney(ends_hz) @ mixes)
    bins_hz = np.fft.rfftfreq(size, 1 / rate)
    triangles = []
    for low, centre, high in sliding_window_view(edges_hz, 3):
        triangles.append(np.interp(bins_hz, [low, centre, high], [0, 2 / (high - low), 0]))
    return np.array(triangles, dtype=np.float32)


def _hz_to_htk(hz: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.log1p(hz / 700)  # without the usual factor, which cancels


def _htk_to_hz(mels: NDArray[np.float64]) -> NDArray[np.float64]:
    return 700 * np.expm1(mels)


def _hz_to_slaney(hz: NDArray[np.float64]) -> NDArray[np.float64]:
    linear = hz * _KNEE_MEL / _KNEE_HZ
    logarithmic = _KNEE_MEL + np.log(np.maximum(hz, _KNEE_HZ) / _KNEE_HZ) / _LOG_STEP
    return np.where(hz < _KNEE_HZ, linear, logarithmic)


def _slaney_to_hz(mels: NDArray[np.float64]) -> NDArray[np.float64]:
    linear = mels * _KNEE_HZ / _KNEE_MEL
    exponential = _KNEE_HZ * np.exp(_LOG_STEP * (mels - _KNEE_MEL))
    return np.where(mels < _KNEE_MEL, linear, exponential)
