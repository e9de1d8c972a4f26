"""Voice conversion without weights: a source-filter vocoder that borrows the target's nearest spectral envelopes.

An envelope is a log power spectrum, smoothed by keeping its first cepstral terms, and scaled to a mean power of 1.
"""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from sascf.audio.signal import Audio
from sascf.audio.spectra import hann, mel_filters
from sascf.errors import SascfError
from sascf.voices.base import (
    HOP,
    RATE,
    Analyser,
    Analysis,
    Converter,
    Floats,
    Target,
    centred_frames,
    high_pass,
    median_pitch_hz,
    nearest,
    weighted_mean,
)
from sascf.voices.catalogue import ConversionSettings
from sascf.voices.yin import track_pitch

MOST_TARGET_S = 300

_WINDOW, _FFT_SIZE = 3 * HOP, 6 * HOP
_BINS = _FFT_SIZE // 2 + 1
_CEPSTRAL_TERMS, _KEY_TERMS, _MEL_BANDS = 48, 13, 40
_UNVOICED_SMOOTHING_HZ = 200
_CONTEXT_FRAMES, _CONTEXT_WEIGHT = 2, 0.6
_LEAST_STRETCH, _MOST_STRETCH = 0.85, 1.18
_NEIGHBOURS = 4
_QUERIES_AT_ONCE = 128
_POWER_FLOOR = 1e-12


def load_analyser(weights: Path, device: str) -> KnnAnalyser:
    return KnnAnalyser()


def load_converter(target: Target, settings: ConversionSettings, weights: Path, device: str) -> KnnConverter:
    return KnnConverter(target.speech, settings)


class KnnAnalyser(Analyser):
    def analyse(self, audio: Audio) -> dict[str, NDArray[Any]]:
        filtered = high_pass(audio)
        pitch_hz = track_pitch(filtered)
        window = hann(_WINDOW) / np.linalg.norm(hann(_WINDOW))
        frames = centred_frames(filtered, _WINDOW) * window
        power = np.abs(fft.rfft(frames, _FFT_SIZE)) ** 2
        harmonic_spacing_hz = np.where(pitch_hz > 0, pitch_hz, _UNVOICED_SMOOTHING_HZ)
        smooth = _box_smooth(power, harmonic_spacing_hz * _FFT_SIZE / RATE)
        cepstra = fft.irfft(np.log(np.maximum(smooth, _POWER_FLOOR)))
        return {
            "samples": np.array(len(audio)),
            "pitch_hz": pitch_hz,
            "rms": np.linalg.norm(frames, axis=1),
            "cepstra": cepstra[:, :_CEPSTRAL_TERMS].copy(),
        }


class KnnConverter(Converter):
    """`index_rate` is the share of the retrieved envelope, as it is of RVC's retrieved features."""

    def __init__(self, target: Sequence[Analysis], settings: ConversionSettings) -> None:
        super().__init__(settings, median_pitch_hz(target))
        if self.target_median_hz is None:
            raise SascfError("knn found no voiced speech of a target speaker. Name others in rvc.targets.")
        frames_left = MOST_TARGET_S * RATE // HOP
        keys, envelopes, voiced = [], [], []
        for analysis in target:
            clip_envelopes = _envelopes(analysis["cepstra"][:frames_left])
            envelopes.append(clip_envelopes)
            keys.append(_keys(clip_envelopes, analysis["rms"][:frames_left]))
            voiced.append(analysis["pitch_hz"][:frames_left] > 0)
            frames_left -= len(clip_envelopes)
            if not frames_left:
                break
        self._keys, self._envelopes = np.concatenate(keys), np.concatenate(envelopes)
        self._timbre = _voiced_mean(self._envelopes, np.concatenate(voiced))

    def convert(self, analysis: Analysis, source_median_hz: float | None, seed: int) -> Audio:
        pitch_hz, rms = analysis["pitch_hz"], analysis["rms"]
        ratio = self.pitch_ratio(source_median_hz)
        formant_stretch = min(max(ratio**0.25, _LEAST_STRETCH), _MOST_STRETCH)  # formants move far less than pitch
        source = _envelopes(analysis["cepstra"], formant_stretch)
        retrieved = self._retrieve(_keys(source, rms))
        recoloured = source + (self._timbre - _voiced_mean(source, pitch_hz > 0))
        blended = _unit_power(recoloured + self.settings.index_rate * (retrieved - recoloured))
        excitation = _excitation(pitch_hz * np.float32(ratio), int(analysis["samples"]), np.random.default_rng(seed))
        responses = _minimum_phase(blended) * rms[:, None]
        # The smoothed envelopes reach down to 0 Hz, where the source and the genuine rows have nothing.
        return high_pass(_filter(excitation, responses))

    def _retrieve(self, keys: Floats) -> Floats:
        """For each key, the mean of the target's nearest envelopes, smoothed over three frames."""
        means = []
        for start in range(0, len(keys), _QUERIES_AT_ONCE):
            rows, squared_distances = nearest(keys[start : start + _QUERIES_AT_ONCE], self._keys, _NEIGHBOURS)
            means.append(weighted_mean(self._envelopes[rows], np.sqrt(squared_distances)))
        current = np.concatenate(means)
        padded = np.pad(current, ((1, 1), (0, 0)), "edge")
        previous, following = padded[:-2], padded[2:]
        return ((previous + 2 * current + following) / 4).astype(np.float32, copy=False)


