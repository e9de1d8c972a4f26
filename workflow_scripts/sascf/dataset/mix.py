"""The SAS-CF mixer."""

import numpy as np

from sascf.audio.signal import Audio, amplitude, fit_length, with_peak, with_rms
from sascf.dataset.settings import Mix


def mix(speech: Audio, scene: Audio, settings: Mix, snr_db: float | None = None) -> Audio:
    """Both are at `settings.sample_rate`. Each is levelled over its own length, and they start together.

    `snr_db` is the speech's RMS level above the scene's. Without it, the scene is at `settings.scene_dbfs`.
    """
    scene_dbfs = settings.scene_dbfs if snr_db is None else settings.speech_dbfs - snr_db
    total = np.zeros(max(len(speech), len(scene)), np.float32)
    total[: len(speech)] = with_rms(speech, amplitude(settings.speech_dbfs))
    total[: len(scene)] += with_rms(scene, amplitude(scene_dbfs))
    return fit_length(with_peak(total, settings.peak), settings.samples)
