"""Keeping speakers and locations apart between splits and folds, and drawing recordings evenly."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import count, islice

from sascf.corpora.recordings import Recording
from sascf.errors import SascfError
from sascf.seeding import grouped, seeded_number, share_out, shuffled

MOST_FOLDS = 10
FOLDED_SPLIT = "train"


def official_splits(speech: Sequence[Recording], shares: Mapping[str, float], seed: int) -> dict[str, str]:
    """Each speaker's split, or nothing if the corpus has no official splits."""
    named = {recording.group: recording.split for recording in speech if recording.split}
    if not named:
        return {}
    splits = _completed(shuffled(named, seed, "speakers"), named, shares, "speech", "speakers")
    return {speaker: split for split, speakers in splits.items() for speaker in speakers}


def split_speakers(
    speakers: Iterable[str], shares: Mapping[str, float], seed: int, official: Mapping[str, str] | None = None
) -> dict[str, list[str]]:
    """`official` comes from `official_splits`, for the whole corpus. `speakers` may be a part of it."""
    ordered = shuffled(speakers, seed, "speakers")
    if not official:
        return _cut(ordered, shares, "speech: the corpus has {} usable speakers")
    splits = {split: [speaker for speaker in ordered if official[speaker] == split] for split in shares}
    if empty := [split for split, own in splits.items() if not own]:
        raise SascfError(f"None of the chosen speakers is in the corpus's official {empty[0]} split. Choose more.")
    return splits


def split_locations(scenes: Sequence[Recording], shares: Mapping[str, float], seed: int) -> dict[str, list[str]]:
    """Each split gets its official locations, or else its share of every scene's. They are listed scene by scene."""
    scene_of = {recording.location: recording.group for recording in scenes}
    if named := {recording.location: recording.split for recording in scenes if recording.split}:
        scenes_by_split = grouped((named[location], (location, scene)) for location, scene in scene_of.items())
        ordered = [location for own in scenes_by_split.values() for location in _interleaved(dict(own), seed)]
        splits = _completed(ordered, named, shares, "scenes", "locations")
    else:
        splits = _cut(_interleaved(scene_of, seed), shares, "scenes: the corpus has {} usable locations")
    return {split: sorted(locations, key=lambda name: scene_of[name]) for split, locations in splits.items()}


def _interleaved(scene_of: Mapping[str, str], seed: int) -> list[str]:
    """Systematic sampling: each scene's locations are spaced evenly from 0 to 1, and the splits then cut that line."""
    position: dict[str, float] = {}
    for scene, locations in grouped((scene, location) for location, scene in scene_of.items()).items():
        offset = seeded_number(seed, "offset", scene) / 2**64
        for rank, location in enumerate(shuffled(locations, seed, "locations")):
            position[location] = (rank + offset) / len(locations)
    return sorted(position, key=lambda location: (position[location], location))


def _completed(
    ordered: list[str], named: Mapping[str, str], shares: Mapping[str, float], key: str, noun: str
) -> dict[str, list[str]]:
    """The official splits. One that the corpus does not name is cut from its train split, never from another."""
    splits = grouped((named[name], name) for name in ordered)
    cut_from_train = {split: share for split, share in shares.items() if split == FOLDED_SPLIT or split not in splits}
    train = splits.get(FOLDED_SPLIT, [])
    if len(train) < len(cut_from_train):
        raise SascfError(
            f"{key}: the official train split has {len(train)} usable {noun}, too few for "
            f"{' and '.join(cut_from_train)}. Add more, or remove the official splits."
        )
    splits |= _shared_out(train, cut_from_train)
    return {split: splits[split] for split in shares}


def _cut(names: list[str], shares: Mapping[str, float], shortage: str) -> dict[str, list[str]]:
    if len(names) < len(shares):
        raise SascfError(
            f"{shortage.format(len(names))}, and train, validation and test each need their own. Add more."
        )
    return _shared_out(names, shares)


def _shared_out(names: list[str], shares: Mapping[str, float]) -> dict[str, list[str]]:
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
        order = sorted(recordings, key=lambda recording: seeded_number(seed, lap, recording.name))
        piles = grouped((recording.group, recording) for recording in order)
        while piles:
            least = min(tally[group] for group in piles)
            for group in shuffled((group for group in piles if tally[group] == least), seed, "turn", least):
                if tally[group] == least:  # another fold may have drawn it meanwhile
                    tally[group] += 1
                    yield piles[group].pop()
            piles = {group: pile for group, pile in piles.items() if pile}
