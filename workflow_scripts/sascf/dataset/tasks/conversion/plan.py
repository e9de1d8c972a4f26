"""The seeded plan of the conversion task: which pieces are rows, which are converted, and which teach a voice."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, islice

from sascf.corpora.recordings import Excerpt, Recording
from sascf.dataset.extras import Extras, extras_of
from sascf.dataset.rows import Labels
from sascf.dataset.settings import Snrs
from sascf.dataset.sharding import Portion
from sascf.dataset.snrs import deal_snrs
from sascf.dataset.splits import FOLDED_SPLIT, fold_count, scene_decks, split_locations
from sascf.dataset.tasks.conversion.casting import TEST, Casting, in_turn
from sascf.dataset.tasks.conversion.pieces import Pieces, references_from
from sascf.dataset.windows import Windows
from sascf.errors import SascfError
from sascf.seeding import grouped

REFERENCE_COLUMNS = ("target", "speech_file", "start", "stop")


@dataclass(frozen=True)
class Clip:
    labels: Labels  # a genuine piece and its conversions share the id
    split: str
    fold: int | None
    speech: Excerpt
    scene: Excerpt | None
    extras: Extras = field(hash=False)  # of the source's recording, also in a conversion
    snr_db: float | None = None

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
            "snr_db": self.snr_db,
            **self.extras,
        }


@dataclass(frozen=True)
class SourceWork:
    """One speaker's pieces, and which of them a voice converts or learns from."""

    speaker: str
    pieces: tuple[Excerpt, ...]
    converted: tuple[Excerpt, ...]
    references: tuple[Excerpt, ...]


@dataclass(frozen=True)
class TargetWork:
    target: str
    references: tuple[Excerpt, ...]  # of the target's own speech, if the corpus has any
    pieces: tuple[tuple[str, Excerpt], ...]  # to convert, each with its speaker

    def longest(self, count: int) -> TargetWork:
        """The same, with only so many of its pieces."""
        return replace(self, pieces=tuple(sorted(self.pieces, key=lambda each: -each[1].seconds)[:count]))


@dataclass(frozen=True)
class Plan:
    genuine: list[Clip]
    fakes: list[Clip]
    targets: list[str]
    references: dict[str, tuple[Excerpt, ...]]  # of the targets who speak in the corpus

    def work_of_sources(self, jobs: int) -> list[list[SourceWork]]:
        """All speakers, shared out. The config fixes the number of jobs, so some may get none."""
        speakers = sorted({*self._genuine_of, *self.references})
        return [list(map(self._work_of_source, speakers[job::jobs])) for job in range(jobs)]

    def work_of_targets(self) -> list[TargetWork]:
        return [self._work_of_target(name) for name in self.targets]

    def reference_rows(self) -> Iterator[tuple[str, str, int, int]]:
        """The lines of `rvc_references.csv`, under `REFERENCE_COLUMNS`."""
        return ((name, each.file, each.start, each.stop) for name, own in self.references.items() for each in own)

    @cached_property
    def fakes_of(self) -> dict[str, list[Clip]]:
        """By target."""
        return grouped((str(clip.labels.target), clip) for clip in self.fakes)

    def _work_of_target(self, name: str) -> TargetWork:
        pieces = tuple((clip.labels.speaker, clip.speech) for clip in self.fakes_of.get(name, ()))
        return TargetWork(name, self.references.get(name, ()), pieces)

    def _work_of_source(self, speaker: str) -> SourceWork:
        references = self.references.get(speaker, ())
        pieces = _distinct([*self._genuine_of.get(speaker, ()), *references])
        return SourceWork(speaker, pieces, _distinct(self._converted_of.get(speaker, ())), references)

    @cached_property
    def _genuine_of(self) -> dict[str, list[Excerpt]]:
        return _speech_by_speaker(self.genuine)

    @cached_property
    def _converted_of(self) -> dict[str, list[Excerpt]]:
        return _speech_by_speaker(self.fakes)


