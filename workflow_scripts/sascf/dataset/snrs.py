"""Dealing signal-to-noise ratios out to clips, so that no split or scene is easier than another."""

from collections import Counter
from collections.abc import Sequence

from sascf.dataset.settings import SnrRange, Snrs
from sascf.seeding import grouped, seeded_number

Clips = dict[str, list[int]]  # one split's clip numbers, by scene and in seeded order


def deal_snrs(snrs: Snrs, clips: Sequence[tuple[str, str]], seed: int) -> list[float]:
    """An SNR in dB for each clip, given as its split and its scene."""
    order = sorted(range(len(clips)), key=lambda number: seeded_number(seed, "snr", number))
    by_split = grouped((clips[number][0], (clips[number][1], number)) for number in order)
    splits = [grouped(members) for members in by_split.values()]
    dealt = _spread(snrs, splits, seed) if isinstance(snrs, SnrRange) else _in_turn(snrs, splits, seed)
    return [dealt[number] for number in range(len(clips))]


def _in_turn(values: Sequence[float], splits: Sequence[Clips], seed: int) -> dict[int, float]:
    """The values' counts differ by at most one in each split, and in each scene of a split."""
    dealt: dict[int, float] = {}
    in_scene: Counter[tuple[str, float]] = Counter()
    overall: Counter[float] = Counter()
    for scenes in splits:
        in_split: Counter[float] = Counter()
        for scene, numbers in scenes.items():
            need = {
                value: (in_split[value], in_scene[scene, value], overall[value], seeded_number(seed, scene, value))
                for value in values
            }
            rarest_first = sorted(values, key=need.__getitem__)  # they get the clips of the last, partial round
            for turn, number in enumerate(numbers):
                dealt[number] = value = rarest_first[turn % len(values)]
                in_split[value] += 1
                in_scene[scene, value] += 1
                overall[value] += 1
    return dealt


def _spread(span: SnrRange, splits: Sequence[Clips], seed: int) -> dict[int, float]:
    """Systematic sampling: a split's values are evenly spaced, and each scene gets them from all over the range."""
    dealt: dict[int, float] = {}
    for scenes in splits:
        position = {
            number: (rank + seeded_number(seed, "offset", numbers[0]) / 2**64) / len(numbers)
            for numbers in scenes.values()
            for rank, number in enumerate(numbers)
        }
        step = (span.max - span.min) / len(position)
        for rank, number in enumerate(sorted(position, key=position.__getitem__)):
            rounded = round(span.min + (rank + 0.5) * step, 2)
            dealt[number] = min(max(rounded, span.min), span.max)
    return dealt
