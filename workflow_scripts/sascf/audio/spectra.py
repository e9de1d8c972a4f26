"""Windows, short-time spectra and mel filters. librosa has them too, but takes over a second to import."""

from functools import cache, lru_cache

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
    return fft.rfft(windowed(sliding_window_view(padded, size)[::hop], hann(size)))


def windowed(frames: Audio, window: Audio) -> Audio:
    """`frames * window`, which NumPy does at half this speed when the frames overlap."""
    return np.einsum("fs,s->fs", frames, window)


def istft(spectrum: Spectrum, hop: int, samples: int) -> Audio:
    """The inverse of `stft`, for a `hop` that divides the frame size."""
    frames = fft.irfft(spectrum)
    count, size = frames.shape
    kept = slice(size // 2, size // 2 + samples)
    return _overlap_add(frames, hann(size), hop)[kept] / _window_weight(count, size, hop)[kept]


def _overlap_add(frames: Audio, window: Audio, hop: int) -> Audio:
    parts = window.reshape(-1, hop)
    total = np.zeros((len(frames) + len(parts) - 1, hop), np.float32)
    for index, part in enumerate(parts):
        total[index : index + len(frames)] += windowed(frames[:, index * hop : (index + 1) * hop], part)
    return total.ravel()


@lru_cache(maxsize=4)  # Griffin-Lim asks for the same one many times
def _window_weight(count: int, size: int, hop: int) -> Audio:
    return _overlap_add(np.broadcast_to(hann(size), (count, size)), hann(size), hop)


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
