"""Converting a recording of any length, segment by segment, in constant memory."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np

from sascf.audio.signal import Audio, resampled_length
from sascf.voices.base import HOP, RATE, median_pitch_hz
from sascf.voices.rvc.analyser import CONTEXT_SAMPLES, RvcAnalyser
from sascf.voices.rvc.converter import RvcConverter

SEGMENT_S, SEARCH_S = 20, 5
_GRID = 2 * HOP  # a cut on the content encoder's frames shifts nothing, so nothing drifts


def segments(chunks: Iterable[Audio], segment_s: float = SEGMENT_S) -> Iterator[tuple[Audio, int, int]]:
    """Pieces of 16 kHz audio that end at quiet moments, each with its samples of context before and after."""
    search = round(min(SEARCH_S, segment_s / 2) * RATE / _GRID) * _GRID  # on each side of the wanted length
    wanted = round(segment_s * RATE / _GRID) * _GRID
    held, before = np.zeros(0, np.float32), 0
    for chunk in chunks:
        held = np.concatenate([held, chunk])
        while len(held) >= before + wanted + search + CONTEXT_SAMPLES:
            earliest = before + wanted - search
            cut = earliest + _quietest_start(held[earliest : earliest + 2 * search])
            yield held[: cut + CONTEXT_SAMPLES], before, CONTEXT_SAMPLES
            before = min(cut, CONTEXT_SAMPLES)
            held = held[cut - before :]
    if len(held):
        yield held, before, 0


def _quietest_start(audio: Audio) -> int:
    levels = np.abs(audio.reshape(-1, _GRID)).sum(axis=1)
    return int(levels.argmin()) * _GRID


def convert_stream(
    chunks: Iterable[Audio], analyser: RvcAnalyser, converter: RvcConverter, seed: int, segment_s: float = SEGMENT_S
) -> Iterator[Audio]:
    """16 kHz chunks to audio at the voice's rate, of the same duration. The first voiced segment sets the shift."""
    random = np.random.default_rng(seed)
    source_hz = phase = None
    tail = np.zeros(0, np.float32)
    for audio, before, after in segments(chunks, segment_s):
        analysis = analyser.analyse(audio, before, after)
        source_hz = source_hz or median_pitch_hz([analysis])
        converted, phase = converter.segment(analysis, converter.pitch_ratio(source_hz), random, phase)
        fade_out = np.linspace(1, 0, len(tail), dtype=np.float32)
        converted[: len(tail)] += (tail - converted[: len(tail)]) * fade_out
        samples = resampled_length(int(analysis["samples"]), RATE, converter.sample_rate)
        tail = converted[samples:]
        yield converted[:samples]
