"""A recording's level over time, and what that says about where its speech begins."""

import numpy as np
from numpy.typing import NDArray

from sascf.audio.signal import Audio

Levels = NDArray[np.float64]  # dBFS, one per frame

LEVEL_FRAME_S = 0.25  # about a syllable
_SPEECH_RANGE_DB = 20  # below the loudest moment
_ABOVE_PAUSES_DB = 10
_PAUSE_PERCENTILE = 10
_ENOUGH_SPEECH_S = 2


def frame_levels(audio: Audio, rate: int) -> Levels:
    """Each frame's level about its own mean, since an offset is no sound."""
    samples = audio.astype(np.float64)
    starts = np.arange(0, len(samples), LEVEL_FRAME_S * rate).astype(int)
    sizes = np.diff(starts, append=len(samples))
    means = np.add.reduceat(samples, starts) / sizes
    variances = np.add.reduceat(samples**2, starts) / sizes - means**2
    return 10 * np.log10(np.maximum(variances, 1e-20))


def speech_start_s(levels: Levels, window_s: float) -> float:
    """0 if the first window holds enough speech, and otherwise just before the speech begins."""
    speaking = speaking_frames(levels)
    window = np.ones(int(window_s / LEVEL_FRAME_S))
    speech_ahead_s = LEVEL_FRAME_S * np.convolve(speaking, window)[len(window) - 1 :]  # in the window from each frame
    half_the_most_s = speech_ahead_s.max() / 2
    if speech_ahead_s[0] >= min(_ENOUGH_SPEECH_S, half_the_most_s):
        return 0.0
    is_good_start = speaking & (speech_ahead_s >= half_the_most_s)
    goes_on = is_good_start & np.append(speaking[1:], False)  # a click does not
    onset = int(np.argmax(goes_on if goes_on.any() else is_good_start))
    return max(onset - 1, 0) * LEVEL_FRAME_S


def speaking_frames(levels: Levels) -> NDArray[np.bool_]:
    """Frames that come near the loudest moment and, if the recording has pauses, stand out from those."""
    loudest = levels.max()
    above_pauses = np.percentile(levels, _PAUSE_PERCENTILE) + _ABOVE_PAUSES_DB
    has_pauses = above_pauses < loudest
    return (levels >= loudest - _SPEECH_RANGE_DB) & (levels >= above_pauses if has_pauses else True)
