"""Measuring how late a codec's output is, and whether it is always that late.

Vocoders keep no waveform, so the measure is the lag at which two log-mel spectrograms correlate best. Where the
waveform survives too, it gives the lag to the sample. Each stretch of speech is measured alone, and they must agree.
"""

from collections.abc import Callable, Iterator, Sequence
from statistics import median, median_low
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from sascf.audio.signal import Audio, fit_length, resample
from sascf.audio.spectra import mel_filters, stft
from sascf.codecs.outside.processes import Fault

ALLOWED_MS = 2  # between a fake and its source
LONGEST_S = 1  # the largest delay that is looked for, either way
LONG_CLIP_S = 12  # the most that is heard of any recording

_CLIPS, _CLIP_S, _STRETCH_S = 5, 6, 2.5
_LEAST_SPEECH_S = 2
_TRIM_S = 0.0113  # each clip is cut this much more than the last, since a delay may depend on the length
_RATE, _SIZE, _HOP, _BANDS, _FLOOR = 8000, 256, 8, 16, 1e-4  # a frame each millisecond, over 40 dB
_SEARCH_MS = 60  # around a whole clip's lag, for each of its stretches
_LEAST_MOVEMENT_DB = 4  # a pause, or a steady sound, says nothing of a delay
_LEAST_MATCH, _WAVEFORM_MATCH = 0.7, 0.75  # correlations
# How far a spectrogram's lag can stray is about this × (1 − correlation) / √seconds. It covers Codec2 at 450 bit/s.
_STRAY_MS = 150

Spectrogram = NDArray[np.float32]  # [milliseconds, bands], in dB


class _Lag(NamedTuple):
    ms: float
    doubt_ms: float  # 0 if the waveform gave it


def measure_ms(run: Callable[[Audio, int], Audio], speech: Sequence[Audio], rate: int) -> float | None:
    """The delay, which is negative for early output. None if the output is too unlike the input to tell.

    `run` takes a clip and the number of its samples that are padding. Raises `Fault` if the delay wanders.
    """
    is_enough = sum(map(len, speech)) >= _LEAST_SPEECH_S * rate
    found = _lags(run, speech, rate) if is_enough else []
    found = found or _lags(run, _synthetic_speech(rate), rate)
    if not found:
        return None
    exact = [lag.ms for lag in found if not lag.doubt_ms]
    delay_ms = median_low(exact) if 2 * len(exact) >= len(found) else median(lag.ms for lag in found)
    if any(abs(lag.ms - delay_ms) > ALLOWED_MS + lag.doubt_ms for lag in found):
        raise Fault(
            f"has a delay that wanders, from {min(found).ms:.1f} to {max(found).ms:.1f} ms, so its fakes cannot line "
            f"up with their sources within {ALLOWED_MS} ms. Make it keep time, or set delay_ms to accept that."
        )
    return round(delay_ms, 4)


def _lags(run: Callable[[Audio, int], Audio], speech: Sequence[Audio], rate: int) -> list[_Lag]:
    """One for each stretch of speech that the output matches, or none unless it matches most."""
    clips = [speech[turn % len(speech)][: _CLIP_S * rate] for turn in range(_CLIPS)]
    clips = [clip[: max(len(clip) - round(turn * _TRIM_S * rate), 1)] for turn, clip in enumerate(clips)]
    clips.append(np.concatenate(speech)[: LONG_CLIP_S * rate])  # drift shows in a long one
    padding = LONGEST_S * rate  # on both sides, so that neither early nor late output loses any speech
    outputs = [run(np.pad(clip, padding), 2 * padding) for clip in clips]
    lags = [lag for pair in zip(clips, outputs, strict=True) for lag in _lags_along(*pair, rate)]
    found = [lag for lag in lags if lag]
    return found if 2 * len(found) > len(lags) else []


