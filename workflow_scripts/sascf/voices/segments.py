"""Cutting a recording of any length into segments, so that converting it takes constant memory."""

from collections.abc import Iterable, Iterator

import numpy as np

from sascf.audio.signal import Audio
from sascf.voices.catalogue import HOP, RATE

SEGMENT_S, SEARCH_S = 20, 5
CONTEXT_SAMPLES = RATE  # on each side of what is converted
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


def fade_in_from(tail: Audio, segment: Audio) -> None:
    """Blend the start of `segment`, in place, with what the segment before it made beyond its own end."""
    fade_out = np.linspace(1, 0, len(tail), dtype=np.float32)
    segment[: len(tail)] += (tail - segment[: len(tail)]) * fade_out
