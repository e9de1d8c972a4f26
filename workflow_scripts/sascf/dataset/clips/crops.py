"""Where a crop may start, so that it holds speech. No rule here reads a label."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sascf.audio.levels import LEVEL_FRAME_S, frame_levels, speaking_frames
from sascf.audio.signal import Audio
from sascf.dataset.conditions import CONDITIONS, WITHOUT_SPEECH

Seconds = NDArray[np.float64]

_MIXTURES = [name for name, condition in CONDITIONS.items() if condition.is_mixed]
_SHORTEST_UTTERANCE_S = 2  # about VCTK's
_EDGE_S = 1  # recordings begin and end with up to this much silence
_ENOUGH_SPEECH = 0.75  # of the most that any crop of the clip holds


def speech_ends_s(rows: pd.DataFrame) -> Seconds:
    """Where the speech ends that starts each clip: 0 for a scene alone, and NaN where only listening can tell."""
    ends = np.full(len(rows), np.nan)
    if "speech_end" in rows:
        ends[:] = rows["speech_end"].to_numpy(float, na_value=np.nan)
    if "condition" in rows:
        # The published SAS-CF and old exports state no ends. Their scenes are loud enough to pass for speech.
        ends[np.isnan(ends) & rows["condition"].isin(WITHOUT_SPEECH).to_numpy()] = 0
        if rows["condition"].isin(_MIXTURES).any():
            ends[np.isnan(ends)] = _SHORTEST_UTTERANCE_S
    return ends


def start_within(length_s: float, crop_s: float, fraction: float) -> float:
    """A start within an utterance, or 0 if the crop is the longer. A short crop keeps off the silent edges."""
    spare_s = max(length_s - crop_s, 0)
    margin_s = min(max(_EDGE_S - crop_s / 2, 0), spare_s / 2)
    return margin_s + fraction * (spare_s - 2 * margin_s)


def starts_with_speech(audio: Audio, rate: int, crop_s: float) -> Seconds:
    """The starts, a level frame apart, of the crops that hold nearly as much loud sound as any does."""
    spare_s = max(len(audio) / rate - crop_s, 0)
    starts_s = np.minimum(np.arange(0, spare_s + LEVEL_FRAME_S, LEVEL_FRAME_S), spare_s)
    speech_so_far = np.cumsum([0, *speaking_frames(frame_levels(audio, rate))])
    edges_s = np.arange(len(speech_so_far)) * LEVEL_FRAME_S
    held = np.interp(starts_s + crop_s, edges_s, speech_so_far) - np.interp(starts_s, edges_s, speech_so_far)
    return starts_s[held >= _ENOUGH_SPEECH * held.max()]