class Planner:
    def __init__(self, pieces: Pieces, casting: Casting, seed: int) -> None:
        self._pieces, self._casting, self._seed = pieces, casting, seed
        # No voice may learn from a test utterance, so a target in the test split keeps some out of its rows.
        tested = set(casting.speakers[TEST])
        has_other_speakers = not tested <= set(casting.targets)
        self._held_back = {
            name: pieces.held_back(name, may_be_all=has_other_speakers) for name in casting.targets if name in tested
        }
        self._usable = {name for name in casting.targets if name not in tested or self._held_back[name]}

    def plan(
        self,
        *,
        sizes: Mapping[str, int],
        shares: Mapping[str, float],
        scenes: Sequence[Recording],
        windows: Windows,
        snrs: Snrs | None = None,
    ) -> Plan:
        """`sizes` caps each split's clips per class. A piece and its conversions share any scene and SNR."""
        locations = split_locations(scenes, shares, self._seed) if scenes else {}
        genuine: list[Clip] = []
        fakes: list[Clip] = []
        in_test: dict[str, set[str]] = {name: set() for name in self._casting.speakers[TEST]}  # utterances, by speaker
        for split, speakers in self._casting.speakers.items():
            folds = fold_count(split, len(speakers), len(locations.get(split, speakers)))
            fold_of = {speaker: number % folds for number, speaker in enumerate(speakers)}
            decks = scene_decks(scenes, locations[split], folds, self._seed) if scenes else []
            queues = (self._pieces.of(name, without=self._held_back.get(name, ())) for name in speakers)
            kept: list[Clip] = []
            for piece in islice(in_turn(queues), sizes[split]):
                speaker = piece.recording.group
                scene = next(decks[fold_of[speaker]]) if decks else None
                place = (scene.group, scene.location) if scene else (None, None)
                labels = Labels(len(genuine) + len(kept), speaker, *place)
                window = windows.scene(scene) if scene else None
                fold = fold_of[speaker] if split == FOLDED_SPLIT else None
                kept.append(Clip(labels, split, fold, piece.excerpt, window, extras_of(piece.recording, scene)))
                if split == TEST:
                    in_test[speaker].add(piece.utterance)
            if snrs:
                dealt = deal_snrs(snrs, [(split, str(clip.labels.scene)) for clip in kept], self._seed)
                kept = [replace(clip, snr_db=snr_db) for clip, snr_db in zip(kept, dealt, strict=True)]
            genuine += kept
            fakes += self._fakes(split, kept)
        return Plan(genuine, fakes, self._casting.targets, self._references(fakes, in_test))

    def _fakes(self, split: str, genuine: Sequence[Clip]) -> list[Clip]:
        conversions = sorted(self._casting.conversions(split, [clip.labels.speaker for clip in genuine], self._usable))
        if len(conversions) < max(len(genuine), 1):
            raise SascfError(f"The {split} split has no speech that another voice can convert. Raise rvc.targets.")
        return [genuine[number].spoken_as(target) for number, target in conversions]

    def _references(self, fakes: Sequence[Clip], in_test: Mapping[str, set[str]]) -> dict[str, tuple[Excerpt, ...]]:
        """Outside the test split, pieces that are analysed anyway come first."""
        converted = _speech_by_speaker(clip for clip in fakes if clip.split != TEST)
        references = {}
        for name in filter(self._pieces.has_speaker, self._casting.targets):
            others = (piece.excerpt for piece in self._pieces.of(name, without=in_test.get(name, ())))
            references[name] = references_from(chain(converted.get(name, ()), others))
        return references


def divide(clips: Sequence[Clip], portions: Sequence[Portion]) -> Iterator[list[Clip]]:
    """One class's clips for each portion. They are spread evenly, since the corpus may allow fewer than were asked."""
    by_split = grouped((clip.split, clip) for clip in clips)
    counts = Counter(portion.split for portion in portions)
    for split, number in portions:
        own, count = by_split[split], counts[split]
        if len(own) < count:
            raise SascfError(f"The {split} split has {len(own)} rvc clips for {count} shards. Lower rvc.clips.")
        yield own[len(own) * number // count : len(own) * (number + 1) // count]


def _speech_by_speaker(clips: Iterable[Clip]) -> dict[str, list[Excerpt]]:
    return grouped((clip.labels.speaker, clip.speech) for clip in clips)


def _distinct(excerpts: Iterable[Excerpt]) -> tuple[Excerpt, ...]:
    return tuple(dict.fromkeys(excerpts))
