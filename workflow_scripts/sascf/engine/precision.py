"""Finding the fastest precision at which a model stays 50 dB from float32."""

import math
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from sascf.audio.signal import Audio, amplitude, with_rms
from sascf.engine.backends.base import Backend
from sascf.engine.backends.choice import describe_failure, fall_back
from sascf.engine.backends.reference import ReferenceBackend

PROMISED_DB = 50.0
REQUIRED_DB = PROMISED_DB + 3  # a probe is only a sample
LOUD_DBFS, QUIET_DBFS = -20, -60
QUIET_SHARE = 0.7  # of the loud probe's length, so that the batch is ragged

Probe = Callable[[Backend], Sequence[Tensor]]  # runs a model's networks on fixed inputs


def snr_db(reference: Tensor, other: Tensor) -> float:
    """How far the difference lies below the reference. NaN in `other` counts as no agreement."""
    signal = reference.double().square().sum()
    noise = (reference.double() - other.double()).square().sum()
    if noise == 0:
        return math.inf
    ratio = float(signal / noise)
    return 10 * math.log10(ratio) if ratio > 0 else -math.inf


def least_snr_db(references: Sequence[Tensor], others: Sequence[Tensor]) -> float:
    return min(snr_db(reference, other) for reference, other in zip(references, others, strict=True))


@torch.inference_mode()
def calibrated(backend: Backend, probe: Probe) -> Backend:
    """The backend, set to its fastest precision that agrees with PyTorch's own operators in float32.

    If it cannot run the model, or does not agree even in float32, the reference backend takes its place.
    """
    expected = probe(ReferenceBackend(backend.device))
    if not all(output.isfinite().all() for output in expected):
        return backend  # the weights are damaged, which is reported when the model is used
    if isinstance(backend, ReferenceBackend):
        _set_fastest_precision(backend, probe, expected)
        return backend
    try:
        if _set_fastest_precision(backend, probe, expected):
            return backend
        obstacle = "their results differ from PyTorch's"
    except Exception as error:  # a kernel that this Triton cannot compile for this card
        obstacle = describe_failure(error)
    return calibrated(fall_back(backend.device, obstacle), probe)


def _set_fastest_precision(backend: Backend, probe: Probe, expected: Sequence[Tensor]) -> bool:
    """Whether any precision agrees. If none does, the backend is left in float32."""
    for precision in backend.precisions:
        backend.set_precision(precision)
        agreement_db = least_snr_db(expected, probe(backend))
        overflowed = backend.widest_used != precision
        if agreement_db >= REQUIRED_DB and not overflowed:
            return True
    return False


def speech_like(seconds: float, rate: int, *, level_dbfs: float = -20, seed: int = 0) -> Audio:
    """Syllables of a gliding harmonic voice with two formants, and hiss in the pauses between them."""
    random = np.random.default_rng(seed)
    time = np.arange(round(seconds * rate)) / rate
    pitch_hz = random.uniform(100, 200) * (1 + 0.1 * np.sin(2 * np.pi * 1.5 * time))
    phase = 2 * np.pi * np.cumsum(pitch_hz) / rate
    formants_hz = (random.uniform(400, 800), random.uniform(1200, 2400))
    voiced = np.zeros(len(time))
    for harmonic in range(1, 21):
        resonance = sum(1 / (1 + ((harmonic * pitch_hz - formant) / 150) ** 2) for formant in formants_hz)
        voiced += (0.3 / harmonic + resonance) * np.sin(harmonic * phase)
    syllables = np.cos(np.pi * 4 * time) ** 2
    hiss = 0.03 * random.standard_normal(len(time))
    sound = syllables * voiced + (1.1 - syllables) * hiss
    return with_rms(sound.astype(np.float32), amplitude(level_dbfs))
