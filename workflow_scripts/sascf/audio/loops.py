"""Making a short sound last longer."""

import numpy as np

from sascf.audio.signal import Audio

_FADE_S = 0.25


def looped(audio: Audio, samples: int, rate: int) -> Audio:
    """`audio` repeated to `samples`. Each end fades into the next start at equal power, as suits unrelated noise."""
    fade = min(round(_FADE_S * rate), len(audio) // 4)
    period = len(audio) - fade
    angles = np.linspace(0, np.pi / 2, fade, dtype=np.float32)
    later_lap = audio[:period].copy()
    later_lap[:fade] = audio[:fade] * np.sin(angles) + audio[period:] * np.cos(angles)
    return np.concatenate([audio[:period], np.resize(later_lap, max(samples - period, 0))])[:samples]