def _box_smooth(power: Floats, width_bins: Floats) -> Floats:
    """Average each frame over its own width, which levels the harmonics. The spectrum mirrors at both ends.

    The sum over a box is the difference of a running total at its two edges, which may lie between bins.
    """
    margin = int(width_bins.max()) + 1
    mirrored = np.pad(power, ((0, 0), (margin, margin)), "reflect")
    running_total = mirrored.cumsum(1, dtype=np.float64)
    shifted = np.lib.stride_tricks.sliding_window_view(running_total, _BINS, axis=1)  # [frames, shifts, bins]
    every_frame = np.arange(len(power))

    def total_up_to(offset_bins: Floats) -> NDArray[np.float64]:
        fraction, whole = np.modf(margin - 0.5 + offset_bins)
        shift = whole.astype(int)
        low, high = shifted[every_frame, shift], shifted[every_frame, shift + 1]
        return low + fraction[:, None] * (high - low)

    half_width = width_bins * np.float32(0.5)
    box_sums = total_up_to(half_width) - total_up_to(-half_width)
    return (box_sums / width_bins[:, None]).astype(np.float32)


def _envelopes(cepstra: Floats, stretch: float = 1) -> Floats:
    """`[frames, bins]`, with every formant moved up by the factor `stretch`."""
    angles = np.minimum(np.linspace(0, np.pi, _BINS) / stretch, np.pi)
    terms = np.arange(1, _CEPSTRAL_TERMS)  # term 0 is only the level
    cosines = (2 * np.cos(terms[:, None] * angles)).astype(np.float32)
    return _unit_power(cepstra[:, 1:] @ cosines)


def _unit_power(envelopes: Floats) -> Floats:
    return envelopes - np.log(np.exp(envelopes).mean(1, keepdims=True))


def _voiced_mean(envelopes: Floats, voiced: NDArray[np.bool_]) -> Floats:
    return (envelopes[voiced] if voiced.any() else envelopes).mean(0)


@cache
def _mel_cosines() -> Floats:
    return fft.dct(np.eye(_MEL_BANDS, dtype=np.float32), norm="ortho")[:, :_KEY_TERMS]


def _keys(envelopes: Floats, rms: Floats) -> Floats:
    """What each frame and its surroundings say, with as little as possible of who says it."""
    floor = np.float32(1e-3) * rms.max() + np.float32(_POWER_FLOOR)  # digital silence would swamp the statistics
    mel_power = np.exp(envelopes) @ mel_filters(RATE, _FFT_SIZE, _MEL_BANDS).T
    log_mel = np.log(mel_power) + 2 * np.log(rms + floor)[:, None]
    cepstra = log_mel @ _mel_cosines()
    # The clip's mean and spread belong to the speaker. Wider terms keep more weight, but the level no more than tilt.
    spread = cepstra.std(0) + np.float32(1e-3)
    standardised = (cepstra - cepstra.mean(0)) / spread
    keys = standardised * np.sqrt(np.minimum(spread, spread[1]))
    context = _CONTEXT_WEIGHT * np.pad(keys, ((_CONTEXT_FRAMES, _CONTEXT_FRAMES), (0, 0)), "edge")
    earlier, later = context[: len(keys)], context[-len(keys) :]
    return np.hstack([earlier, keys, later])


def _excitation(pitch_hz: Floats, samples: int, random: np.random.Generator) -> Audio:
    """A flat spectrum of power 1: every harmonic below the Nyquist frequency where voiced, and noise elsewhere."""
    noise = random.standard_normal(samples, np.float32)
    voiced = pitch_hz > 0
    if not voiced.any():
        return noise
    frame_of_sample = np.arange(samples) / HOP
    pulses = _pulse_train(np.interp(frame_of_sample, np.flatnonzero(voiced), pitch_hz[voiced]))
    voiced_share = np.interp(frame_of_sample, np.arange(len(voiced)), voiced).astype(np.float32)
    mixed = np.sqrt(voiced_share) * pulses + np.sqrt(1 - voiced_share) * noise
    return mixed.astype(np.float32, copy=False)


def _pulse_train(pitch_hz: NDArray[np.float64]) -> Audio:
    """Equal harmonics of each sample's pitch, with a power of 1. Dirichlet's kernel sums them in closed form."""
    cycles = np.cumsum(pitch_hz / RATE)
    half_phase = (np.pi * (cycles + 0.5) % np.pi - np.pi / 2).astype(np.float32)  # 0 at each pulse
    harmonics = np.maximum(RATE / 2 // pitch_hz, 1).astype(np.float32)
    terms = 2 * harmonics + 1  # positive and negative frequencies, and 0 Hz
    kernel = terms * np.sinc(terms * half_phase / np.pi) / np.sinc(half_phase / np.pi)
    return (kernel - 1) / np.sqrt(2 * harmonics)


def _minimum_phase(envelopes: Floats) -> NDArray[np.complex64]:
    """Causal filters with these log power spectra, by folding the cepstrum."""
    causal = fft.irfft(envelopes)[:, : _FFT_SIZE // 2]
    causal[:, 0] /= 2
    logarithm = fft.rfft(causal, _FFT_SIZE)
    magnitude, phase = np.exp(logarithm.real), logarithm.imag
    return magnitude * (np.cos(phase) + 1j * np.sin(phase))


def _filter(excitation: Audio, responses: NDArray[np.complex64]) -> Audio:
    """Pass overlapping 20 ms pieces each through its frame's response, and add them up."""
    pieces = centred_frames(np.pad(excitation, (0, HOP)), 2 * HOP) * hann(2 * HOP)
    responses = np.concatenate([responses, responses[-1:]])  # for the one piece that the padding added
    spectra = fft.rfft(pieces, _FFT_SIZE) * responses
    filtered = fft.irfft(spectra).reshape(len(pieces), -1, HOP)  # [pieces, hops, samples]
    total = np.zeros((len(pieces) + filtered.shape[1], HOP), np.float32)
    for step in range(filtered.shape[1]):
        total[step : step + len(pieces)] += filtered[:, step]
    return total.ravel()[HOP : HOP + len(excitation)]
