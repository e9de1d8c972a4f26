"""The seeded plan that pairs each clip with an utterance and a scene."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import count, islice
from pathlib import Path
from typing import NamedTuple, TypeVar

from sascf.codecs.registry import LONGEST_S
from sascf.corpora.recordings import Recording
from sascf.dataset.conditions import SPLITS
from sascf.errors import SascfError
from sascf.seeding import seeded_number, share_out, shuffled
from sascf.storage.tables import read_csv, write_csv

MOST_FOLDS = 10
Item = TypeVar("Item")


class Clip(NamedTuple):
    id: int
    split: str
    fold: int | None  # only within train
    speaker: str
    scene: str
    location: str
    speech_file: str
    scene_file: str


def make_plan(
    speech: Sequence[Recording], scenes: Sequence[Recording], clips: int, shares: Mapping[str, float], seed: int
) -> list[Clip]:
    sizes = share_out(clips, shares)
    speakers = split_speakers({recording.group for recording in speech}, shares, seed)
    locations = split_locations(scenes, shares, seed)
    plan: list[Clip] = []
    for split in SPLITS:
        folds = min(MOST_FOLDS, len(speakers[split]), len(locations[split]), sizes[split]) if split == "train" else 1
        own = set(speakers[split])
        utterances = list(islice(draw([r for r in speech if r.group in own], seed), sizes[split]))
        heard = dict.fromkeys(utterance.group for utterance in utterances)  # so that every fold gets a clip
        fold_of = {speaker: index % folds for index, speaker in enumerate(heard)}
        decks = scene_decks(scenes, locations[split], folds, seed)
        for utterance in utterances:
            fold = fold_of[utterance.group]
            scene = next(decks[fold])
            _check_length(utterance, scene)
            labels = (utterance.group, scene.group, scene.location, utterance.file, scene.file)
            plan.append(Clip(len(plan), split, fold if split == "train" else None, *labels))
    return plan


def split_speakers(speakers: Iterable[str], shares: Mapping[str, float], seed: int) -> dict[str, list[str]]:
    return _cut(shuffled(speakers, seed, "speakers"), shares, "speech: the corpus has {} usable speakers")


def split_locations(scenes: Sequence[Recording], shares: Mapping[str, float], seed: int) -> dict[str, list[str]]:
    """Each split gets its share of every scene's locations, listed scene by scene."""
    scene_of = {recording.location: recording.group for recording in scenes}
    position: dict[str, float] = {}
    for scene, own in grouped((scene, location) for location, scene in scene_of.items()).items():
        offset = seeded_number(seed, "offset", scene) / 2**64
        position |= {name: (rank + offset) / len(own) for rank, name in enumerate(shuffled(own, seed, "locations"))}
    ordered = sorted(position, key=lambda location: (position[location], location))
    splits = _cut(ordered, shares, "scenes: the corpus has {} usable locations")
    return {split: sorted(own, key=scene_of.__getitem__) for split, own in splits.items()}


def _cut(names: list[str], shares: Mapping[str, float], shortage: str) -> dict[str, list[str]]:
    if len(names) < len(shares):
        raise SascfError(
            f"{shortage.format(len(names))}, and train, validation and test each need their own. Add more."
        )
    remaining = iter(names)
    return {split: list(islice(remaining, size)) for split, size in share_out(len(names), shares).items()}


def scene_decks(scenes: Sequence[Recording], locations: list[str], folds: int, seed: int) -> list[Iterator[Recording]]:
    """One endless draw per fold. They share a tally, so scenes are even over the split even where folds are small."""
    tally: Counter[str] = Counter()
    pools = [set(locations[fold::folds]) for fold in range(folds)]
    return [draw([r for r in scenes if r.location in pool], seed, tally) for pool in pools]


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


def grouped(pairs: Iterable[tuple[str, Item]]) -> dict[str, list[Item]]:
    groups = defaultdict(list)
    for name, item in pairs:
        groups[name].append(item)
    return dict(groups)


def _check_length(*recordings: Recording) -> None:
    for recording in recordings:
        if recording.seconds > LONGEST_S:
            raise SascfError(
                f"{recording.file} lasts {recording.seconds:.0f} s, and a codec takes at most {LONGEST_S} s. "
                "Cut it up, or move long talks to rvc.speech."
            )


def save_plan(path: Path, plan: Sequence[Clip]) -> None:
    write_csv(path, Clip._fields, plan)


def load_plan(path: Path) -> list[Clip]:
    return [
        Clip(int(number), split, int(fold) if fold else None, *rest) for number, split, fold, *rest in read_csv(path)
    ]


def clips_of(plan: Sequence[Clip], split: str, number: int, shard_size: int) -> list[Clip]:
    return [clip for clip in plan if clip.split == split][number * shard_size :][:shard_size]


def first_used(plan: Sequence[Clip], part: str, split: str, number: int, shard_size: int) -> list[str]:
    """The files of `speech` or `scenes` that this shard is the first to use."""
    files = [clip.speech_file if part == "speech" else clip.scene_file for clip in plan if clip.split == split]
    earlier = set(files[: number * shard_size])
    return [file for file in dict.fromkeys(files[number * shard_size :][:shard_size]) if file not in earlier]
