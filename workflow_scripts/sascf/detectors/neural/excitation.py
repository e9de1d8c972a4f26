"""Measures of a voice's excitation: what is left of it once the vocal tract's filter is taken out.

In a real voice one glottal pulse drives all frequency bands at the same instant, and its harmonics lie at exact
multiples of the pitch. Generators get the spectrum's envelope right, and this timing only roughly. Each measure is
taken in short frames, then averaged separately over the unvoiced, the weakly and the strongly voiced ones.
"""

from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft

from sascf.audio.signal import Audio
from sascf.audio.spectra import Spectrum, hann
from sascf.features.blocks import Values

_FRAME, _HOP = 512, 256
_BINS = 232  # of a frame's spectrum, at 31.25 Hz each: up to 7,250 Hz
_WIDE_BANDS = np.array([2, 16, 32, 64, 96, 128, 176, _BINS])  # edges, in bins. Wide enough to resolve a pulse
_NARROW_BANDS = np.array([2, 8, 16, 24, 32, 48, 64, 96, 128, 176, _BINS])
_TRACT_QUEFRENCIES = 24  # the cepstrum's first 1.5 ms describe the vocal tract
_QUEFRENCY_BANDS = np.array([0, 1, 3, 6, 10, 14, 18, 24, 32, 44, 64])
_SHORTEST_PERIOD, _LONGEST_PERIOD = 40, 270  # in samples: 400 to 59 Hz
_PITCH_BINS = 64  # the pitch is found below 2 kHz
_ENVELOPE_SAMPLES = 128  # of a band's envelope, per frame
_VOICING_CLASSES = (0.3, 0.6, 0.9)  # a frame is shared between the two whose voicing is nearest its own
_LOUDNESS_EXPONENT = 0.125  # a frame counts by this power of its energy
_NOISE_FLOOR = 1e-6  # 83 dB below the block's level
_TINY = 1e-9

WIDTH = 708


def excitation_features(sound: Audio) -> Values:
    """`[WIDTH]` values for one block at 16 kHz with an RMS of 1. Its polarity makes no difference."""
    frames = _Frames(sound)
    measures = np.column_stack(
        [*_prosody(frames), *_tract(frames), *_pulses(frames), *_harmonics(frames), *_cycles(frames)]
    )
    shares = np.array([np.interp(frames.voicing, _VOICING_CLASSES, own) for own in np.eye(len(_VOICING_CLASSES))])
    weights = shares * frames.energy**_LOUDNESS_EXPONENT + 1e-3  # a class without frames gets the mean of all
    return (weights @ measures / weights.sum(axis=1, keepdims=True)).ravel().astype(np.float32)


def best_voicing(features: Values) -> Values:
    """From `[blocks, WIDTH]`, the voicing of each block's most periodic frames: near 0.9 for speech, 0.3 for noise."""
    return features.reshape(len(features), len(_VOICING_CLASSES), -1)[:, -1, 0]


