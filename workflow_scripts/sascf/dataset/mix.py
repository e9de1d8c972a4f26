"""The SAS-CF mixer, and the audio of each condition."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from sascf.audio.signal import Audio, amplitude, fit_length, with_peak, with_rms
from sascf.pipeline.config import Mix


def mix(speech: Audio, scene: Audio, settings: Mix) -> Audio:
    """Both are at `settings.sample_rate`. Each is levelled over its own length, and they start together."""
    total = np.zeros(max(len(speech), len(scene)), np.float32)
    total[: len(speech)] = with_rms(speech, amplitude(settings.speech_dbfs))
    total[: len(scene)] += with_rms(scene, amplitude(settings.scene_dbfs))
    return fit_length(with_peak(total, settings.peak), settings.samples)


def render(parts: Mapping[str, Audio], settings: Mix) -> Audio:
    """A clip from its condition's parts, some of which have been through a codec."""
    if "mixture" in parts:
        return with_peak(parts["mixture"], settings.peak)
    if "speech" in parts:
        return mix(parts["speech"], parts["scenes"], settings)
    return fit_length(parts["scenes"], settings.samples)