def _lags_along(clip: Audio, output: Audio, rate: int) -> Iterator[_Lag | None]:
    margin_s = LONGEST_S + 1  # around the clip's place in the output, so that every lag can be tried
    output = fit_length(np.pad(output, ((margin_s - LONGEST_S) * rate, 0)), len(clip) + 2 * margin_s * rate)
    source_db, output_db = _spectrogram(clip, rate), _spectrogram(output, rate)
    origin_ms, reach_ms = 1000 * margin_s, 1000 * LONGEST_S
    overall_ms, _ = _best_lag(source_db, output_db, origin_ms, reach_ms)

    count = max(round(len(clip) / rate / _STRETCH_S), 1)
    length_ms = len(source_db) // count
    for start_ms in range(0, count * length_ms, length_ms):
        stretch_db = source_db[start_ms : start_ms + length_ms]
        if stretch_db.std(axis=0).max() < _LEAST_MOVEMENT_DB:
            continue
        further_ms, match = _best_lag(stretch_db, output_db, origin_ms + start_ms + round(overall_ms), _SEARCH_MS)
        if match < _LEAST_MATCH:
            yield None
            continue
        lag = _Lag(round(overall_ms) + further_ms, doubt_ms=1 + _STRAY_MS * (1 - match) / (length_ms / 1000) ** 0.5)
        start = start_ms * rate // 1000
        stretch = clip[start : start + length_ms * rate // 1000]
        yield _by_waveform(stretch, output, margin_s * rate + start, lag, rate) or lag


def _by_waveform(stretch: Audio, output: Audio, origin: int, rough: _Lag, rate: int) -> _Lag | None:
    """It looks only near the rough lag, since a voice also matches itself a pitch period later."""
    centre, reach = round(rough.ms * rate / 1000), round(min(rough.doubt_ms, _SEARCH_MS) * rate / 1000)
    matches = np.abs(_correlations(stretch[:, None], output[:, None], origin + centre, reach))  # it may be inverted
    best = int(matches.argmax())
    if matches[best] < _WAVEFORM_MATCH or best in (0, 2 * reach):
        return None
    return _Lag(1000 * (centre - reach + best) / rate, doubt_ms=0)


def _best_lag(part: Spectrogram, whole: Spectrogram, origin: int, reach: int) -> tuple[float, float]:
    """The lag from `origin`, between frames by a parabola through the peak, and the correlation there."""
    matches = _correlations(part, whole, origin, reach)
    best = 1 + int(matches[1:-1].argmax())
    before, at, after = matches[best - 1 : best + 2]
    between = (after - before) / (2 * max(2 * at - before - after, 1e-12))
    return best - reach + float(np.clip(between, -0.5, 0.5)), min(float(at), 1.0)


def _correlations(part: Spectrogram, whole: Spectrogram, origin: int, reach: int) -> NDArray[np.float64]:
    """Pearson's, of `part` with the piece of `whole` at each place from `origin - reach` to `origin + reach`."""
    region = whole[origin - reach : origin + reach + len(part)].astype(np.float64)
    centred = part - part.mean(axis=0, dtype=np.float64)
    size = fft.next_fast_len(len(region), real=True)
    cross_spectrum = fft.rfft(region, size, axis=0) * fft.rfft(centred, size, axis=0).conj()
    products = fft.irfft(cross_spectrum.sum(axis=1), size)[: 2 * reach + 1]
    sums, squares = _moving_sums(region, len(part)), _moving_sums(region**2, len(part))
    energies = (squares - sums**2 / len(part)).sum(axis=1)
    return products / np.sqrt(np.maximum(energies * np.square(centred).sum(), 1e-12))


def _moving_sums(values: NDArray[np.float64], count: int) -> NDArray[np.float64]:
    totals = np.pad(values.cumsum(axis=0), ((1, 0), (0, 0)))
    return totals[count:] - totals[:-count]


def _spectrogram(audio: Audio, rate: int) -> Spectrogram:
    spectrum = stft(resample(audio, rate, _RATE), _SIZE, _HOP)
    power = np.abs(spectrum) ** 2 @ mel_filters(_RATE, _SIZE, _BANDS, 100, 3700).T
    return 10 * np.log10(power / max(power.max(), 1e-30) + _FLOOR)


def _synthetic_speech(rate: int) -> list[Audio]:
    """For want of real speech: syllables of uneven lengths and levels, so that only one lag fits."""
    from sascf.engine.precision import speech_like

    random = np.random.default_rng(0)
    syllables = [
        speech_like(random.uniform(0.1, 0.35), rate, level_dbfs=random.uniform(-35, -18), seed=seed)
        for seed in range(48)
    ]
    return [np.concatenate(syllables[first : first + 12]) for first in range(0, len(syllables), 12)]