class _Frames:
    """A block's frames, each with its vocal tract and its pitch. Every array has a row per frame."""

    def __init__(self, sound: Audio) -> None:
        self._padded = np.pad(sound, _FRAME)
        self._centres = np.arange(_FRAME // 2, len(sound) - _FRAME // 2 + 1, _HOP) + _FRAME
        self.spectrum = fft.rfft(self.windowed(_FRAME))
        power = _power(self.spectrum)
        self.energy = power.sum(axis=1) / power.sum(axis=1).mean().clip(_TINY) + 1e-6

        logarithm = np.log(power + 1e-4 * power.mean(axis=1, keepdims=True) + _NOISE_FLOOR)
        logarithm[:, _BINS - 2 :] = logarithm[:, _BINS - 10 : _BINS - 2].mean(axis=1, keepdims=True)
        self.cepstrum = fft.irfft(logarithm) / 2
        # Folding the cepstrum onto its positive side gives the filter of minimum phase, as a vocal tract is.
        folded = 2 * self.cepstrum[:, :_TRACT_QUEFRENCIES]
        folded[:, 0] /= 2
        self.inverse_filter = np.exp(-fft.rfft(folded, _FRAME)[:, :_BINS])
        self.whitening = np.abs(self.inverse_filter)
        self.residual = self.spectrum[:, :_BINS] * self.inverse_filter

        self.short_power = self.whitened_power(_FRAME)
        self.period, self.correlation = _pitch(self.short_power)

    def windowed(self, size: int, shifts: NDArray[np.intp] | int = 0) -> Values:
        return sliding_window_view(self._padded, size)[self._centres - size // 2 + shifts] * hann(size)

    def whitened_power(self, size: int) -> Values:
        """`[frames, 2 * _BINS]`: twice as fine as a frame's spectrum, so that its autocorrelation does not wrap."""
        gains = np.repeat(np.square(self.whitening), 2, axis=1)
        gains[:, 1:-1:2] = (gains[:, :-2:2] + gains[:, 2::2]) / 2
        return _power(fft.rfft(self.windowed(size), 2 * _FRAME)[:, : 2 * _BINS]) * gains

    @cached_property
    def voicing(self) -> Values:
        """The autocorrelation at the period, less the window's own decay (Boersma's method): 1 if periodic."""
        of_window = fft.irfft(_power(fft.rfft(hann(_FRAME), 2 * _FRAME)))
        return np.minimum(self.correlation * of_window[0] / of_window[self.period.round().astype(int)], 1.2)


def _pitch(power: Values) -> tuple[Values, Values]:
    """The period in samples, refined by a parabola, and the normalised autocorrelation there."""
    correlations = fft.irfft(power[:, : 2 * _PITCH_BINS], 2 * _FRAME)
    correlations /= correlations[:, :1] + _TINY
    lags = correlations[:, _SHORTEST_PERIOD:_LONGEST_PERIOD].argmax(axis=1) + _SHORTEST_PERIOD
    before, peak, after = (correlations[np.arange(len(lags)), lags + step] for step in (-1, 0, 1))
    fraction = (after - before) / (2 * (2 * peak - before - after)).clip(_TINY)
    return (lags + fraction.clip(-0.5, 0.5)).astype(np.float32), peak


def _prosody(frames: _Frames) -> list[Values]:
    """Voicing first, for `best_voicing`. Then loudness and pitch, and the pitch's slope and bend."""
    pitch = np.log(frames.period)
    changes = np.gradient(pitch), np.diff(np.pad(pitch, 1, "edge"), 2)
    steadiness = [np.log(np.abs(change) + 0.003) for change in changes]
    return [frames.voicing, frames.correlation, np.log(frames.energy), pitch, *steadiness]


def _tract(frames: _Frames) -> list[Values]:
    """How much detail the spectrum has at each scale, and how fast that changes. Generators smooth both."""
    cepstrum = frames.cepstrum[:, : _QUEFRENCY_BANDS[-1]]
    detail = _band_sums(np.square(cepstrum), _QUEFRENCY_BANDS[1:])
    change = _band_sums(np.square(np.gradient(cepstrum, axis=0)), _QUEFRENCY_BANDS)
    power = _power(frames.residual)
    logarithm = np.log(power + 0.01)
    mean = _band_means(logarithm, _WIDE_BANDS)
    ripple = np.sqrt(np.maximum(_band_means(np.square(logarithm), _WIDE_BANDS) - np.square(mean), 0))
    peakiness = np.log(_band_means(power, _WIDE_BANDS) + 1e-3) - mean
    return [np.log(detail + 1e-6), np.log(change + 1e-6), ripple, peakiness]


def _pulses(frames: _Frames) -> list[Values]:
    """The shape of the pulses in each band, and whether the bands pulse together."""
    above_diagonal = np.triu_indices(len(_WIDE_BANDS) - 1, 1)
    measures: list[NDArray[np.floating]] = []
    # With and without the vocal tract's phase taken out. Only a real tract's ringing is undone by the first.
    for spectrum in (frames.residual, frames.spectrum[:, :_BINS] * frames.whitening):
        envelopes = _band_envelopes(spectrum)
        shapes, slopes = _standardised(envelopes), _standardised(envelopes[..., 2:] - envelopes[..., :-2])
        agreeing = (shapes, slopes) if spectrum is frames.residual else (shapes,)
        measures += [(each @ each.mT)[:, *above_diagonal] / each.shape[2] for each in agreeing]
        suddenness = (np.square(slopes) * slopes).mean(axis=2)  # of the rise, against the fall
        peaks = np.log(np.square(np.square(envelopes)).mean(axis=2) + _TINY)
        measures += [suddenness, peaks, np.log(envelopes + 0.05).mean(axis=2)]
    wave = _standardised(_middle(fft.irfft(frames.residual, _FRAME)))
    skewness, kurtosis = (np.square(wave) * wave).mean(axis=1), np.square(np.square(wave)).mean(axis=1)
    return [*measures, np.abs(skewness), np.log(kurtosis + _TINY), np.abs(wave).mean(axis=1)]


def _harmonics(frames: _Frames) -> list[Values]:
    """How well each band fits a comb at the pitch, in a short frame and in one twice as long.

    A fit's magnitude says that the band's harmonics are evenly spaced, and its real part that they are also in place.
    """
    edges = 2 * _NARROW_BANDS
    comb = _delay(frames.period, 2 * _FRAME, 2 * _BINS)
    measures: list[NDArray[np.floating]] = []
    for power in (frames.short_power, frames.whitened_power(2 * _FRAME)):
        total = _band_sums(power, edges) + _TINY
        fit = _band_sums(power * comb, edges) / total
        logarithm = np.log(power + 0.01)
        level = _band_means(logarithm, edges)
        depth = _band_means(logarithm * comb, edges) - level * _band_means(comb, edges)
        measures += [np.abs(fit), fit.real, np.abs(depth)]
    two_periods_on = _band_sums(power * np.square(comb), edges) / total  # only the long frame reaches so far
    return [*measures, np.abs(two_periods_on)]


def _cycles(frames: _Frames) -> list[Values]:
    """How like its neighbours a glottal cycle is in each band, and whether adjacent bands agree on its length."""
    size, edges = _FRAME // 2, _NARROW_BANDS // 2

    def spectrum_at(shifts: Values) -> Spectrum:
        whole = shifts.round()
        spectrum = fft.rfft(frames.windowed(size, whole.astype(np.intp)))[:, : edges[-1]]
        return spectrum * frames.whitening[:, ::2] * _delay(shifts - whole, size, edges[-1])

    def coherence(first: Spectrum, second: Spectrum) -> Spectrum:
        energies = _band_sums(_power(first), edges) * _band_sums(_power(second), edges)
        return _band_sums(second * first.conj(), edges) / np.sqrt(energies + _TINY)

    before, now, after = (spectrum_at(cycles * frames.period) for cycles in (-1, 0, 1))
    backward, forward = coherence(before, now), coherence(now, after)
    unlikeness = np.log(1.003 - (np.abs(backward) + np.abs(forward)) / 2)
    disagreement = np.log(np.abs(np.angle(backward[:, 1:] * backward[:, :-1].conj())) + 0.02)
    return [unlikeness, disagreement]


def _band_envelopes(spectrum: Spectrum) -> Values:
    """`[frames, bands, time]`: the magnitude of each band's analytic signal, at an RMS of 1."""
    bands = np.zeros((len(spectrum), len(_WIDE_BANDS) - 1, _ENVELOPE_SAMPLES), np.complex64)
    for band, (low, high) in enumerate(pairwise(_WIDE_BANDS)):
        bands[:, band, : high - low] = spectrum[:, low:high]
    return _at_unit_rms(np.abs(_middle(fft.ifft(bands))))


def _middle(signals: NDArray[Any]) -> NDArray[Any]:
    """The half of a frame that its window leaves nearly as it is."""
    quarter = signals.shape[-1] // 4
    return signals[..., quarter:-quarter]


def _at_unit_rms(values: Values) -> Values:
    return values / np.sqrt(np.vecdot(values, values) / values.shape[-1] + _TINY)[..., None]


def _standardised(values: Values) -> Values:
    return _at_unit_rms(values - values.mean(axis=-1, keepdims=True))


def _delay(samples: Values, size: int, bins: int) -> Spectrum:
    """The turn of phase that each bin of a transform of this size makes in so many samples."""
    angles = samples[:, None] * np.arange(bins, dtype=np.float32) * (2 * np.pi / size)
    return (np.cos(angles) + 1j * np.sin(angles)).astype(np.complex64, copy=False)


def _power(spectrum: Spectrum) -> Values:
    return np.square(spectrum.real) + np.square(spectrum.imag)


def _band_sums(values: NDArray[Any], edges: NDArray[np.intp]) -> NDArray[Any]:
    return np.add.reduceat(values, edges[:-1], axis=1)


def _band_means(values: NDArray[Any], edges: NDArray[np.intp]) -> NDArray[Any]:
    return _band_sums(values, edges) / np.diff(edges).astype(np.float32)
