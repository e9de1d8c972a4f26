"""Trivial cues of a clip, which should say nothing about its label."""

import math

import numpy as np

from sascf.audio.signal import Audio, amplitude, peak

CUES = ("length", "peak", "rms", "dc_offset", "leading_silence", "trailing_silence", "below_60_hz", "above_7600_hz")
_SILENCE = amplitude(-60)


def measure_cues(audio: Audio, rate: int) -> tuple[float, ...]:
    """In the order of `CUES`. Times are seconds, and band energies are shares of the whole."""
    heard = np.abs(audio) > _SILENCE
    leading = heard.argmax() if heard.any() else len(audio)
    trailing = heard[::-1].argmax() if heard.any() else len(audio)
    size = _fast_length(len(audio))
    spectrum = np.fft.rfft(audio, size, norm="ortho")
    energy = float(audio @ audio)

    def share(band: slice) -> float:
        return 2 * float(np.vdot(spectrum[band], spectrum[band]).real) / (energy or 1)

    return (
        len(audio) / rate,
        peak(audio),
        math.sqrt(energy / len(audio)),
        abs(float(audio.mean())),
        leading / rate,
        trailing / rate,
        share(slice(1, math.ceil(60 * size / rate))),
        share(slice(7600 * size // rate + 1, None)),
    )


def _fast_length(samples: int) -> int:
    from scipy.fft import next_fast_len

    return next_fast_len(samples, real=True)
