"""The seeded plan of the `rvc` task: who speaks, who is imitated, and which conversions are kept."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice, zip_longest
from pathlib import Path
from typing import NamedTuple, TypeVar

from sascf.corpora.recordings import Recording
from sascf.dataset.conditions import SPLITS
from sascf.dataset.plan import MOST_FOLDS, grouped, scene_decks, split_locations, split_speakers
from sascf.errors import SascfError
from sascf.seeding import seeded_number, shuffled
from sascf.storage.files import read_json, write_json
from sascf.storage.tables import read_csv, write_csv

REFERENCE_S = 60  # of a target's speech, to learn its pitch and, for knn, its timbre
Item = TypeVar("Item")


class Piece(NamedTuple):
    file: str
    start: int  # in the file's own samples
    stop: int

    @property
    def name(self) -> str:
        return f"{self.file}:{self.start}"


class RvcClip(NamedTuple):
    id: int  # shared by a genuine piece and its conversions
    split: str
    fold: int | None
    speaker: str
    target: str  # empty for genuine speech
    speech_file: str
    start: int
    stop: int
    scene: str = ""
    location: str = ""
    scene_file: str = ""

    @property
    def piece(self) -> Piece:
        return Piece(self.speech_file, self.start, self.stop)


class Cast(NamedTuple):
    sources: list[str]
    targets: list[str]
    references: dict[str, list[Piece]]  # for the targets that have genuine speech

    def save(self, path: Path) -> None:
        write_json(path, self._asdict())

    @classmethod
    def load(cls, path: Path) -> Cast:
        stored = read_json(path)
        references = {name: [Piece(*piece) for piece in pieces] for name, pieces in stored["references"].items()}
        return cls(stored["sources"], stored["targets"], references)


class RvcPlanner:
    """`audible` says whether a piece of a long recording holds sound. It is asked only about pieces that are drawn."""

    def __init__(
        self, speech: Sequence[Recording], longest_s: float, audible: Callable[[Piece], bool], seed: int
    ) -> None:
        self._speech = grouped((recording.group, recording) for recording in speech)
        self._rates = {recording.file: recording.rate for recording in speech}
        self._longest_s, self._audible, self._seed = longest_s, audible, seed
        seconds = {speaker: sum(r.seconds for r in own) for speaker, own in self._speech.items()}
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
        self, targets: list[str], sizes: Mapping[str, int], shares: Mapping[str, float], scenes: Sequence[Recording]
    ) -> tuple[list[RvcClip], Cast]:
        """`sizes` caps each split's clips per class. With `scenes`, a piece and its conversions share one."""
        owners = {target: speaker for target in targets if (speaker := self._speaker_of(target))}
        sources = list(dict.fromkeys(owners.values()))
        sources += [name for name in self._by_amount if name not in sources][: max(len(SPLITS) - len(sources), 0)]
        names = [owners.get(target, target) for target in targets]
        locations = split_locations(scenes, shares, self._seed) if scenes else {}
        genuine: list[RvcClip] = []
        fakes: list[RvcClip] = []
        for split, speakers in split_speakers(sources, shares, self._seed).items():
            folds = min(MOST_FOLDS, len(speakers), len(locations.get(split, speakers))) if split == "train" else 1
            decks = scene_decks(scenes, locations[split], folds, self._seed) if scenes else []
            kept: list[RvcClip] = []
            for speaker, piece in islice(_in_turn(map(self._pieces, speakers)), sizes[split]):
                fold = speakers.index(speaker) % folds
                scene = next(((s.group, s.location, s.file) for s in decks[fold]), ()) if decks else ()
                number = len(genuine) + len(kept)
                kept.append(RvcClip(number, split, fold if split == "train" else None, speaker, "", *piece, *scene))
            converted = list(islice(self._conversions(kept, names), len(kept)))
            if len(converted) < max(len(kept), 1):
                raise SascfError(f"The {split} split has no speech that another voice can convert. Raise rvc.targets.")
            genuine += kept
            fakes += sorted(converted)
        references = {name: self._reference(name, fakes) for name in names if name in self._speech}
        return genuine + fakes, Cast(sorted(sources), names, references)

    def _speaker_of(self, voice: str) -> str | None:
        alike = [speaker for speaker in self._speech if speaker.casefold() == voice.casefold()]
        return voice if voice in alike else next(iter(alike), None)

    def _pieces(self, speaker: str) -> Iterator[tuple[str, Piece]]:
        """A speaker's speech in seeded order. A long recording is cut into equal pieces."""
        pieces = []
        for recording in self._speech[speaker]:
            count = math.ceil(recording.frames / math.floor(self._longest_s * recording.rate))
            cuts = [recording.frames * index // count for index in range(count + 1)]
            pieces += [(Piece(recording.file, *cuts[index : index + 2]), count) for index in range(count)]
        pieces.sort(key=lambda each: seeded_number(self._seed, "pieces", each[0].name))
        return ((speaker, piece) for piece, count in pieces if count == 1 or self._audible(piece))

    def _conversions(self, genuine: Sequence[RvcClip], targets: Sequence[str]) -> Iterator[RvcClip]:
        """Every possible conversion, ordered so that any number from the start is even over pairs and pieces."""
        by_speaker = grouped((clip.speaker, clip) for clip in genuine)

        def pairs(speaker: str) -> Iterator[Iterator[RvcClip]]:
            own, others = by_speaker[speaker], shuffled(set(targets) - {speaker}, self._seed, speaker)
            for number, target in enumerate(others):
                start = -(-number * len(own) // len(others))  # each voice begins with other pieces
                yield _spoken_as(target, own[start:] + own[:start])

        return _in_turn(_in_turn(map(pairs, by_speaker)))

    def _reference(self, speaker: str, fakes: Sequence[RvcClip]) -> list[Piece]:
        """Pieces that are analysed anyway come first."""
        converted = dict.fromkeys(clip.piece for clip in fakes if clip.speaker == speaker)
        others = (piece for _, piece in self._pieces(speaker) if piece not in converted)
        chosen: list[Piece] = []
        seconds = 0.0
        for pieces in (converted, others):
            for piece in pieces:
                if seconds >= REFERENCE_S:
                    return chosen
                chosen.append(piece)
                seconds += (piece.stop - piece.start) / self._rates[piece.file]
        return chosen


def _spoken_as(target: str, clips: Iterable[RvcClip]) -> Iterator[RvcClip]:
    return (clip._replace(target=target) for clip in clips)


def _in_turn(queues: Iterable[Iterable[Item]]) -> Iterator[Item]:
    """The first of each queue, then the second of each, and so on."""
    return (item for row in zip_longest(*queues) for item in row if item is not None)


def save_rvc_plan(path: Path, plan: Sequence[RvcClip]) -> None:
    write_csv(path, RvcClip._fields, plan)


def load_rvc_plan(path: Path) -> list[RvcClip]:
    return [
        RvcClip(int(number), split, int(fold) if fold else None, speaker, target, file, int(start), int(stop), *scene)
        for number, split, fold, speaker, target, file, start, stop, *scene in read_csv(path)
    ]
