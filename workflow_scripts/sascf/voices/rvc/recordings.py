"""Converting a recording of any length, segment by segment, in constant memory."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np

from sascf.audio.signal import Audio, resampled_length
from sascf.voices.base import HOP, RATE, median_pitch_hz
from sascf.voices.rvc.pipeline import CONTEXT_SAMPLES, RvcAnalyser, RvcConverter

SEGMENT_S, SEARCH_S = 20, 5
_GRID = 2 * HOP  # a cut on the content encoder's frames shifts nothing, so nothing drifts


def segments(chunks: Iterable[Audio], segment_s: float = SEGMENT_S) -> Iterator[tuple[Audio, int, int]]:
    """Pieces of 16 kHz audio that end at quiet moments, each with its samples of context before and after."""
    search = round(min(SEARCH_S, segment_s / 2) * RATE / _GRID)
    earliest = round(segment_s * RATE / _GRID) - search
    held, before = np.zeros(0, np.float32), 0
    for chunk in chunks:
        held = np.concatenate([held, chunk])
        while len(held) >= before + (earliest + 2 * search) * _GRID + CONTEXT_SAMPLES:
            candidates = held[before + earliest * _GRID :][: 2 * search * _GRID].reshape(-1, _GRID)
            cut = before + (earliest + int(np.abs(candidates).sum(axis=1).argmin())) * _GRID
            yield held[: cut + CONTEXT_SAMPLES], before, CONTEXT_SAMPLES
            before = min(cut, CONTEXT_SAMPLES)
            held = held[cut - before :]
    if len(held):
        yield held, before, 0


def convert_stream(
    chunks: Iterable[Audio], analyser: RvcAnalyser, converter: RvcConverter, seed: int, segment_s: float = SEGMENT_S
) -> Iterator[Audio]:
    """16 kHz chunks to audio at the voice's rate, of the same duration. The first voiced segment sets the shift."""
    random, source_hz, phase = np.random.default_rng(seed), None, None
    tail = np.zeros(0, np.float32)
    for audio, before, after in segments(chunks, segment_s):
        analysis = analyser.analyse(audio, before, after)
        source_hz = source_hz or median_pitch_hz([analysis])
        converted, phase = converter.segment(analysis, converter.pitch_ratio(source_hz), random, phase)
        converted[: len(tail)] += (tail - converted[: len(tail)]) * np.linspace(1, 0, len(tail), dtype=np.float32)
        samples = resampled_length(int(analysis["samples"]), RATE, converter.sample_rate)
        tail = converted[samples:]
        yield converted[:samples]
