"""The seeded plan of the conversion task: who speaks, who is imitated, and which conversions are kept."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice, pairwise, zip_longest
from typing import NamedTuple, TypeVar

from sascf.audio.signal import Audio, amplitude
from sascf.corpora.recordings import Excerpt, Recording
from sascf.dataset.conditions import SPLITS
from sascf.dataset.rows import Labels
from sascf.dataset.sharding import Portion
from sascf.dataset.splits import FOLDED_SPLIT, fold_count, scene_decks, split_locations, split_speakers
from sascf.dataset.windows import Windows
from sascf.errors import SascfError
from sascf.seeding import grouped, seeded_number, shuffled

REFERENCE_S = 60  # of a target's speech, to learn its pitch and, for knn, its timbre
_SILENCE_DBFS = -60
Item = TypeVar("Item")
Audible = Callable[[tuple[Excerpt, ...]], Collection[Excerpt]]


def is_audible(piece: Audio) -> bool:
    return bool(piece.std() > amplitude(_SILENCE_DBFS))


def piece_name(piece: Excerpt) -> str:
    return f"{piece.file}:{piece.start}"


@dataclass(frozen=True)
class Clip:
    labels: Labels  # a genuine piece and its conversions share the id
    split: str
    fold: int | None
    speech: Excerpt
    scene: Excerpt | None

    def spoken_as(self, target: str) -> Clip:
        return replace(self, labels=replace(self.labels, target=target))

    def as_row(self) -> dict[str, object]:
        """Its line in `rvc_plan.csv`. `start` and `stop` count the file's own samples."""
        return {
            "id": self.labels.id,
            "split": self.split,
            "fold": self.fold,
            "speaker": self.labels.speaker,
            "target": self.labels.target,
            "speech_file": self.speech.file,
            "start": self.speech.start,
            "stop": self.speech.stop,
            "scene": self.labels.scene,
            "location": self.labels.location,
            "scene_file": self.scene.file if self.scene else None,
            "scene_start": self.scene.start_s if self.scene else None,
        }


@dataclass(frozen=True)
class SourceWork:
    """One speaker's pieces, and which of them a voice converts or learns from."""

    speaker: str = ""
    pieces: tuple[Excerpt, ...] = ()
    converted: tuple[Excerpt, ...] = ()
    references: tuple[Excerpt, ...] = ()


@dataclass(frozen=True)
class TargetWork:
    target: str
    references: tuple[Excerpt, ...]  # of the target's own speech, if the corpus has any
    pieces: tuple[tuple[str, Excerpt], ...]  # to convert, each with its speaker


class Plan(NamedTuple):
    genuine: list[Clip]
    fakes: list[Clip]
    sources: list[str]
    targets: list[str]
    references: dict[str, tuple[Excerpt, ...]]

    def work_of_source(self, speaker: str) -> SourceWork:
        references = self.references.get(speaker, ())
        own = (clip.speech for clip in self.genuine if clip.labels.speaker == speaker)
        converted = (clip.speech for clip in self.fakes if clip.labels.speaker == speaker)
        return SourceWork(speaker, _distinct([*own, *references]), _distinct(converted), references)

    def work_of_target(self, target: str) -> TargetWork:
        pieces = tuple((clip.labels.speaker, clip.speech) for clip in self.fakes if clip.labels.target == target)
        return TargetWork(target, self.references.get(target, ()), pieces)


