"""The SAS-CF mixer."""

from __future__ import annotations

import numpy as np

from sascf.audio.signal import Audio, amplitude, fit_length, with_peak, with_rms
from sascf.dataset.settings import Mix


def mix(speech: Audio, scene: Audio, settings: Mix) -> Audio:
    """Both are at `settings.sample_rate`. Each is levelled over its own length, and they start together."""
    total = np.zeros(max(len(speech), len(scene)), np.float32)
    total[: len(speech)] = with_rms(speech, amplitude(settings.speech_dbfs))
    total[: len(scene)] += with_rms(scene, amplitude(settings.scene_dbfs))
    return fit_length(with_peak(total, settings.peak), settings.samples)
