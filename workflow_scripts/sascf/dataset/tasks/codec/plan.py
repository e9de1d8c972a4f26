"""The seeded plan that pairs each clip with an utterance and a scene."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from sascf.corpora.recordings import Excerpt, Recording
from sascf.dataset.extras import Extras, extras_of
from sascf.dataset.rows import Labels
from sascf.dataset.settings import Snrs
from sascf.dataset.snrs import deal_snrs
from sascf.dataset.splits import (
    FOLDED_SPLIT,
    draw,
    fold_count,
    official_splits,
    scene_decks,
    split_locations,
    split_speakers,
)
from sascf.dataset.windows import Windows
from sascf.seeding import grouped, share_out


@dataclass(frozen=True)
class ClipExtras:
    """A clip's cells in the other columns of the two corpora's tables."""

    speech: Extras
    scene: Extras

    @classmethod
    def of(cls, utterance: Recording, scene: Recording | None) -> ClipExtras:
        cells, count = list(extras_of(utterance, scene).items()), len(utterance.extras)
        return cls(speech=dict(cells[:count]), scene=dict(cells[count:]))

    @property
    def of_both(self) -> Extras:
        return self.speech | self.scene

    @property
    def of_speech_alone(self) -> Extras:
        return self.speech | dict.fromkeys(self.scene)


@dataclass(frozen=True)
class Clip:
    labels: Labels
    split: str
    fold: int | None  # only within train
    speech: Excerpt
    scene: Excerpt | None  # None in a build of speech alone
    extras: ClipExtras
    snr_db: float | None = None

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
            "scene_file": self.scene.file if self.scene else None,
            "speech_start": self.speech.start_s,
            "scene_start": self.scene.start_s if self.scene else None,
            "snr_db": self.snr_db,
            **self.extras.of_both,
        }


def make_plan(
    speech: Sequence[Recording],
    scenes: Sequence[Recording] | None,
    *,
    clips: int,
    shares: Mapping[str, float],
    seed: int,
    windows: Windows,
) -> list[Clip]:
    """The utterances are the same with scenes and without, so adding those later repeats no speech pass."""
    official = official_splits(speech, shares, seed)
    speakers = split_speakers({recording.group for recording in speech}, shares, seed, official)
    locations = None if scenes is None else split_locations(scenes, shares, seed)
    plan: list[Clip] = []
    for split, size in share_out(clips, shares).items():
        own_speakers = set(speakers[split])
        own_speech = [recording for recording in speech if recording.group in own_speakers]
        utterances = list(islice(draw(own_speech, seed), size))

        folds, decks = fold_count(split, len(own_speakers), size), []
        if scenes and locations:
            folds = min(folds, len(locations[split]))
            decks = scene_decks(scenes, locations[split], folds, seed)
        heard = dict.fromkeys(utterance.group for utterance in utterances)  # so that every fold gets a clip
        fold_of = {speaker: index % folds for index, speaker in enumerate(heard)}

        for utterance in utterances:
            fold = fold_of[utterance.group]
            scene = next(decks[fold]) if decks else None
            place = (scene.group, scene.location) if scene else (None, None)
            clip = Clip(
                Labels(len(plan), utterance.group, *place),
                split=split,
                fold=fold if split == FOLDED_SPLIT else None,
                speech=windows.speech(utterance),
                scene=windows.scene(scene) if scene else None,
                extras=ClipExtras.of(utterance, scene),
            )
            plan.append(clip)
    return plan


def with_snrs(plan: Sequence[Clip], snrs: Snrs, seed: int) -> list[Clip]:
    """They are dealt out last, so they never change which recordings meet."""
    dealt = deal_snrs(snrs, [(clip.split, str(clip.labels.scene)) for clip in plan], seed)
    return [replace(clip, snr_db=snr_db) for clip, snr_db in zip(plan, dealt, strict=True)]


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
