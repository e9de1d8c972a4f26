"""Voice conversion without weights: a source-filter vocoder that borrows the target's nearest spectral envelopes.

An envelope is a log power spectrum, smoothed by keeping its first cepstral terms, and scaled to a mean power of 1.
"""

from __future__ import annotations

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
    centred_frames,
    high_pass,
    median_pitch_hz,
    nearest,
    weighted_mean,
)
from sascf.voices.catalogue import ConversionSettings, VoiceFiles
from sascf.voices.yin import track_pitch

MOST_TARGET_S = 300

_WINDOW, _FFT_SIZE = 3 * HOP, 6 * HOP
_BINS = _FFT_SIZE // 2 + 1
_CEPSTRAL_TERMS, _KEY_TERMS, _MEL_BANDS = 48, 13, 40
_UNVOICED_SMOOTHING_HZ = 200
_CONTEXT_FRAMES, _CONTEXT_WEIGHT = 2, 0.6
_NEIGHBOURS = 4
_QUERIES_AT_ONCE = 128
_POWER_FLOOR = 1e-12


def load_analyser(weights: Path, device: str) -> KnnAnalyser:
    return KnnAnalyser()


def load_converter(
    voice: VoiceFiles | None, target_speech: Sequence[Analysis], settings: ConversionSettings, device: str
) -> KnnConverter:
    return KnnConverter(target_speech, settings)


class KnnAnalyser(Analyser):
    def analyse(self, audio: Audio) -> dict[str, NDArray[Any]]:
        filtered = high_pass(audio)
        pitch_hz = track_pitch(filtered)
        frames = centred_frames(filtered, _WINDOW) * (hann(_WINDOW) / np.linalg.norm(hann(_WINDOW)))
        power = np.abs(fft.rfft(frames, _FFT_SIZE)) ** 2
        smooth = _box_smooth(power, np.where(pitch_hz > 0, pitch_hz, _UNVOICED_SMOOTHING_HZ) * _FFT_SIZE / RATE)
        return {
            "samples": np.array(len(audio)),
            "pitch_hz": pitch_hz,
            "rms": np.linalg.norm(frames, axis=1),
            "cepstra": fft.irfft(np.log(np.maximum(smooth, _POWER_FLOOR)))[:, :_CEPSTRAL_TERMS].copy(),
        }

    analyse_target = analyse


class KnnConverter(Converter):
    """`index_rate` is the share of the retrieved envelope, as it is of RVC's retrieved features."""

    def __init__(self, target: Sequence[Analysis], settings: ConversionSettings) -> None:
        super().__init__(settings, median_pitch_hz(target))
        if self.target_median_hz is None:
            raise SascfError("knn found no voiced speech of a target speaker. Name others in rvc.targets.")
        room = MOST_TARGET_S * RATE // HOP
        keys, envelopes, voiced = [], [], []
        for analysis in target:
            cepstra = analysis["cepstra"][:room]
            envelopes.append(_envelopes(cepstra))
            keys.append(_keys(envelopes[-1], analysis["rms"][:room]))
            voiced.append(analysis["pitch_hz"][:room] > 0)
            if not (room := room - len(cepstra)):
                break
        self._keys, self._envelopes = np.concatenate(keys), np.concatenate(envelopes)
        self._timbre = _voiced_mean(self._envelopes, np.concatenate(voiced))

    def convert(self, analysis: Analysis, source_median_hz: float | None, seed: int) -> Audio:
        ratio, pitch_hz, rms = self.pitch_ratio(source_median_hz), analysis["pitch_hz"], analysis["rms"]
        source = _envelopes(analysis["cepstra"], stretch=min(max(ratio**0.25, 0.85), 1.18))
        retrieved = self._retrieve(_keys(source, rms))
        moved = source + (self._timbre - _voiced_mean(source, pitch_hz > 0))
        blended = _unit_power(moved + self.settings.index_rate * (retrieved - moved))
        excitation = _excitation(pitch_hz * np.float32(ratio), int(analysis["samples"]), np.random.default_rng(seed))
        # The smoothed envelopes reach down to 0 Hz, where the source and the genuine rows have nothing.
        return high_pass(_filter(excitation, _minimum_phase(blended) * rms[:, None]))

    def _retrieve(self, keys: Floats) -> Floats:
        found = (
            nearest(keys[start : start + _QUERIES_AT_ONCE], self._keys, _NEIGHBOURS)
            for start in range(0, len(keys), _QUERIES_AT_ONCE)
        )
        mixed = np.concatenate([weighted_mean(self._envelopes[rows], np.sqrt(squared)) for rows, squared in found])
        padded = np.pad(mixed, ((1, 1), (0, 0)), "edge")
        return (padded[:-2] + 2 * mixed + padded[2:]) / 4