class Planner:
    """`audible` says which of a long recording's pieces hold sound. It is asked only about those that are drawn."""

    def __init__(self, speech: Sequence[Recording], longest_s: float, audible: Audible, seed: int) -> None:
        self._speech = grouped((recording.group, recording) for recording in speech)
        self._longest_s, self._audible, self._seed = longest_s, cache(audible), seed
        seconds = {speaker: sum(each.seconds for each in own) for speaker, own in self._speech.items()}
        self._by_amount = sorted(shuffled(seconds, seed, "amount"), key=lambda speaker: -seconds[speaker])

    def speakers_as_targets(self, targets: int | Sequence[str]) -> list[str]:
        """The named speakers, or so many of those with the most speech."""
        if isinstance(targets, int):
            if targets > len(self._speech):
                raise SascfError(
                    f"rvc.targets is {targets}, but the corpus has {len(self._speech)} speakers. Lower it."
                )
            return sorted(self._by_amount[:targets])
        if absent := [name for name in targets if name not in self._speech]:
            known = ", ".join(islice(self._speech, 20))
            raise SascfError(f"rvc.targets: the corpus has no speaker {absent[0]}. Its speakers include {known}.")
        return sorted(targets)

    def plan(
        self,
        voices: Sequence[str],
        *,
        sizes: Mapping[str, int],
        shares: Mapping[str, float],
        scenes: Sequence[Recording],
        windows: Windows,
    ) -> Plan:
        """`sizes` caps each split's clips per class. With `scenes`, a piece and its conversions share one."""
        targets = [self._speaker_of(voice) or voice for voice in voices]
        sources = self._sources(targets)
        locations = split_locations(scenes, shares, self._seed) if scenes else {}
        genuine: list[Clip] = []
        fakes: list[Clip] = []
        for split, speakers in split_speakers(sources, shares, self._seed).items():
            folds = fold_count(split, len(speakers), len(locations.get(split, speakers)))
            decks = scene_decks(scenes, locations[split], folds, self._seed) if scenes else []
            kept: list[Clip] = []
            for speaker, piece in islice(_in_turn(map(self._pieces, speakers)), sizes[split]):
                fold = speakers.index(speaker) % folds
                labels, window = Labels(len(genuine) + len(kept), speaker, scene=None, location=None), None
                if decks:
                    scene = next(decks[fold])
                    labels, window = replace(labels, scene=scene.group, location=scene.location), windows.scene(scene)
                kept.append(Clip(labels, split, fold if split == FOLDED_SPLIT else None, piece, window))
            converted = list(islice(self._conversions(kept, targets), len(kept)))
            if len(converted) < max(len(kept), 1):
                raise SascfError(f"The {split} split has no speech that another voice can convert. Raise rvc.targets.")
            genuine += kept
            fakes += sorted(converted, key=lambda clip: (clip.labels.id, clip.labels.target))
        references = {name: self._reference(name, fakes) for name in targets if name in self._speech}
        return Plan(genuine, fakes, sorted(sources), targets, references)

    def _speaker_of(self, voice: str) -> str | None:
        alike = [speaker for speaker in self._speech if speaker.casefold() == voice.casefold()]
        return voice if voice in alike else next(iter(alike), None)

    def _sources(self, targets: Sequence[str]) -> list[str]:
        """The targets who speak in the corpus, and others if the splits need more."""
        sources = [name for name in dict.fromkeys(targets) if name in self._speech]
        others = [name for name in self._by_amount if name not in sources]
        return sources + others[: max(len(SPLITS) - len(sources), 0)]

    def _pieces(self, speaker: str) -> Iterator[tuple[str, Excerpt]]:
        """A speaker's speech in seeded order. A long recording is cut into equal pieces."""
        pieces_of: dict[str, tuple[Excerpt, ...]] = {}
        for recording in self._speech[speaker]:
            count = math.ceil(recording.frames / math.floor(self._longest_s * recording.rate))
            cuts = [recording.frames * index // count for index in range(count + 1)]
            pieces_of[recording.file] = tuple(recording.excerpt(start, stop) for start, stop in pairwise(cuts))
        pieces = (piece for own in pieces_of.values() for piece in own)
        for piece in sorted(pieces, key=lambda piece: seeded_number(self._seed, "pieces", piece_name(piece))):
            siblings = pieces_of[piece.file]
            if len(siblings) == 1 or piece in self._audible(siblings):
                yield speaker, piece

    def _conversions(self, genuine: Sequence[Clip], targets: Sequence[str]) -> Iterator[Clip]:
        """Every possible conversion, ordered so that any number from the start is even over pairs and pieces."""
        by_speaker = grouped((clip.labels.speaker, clip) for clip in genuine)

        def queues_of(speaker: str) -> Iterator[Iterator[Clip]]:
            """One per voice that may convert this speaker."""
            own, others = by_speaker[speaker], shuffled(set(targets) - {speaker}, self._seed, speaker)
            for number, target in enumerate(others):
                start = math.ceil(number * len(own) / len(others))  # each voice begins with other pieces
                yield _spoken_as(target, own[start:] + own[:start])

        queue_of_each_pair = _in_turn(map(queues_of, by_speaker))
        return _in_turn(queue_of_each_pair)

    def _reference(self, speaker: str, fakes: Sequence[Clip]) -> tuple[Excerpt, ...]:
        """Pieces that are analysed anyway come first."""
        converted = _distinct(clip.speech for clip in fakes if clip.labels.speaker == speaker)
        others = (piece for _, piece in self._pieces(speaker) if piece not in converted)
        chosen: list[Excerpt] = []
        seconds = 0.0
        for pieces in (converted, others):
            for piece in pieces:
                if seconds >= REFERENCE_S:
                    return tuple(chosen)
                chosen.append(piece)
                seconds += piece.seconds
        return tuple(chosen)


def divide(clips: Sequence[Clip], portions: Sequence[Portion]) -> Iterator[list[Clip]]:
    """One class's clips for each portion. They are spread evenly, since the corpus may allow fewer than were asked."""
    by_split = grouped((clip.split, clip) for clip in clips)
    counts = Counter(portion.split for portion in portions)
    for split, number in portions:
        own, count = by_split[split], counts[split]
        if len(own) < count:
            raise SascfError(f"The {split} split has {len(own)} rvc clips for {count} shards. Lower rvc.clips.")
        yield own[len(own) * number // count : len(own) * (number + 1) // count]


def _spoken_as(target: str, clips: Iterable[Clip]) -> Iterator[Clip]:
    return (clip.spoken_as(target) for clip in clips)


def _distinct(items: Iterable[Item]) -> tuple[Item, ...]:
    return tuple(dict.fromkeys(items))


def _in_turn(queues: Iterable[Iterable[Item]]) -> Iterator[Item]:
    """The first of each queue, then the second of each, and so on."""
    return (item for row in zip_longest(*queues) for item in row if item is not None)
