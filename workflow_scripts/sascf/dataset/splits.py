"""Keeping speakers and locations apart between splits and folds, and drawing recordings evenly."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import count, islice

from sascf.corpora.recordings import Recording
from sascf.errors import SascfError
from sascf.seeding import grouped, seeded_number, share_out, shuffled

MOST_FOLDS = 10
FOLDED_SPLIT = "train"


def split_speakers(speakers: Iterable[str], shares: Mapping[str, float], seed: int) -> dict[str, list[str]]:
    return _cut(shuffled(speakers, seed, "speakers"), shares, "speech: the corpus has {} usable speakers")


def split_locations(scenes: Sequence[Recording], shares: Mapping[str, float], seed: int) -> dict[str, list[str]]:
    """Each split gets its share of every scene's locations, listed scene by scene.

    This is systematic sampling: each scene's locations are spaced evenly from 0 to 1, and the splits cut that line.
    """
    scene_of = {recording.location: recording.group for recording in scenes}
    position: dict[str, float] = {}
    for scene, locations in grouped((scene, location) for location, scene in scene_of.items()).items():
        offset = seeded_number(seed, "offset", scene) / 2**64
        for rank, location in enumerate(shuffled(locations, seed, "locations")):
            position[location] = (rank + offset) / len(locations)
    ordered = sorted(position, key=lambda location: (position[location], location))
    splits = _cut(ordered, shares, "scenes: the corpus has {} usable locations")
    return {split: sorted(locations, key=lambda name: scene_of[name]) for split, locations in splits.items()}


def _cut(names: list[str], shares: Mapping[str, float], shortage: str) -> dict[str, list[str]]:
    if len(names) < len(shares):
        raise SascfError(
            f"{shortage.format(len(names))}, and train, validation and test each need their own. Add more."
        )
    remaining = iter(names)
    return {split: list(islice(remaining, size)) for split, size in share_out(len(names), shares).items()}


def fold_count(split: str, *supplies: int) -> int:
    """As many folds as there are of the scarcest thing that each one needs: speakers, locations or clips."""
    return min(MOST_FOLDS, *supplies) if split == FOLDED_SPLIT else 1


def scene_decks(scenes: Sequence[Recording], locations: list[str], folds: int, seed: int) -> list[Iterator[Recording]]:
    """One endless draw per fold. They share a tally, so scenes are even over the split even where folds are small."""
    tally: Counter[str] = Counter()
    pools = [set(locations[fold::folds]) for fold in range(folds)]
    return [draw([scene for scene in scenes if scene.location in pool], seed, tally) for pool in pools]


def draw(recordings: Sequence[Recording], seed: int, tally: Counter[str] | None = None) -> Iterator[Recording]:
    """Speakers or scenes take turns, the least drawn first. No recording returns until all have been drawn."""
    tally = Counter() if tally is None else tally
    for lap in count():
        order = sorted(recordings, key=lambda recording: seeded_number(seed, lap, recording.file))
        piles = grouped((recording.group, recording) for recording in order)
        while piles:
            least = min(tally[group] for group in piles)
            for group in shuffled((group for group in piles if tally[group] == least), seed, "turn", least):
                if tally[group] == least:  # another fold may have drawn it meanwhile
                    tally[group] += 1
                    yield piles[group].pop()
            piles = {group: pile for group, pile in piles.items() if pile}