def _box_smooth(power: Floats, width_bins: Floats) -> Floats:
    """Average each frame over its own width, which levels the harmonics. The spectrum mirrors at both ends."""
    margin, half = int(width_bins.max()) + 1, width_bins * np.float32(0.5)
    total = np.pad(power, ((0, 0), (margin, margin)), "reflect").cumsum(1, dtype=np.float64)
    shifted = np.lib.stride_tricks.sliding_window_view(total, _BINS, axis=1)

    def total_up_to(offset_bins: Floats) -> NDArray[np.float64]:
        fraction, whole = np.modf(margin - 0.5 + offset_bins)
        low, high = (shifted[np.arange(len(power)), whole.astype(int) + step] for step in (0, 1))
        return low + fraction[:, None] * (high - low)

    return ((total_up_to(half) - total_up_to(-half)) / width_bins[:, None]).astype(np.float32)


def _envelopes(cepstra: Floats, stretch: float = 1) -> Floats:
    """`[frames, bins]`, with every formant moved up by the factor `stretch`."""
    angles = np.minimum(np.linspace(0, np.pi, _BINS) / stretch, np.pi)
    return _unit_power(
        cepstra[:, 1:] @ (2 * np.cos(np.arange(1, _CEPSTRAL_TERMS)[:, None] * angles)).astype(np.float32)
    )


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
    mel = np.log(np.exp(envelopes) @ mel_filters(RATE, _FFT_SIZE, _MEL_BANDS).T) + 2 * np.log(rms + floor)[:, None]
    cepstra = mel @ _mel_cosines()
    spread = cepstra.std(0) + np.float32(1e-3)
    keys = (cepstra - cepstra.mean(0)) / spread * np.sqrt(np.minimum(spread, spread[1]))
    context = _CONTEXT_WEIGHT * np.pad(keys, ((_CONTEXT_FRAMES, _CONTEXT_FRAMES), (0, 0)), "edge")
    return np.hstack([context[: len(keys)], keys, context[-len(keys) :]])


def _excitation(pitch_hz: Floats, samples: int, random: np.random.Generator) -> Audio:
    """A flat spectrum of power 1: every harmonic below the Nyquist frequency where voiced, and noise elsewhere."""
    noise, voiced = random.standard_normal(samples, np.float32), pitch_hz > 0
    if not voiced.any():
        return noise
    frame_of_sample = np.arange(samples) / HOP
    hz = np.interp(frame_of_sample, np.flatnonzero(voiced), pitch_hz[voiced])
    half_phase = (np.pi * (np.cumsum(hz / RATE) + 0.5) % np.pi - np.pi / 2).astype(np.float32)
    count = np.maximum(RATE / 2 // hz, 1).astype(np.float32)
    terms = 2 * count + 1  # Dirichlet's kernel sums the cosines in closed form
    harmonics = (terms * np.sinc(terms * half_phase / np.pi) / np.sinc(half_phase / np.pi) - 1) / np.sqrt(2 * count)
    share = np.interp(frame_of_sample, np.arange(len(voiced)), voiced).astype(np.float32)
    return np.sqrt(share) * harmonics + np.sqrt(1 - share) * noise


def _minimum_phase(envelopes: Floats) -> NDArray[np.complex64]:
    causal = fft.irfft(envelopes)[:, : _FFT_SIZE // 2]
    causal[:, 0] /= 2
    logarithm = fft.rfft(causal, _FFT_SIZE)
    return np.exp(logarithm.real) * (np.cos(logarithm.imag) + 1j * np.sin(logarithm.imag))


def _filter(excitation: Audio, responses: NDArray[np.complex64]) -> Audio:
    """Pass overlapping 20 ms pieces each through its frame's response, and add them up."""
    pieces = centred_frames(np.pad(excitation, (0, HOP)), 2 * HOP) * hann(2 * HOP)
    responses = np.concatenate([responses, responses[-1:]])
    filtered = fft.irfft(fft.rfft(pieces, _FFT_SIZE) * responses).reshape(len(pieces), -1, HOP)
    total = np.zeros((len(pieces) + filtered.shape[1], HOP), np.float32)
    for step in range(filtered.shape[1]):
        total[step : step + len(pieces)] += filtered[:, step]
    return total.ravel()[HOP : HOP + len(excitation)]
