"""The seeded plan that pairs each clip with an utterance and a scene."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from sascf.corpora.recordings import Excerpt, Recording
from sascf.dataset.rows import Labels
from sascf.dataset.splits import FOLDED_SPLIT, draw, fold_count, scene_decks, split_locations, split_speakers
from sascf.dataset.windows import Windows
from sascf.seeding import grouped, share_out


@dataclass(frozen=True)
class Clip:
    labels: Labels
    split: str
    fold: int | None  # only within train
    speech: Excerpt
    scene: Excerpt

    def as_row(self) -> dict[str, object]:
        """Its line in `plan.csv`."""
        return {
            "id": self.labels.id,
            "split": self.split,
            "fold": self.fold,
            "speaker": self.labels.speaker,
            "scene": self.labels.scene,
            "location": self.labels.location,
            "speech_file": self.speech.file,
            "scene_file": self.scene.file,
            "speech_start": self.speech.start_s,
            "scene_start": self.scene.start_s,
        }


def make_plan(
    speech: Sequence[Recording],
    scenes: Sequence[Recording],
    *,
    clips: int,
    shares: Mapping[str, float],
    seed: int,
    windows: Windows,
) -> list[Clip]:
    speakers = split_speakers({recording.group for recording in speech}, shares, seed)
    locations = split_locations(scenes, shares, seed)
    plan: list[Clip] = []
    for split, size in share_out(clips, shares).items():
        own_speakers = set(speakers[split])
        own_speech = [recording for recording in speech if recording.group in own_speakers]
        utterances = list(islice(draw(own_speech, seed), size))

        folds = fold_count(split, len(own_speakers), len(locations[split]), size)
        heard = dict.fromkeys(utterance.group for utterance in utterances)  # so that every fold gets a clip
        fold_of = {speaker: index % folds for index, speaker in enumerate(heard)}
        decks = scene_decks(scenes, locations[split], folds, seed)

        for utterance in utterances:
            fold = fold_of[utterance.group]
            scene = next(decks[fold])
            clip = Clip(
                Labels(id=len(plan), speaker=utterance.group, scene=scene.group, location=scene.location),
                split=split,
                fold=fold if split == FOLDED_SPLIT else None,
                speech=windows.speech(utterance),
                scene=windows.scene(scene),
            )
            plan.append(clip)
    return plan


def divide(plan: Sequence[Clip], shard_size: int) -> Iterator[list[Clip]]:
    """The clips of each portion, in the portions' order."""
    for clips in grouped((clip.split, clip) for clip in plan).values():
        for start in range(0, len(clips), shard_size):
            yield clips[start : start + shard_size]


def first_uses(portions: Sequence[Sequence[Excerpt]]) -> list[list[Excerpt]]:
    """What each portion is the first to use. An excerpt meets a codec once, in that portion's pass."""
    used: set[Excerpt] = set()
    firsts = []
    for excerpts in portions:
        firsts.append([excerpt for excerpt in dict.fromkeys(excerpts) if excerpt not in used])
        used.update(excerpts)
    return firsts


def repeats(portions: Sequence[Sequence[Excerpt]]) -> list[Excerpt]:
    """What later portions use again, in the order of first use."""
    firsts = first_uses(portions)
    again = {excerpt for own, new in zip(portions, firsts, strict=True) for excerpt in set(own) - set(new)}
    return [excerpt for new in firsts for excerpt in new if excerpt in again]
