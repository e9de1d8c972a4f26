"""Who speaks in which split, and into whose voices they are converted. There is one casting for each `rvc.sources`."""

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import cycle, islice, repeat, zip_longest

from sascf.dataset.conditions import SPLITS
from sascf.dataset.splits import official_splits, split_speakers
from sascf.dataset.tasks.conversion.pieces import Pieces
from sascf.errors import SascfError
from sascf.seeding import grouped, share_out, shuffled

TRAIN, VALIDATION, TEST = SPLITS
FEWEST_TEST_VOICES = 5  # what a confidence interval needs
_FEWEST_TRAIN_VOICES = 2  # each converts the other's speaker
Conversion = tuple[int, str]  # the number of a genuine clip within its split, and a target


class Casting(ABC):
    """`targets` is a count, or the names of voices. A voice that is named after no speaker has no genuine speech."""

    targets: list[str]
    speakers: dict[str, list[str]]  # the sources, by split

    def __init__(self, pieces: Pieces, targets: int | Sequence[str], shares: Mapping[str, float], seed: int) -> None:
        self._pieces, self._shares, self._seed = pieces, shares, seed
        self._official = official_splits(pieces.recordings, shares, seed)
        if not isinstance(targets, int):
            self.targets = [self._speaker_of(voice) for voice in targets]
            if twice := [name for name, count in Counter(self.targets).items() if count > 1]:
                raise SascfError(f"rvc.targets: two voices are named after the speaker {twice[0]}. Keep one.")
            self._cast_named()
        elif targets <= len(pieces.speakers):
            self._cast_by_count(targets)
        else:
            raise SascfError(f"rvc.targets is {targets}, but the corpus has {len(pieces.speakers)} speakers. Lower it.")

    def require_speakers(self) -> None:
        """For a converter that knows its targets only from their recordings."""
        if absent := [name for name in self.targets if not self._pieces.has_speaker(name)]:
            known = ", ".join(sorted(self._pieces.speakers)[:20])
            raise SascfError(f"rvc.targets: the corpus has no speaker {absent[0]}. Its speakers include {known}.")

    @abstractmethod
    def conversions(self, split: str, speakers: Sequence[str], usable: Collection[str]) -> Iterator[Conversion]:
        """Those to make in a split, into `usable` targets. `speakers` has the speaker of each genuine clip."""

    @abstractmethod
    def _cast_by_count(self, count: int) -> None:
        """Sets `targets` and `speakers`."""

    @abstractmethod
    def _cast_named(self) -> None:
        """Sets `speakers`."""

    def _split(self, speakers: Iterable[str]) -> dict[str, list[str]]:
        return split_speakers(speakers, self._shares, self._seed, self._official)

    def _speaker_of(self, voice: str) -> str:
        if self._pieces.has_speaker(voice):
            return voice
        return next((name for name in sorted(self._pieces.speakers) if name.casefold() == voice.casefold()), voice)


class EachOther(Casting):
    """The targets are the sources, and each is converted into all the others, whatever their splits."""

    def _cast_by_count(self, count: int) -> None:
        needed = self._first_of_official_splits(lacked_by=[])
        self.targets = sorted(islice(dict.fromkeys([*needed, *self._pieces.speakers]), count))
        self._cast_named()

    def _cast_named(self) -> None:
        """Other speakers join the sources if the splits need more."""
        sources = [name for name in dict.fromkeys(self.targets) if self._pieces.has_speaker(name)]
        sources += self._first_of_official_splits(lacked_by=sources)
        others = (name for name in self._pieces.speakers if name not in sources)
        self.speakers = self._split([*sources, *islice(others, max(len(SPLITS) - len(sources), 0))])

    def _first_of_official_splits(self, *, lacked_by: Sequence[str]) -> list[str]:
        if not self._official:
            return []
        present = {self._official[name] for name in lacked_by}
        by_split = grouped((self._official[name], name) for name in self._pieces.speakers)
        return [by_split[split][0] for split in SPLITS if split not in present]

    def conversions(self, split: str, speakers: Sequence[str], usable: Collection[str]) -> Iterator[Conversion]:
        """As many as there are genuine clips, as evenly over pairs and pieces as they allow."""
        clips_of = grouped((speaker, number) for number, speaker in enumerate(speakers))

        def queues_of(speaker: str) -> Iterator[Iterator[Conversion]]:
            """One per voice that may convert this speaker."""
            own, others = clips_of[speaker], shuffled(set(usable) - {speaker}, self._seed, speaker)
            for number, target in enumerate(others):
                start = math.ceil(number * len(own) / len(others))  # each voice begins with other pieces
                yield zip(own[start:] + own[:start], repeat(target))

        queue_of_each_pair = in_turn(map(queues_of, clips_of))
        return islice(in_turn(queue_of_each_pair), len(speakers))


class Everyone(Casting):
    """All speakers are sources. Each target belongs to one split, and only that split's speakers become it.

    So training hears its targets as genuine too, and never hears a voice of the test split.
    """

    _voices: dict[str, list[str]]  # the targets, by split

    def _cast_by_count(self, count: int) -> None:
        """In each split, those with the most speech. A split's only speaker would have nobody to be converted from."""
        natural, ranked = self._split(self._pieces.speakers), self._pieces.speakers
        chosen: list[str] = []
        for split, quota in self._quotas(count).items():
            if len(own := set(natural[split])) > 1:
                chosen += islice((name for name in ranked if name in own), quota)
        self.targets = sorted(islice(dict.fromkeys([*chosen, *natural[TRAIN], *ranked]), count))
        self._settle(natural, strangers={})

    def _cast_named(self) -> None:
        """Each split gets its quota of them. Voices that have no genuine speech stay out of training, if any has."""
        speakers, targets = self._split(self._pieces.speakers), set(self.targets)
        home = {name: split for split, own in speakers.items() for name in own if name in targets}
        quotas = self._quotas(len(targets))
        quotas[TRAIN] = min(quotas[TRAIN], len(home) or len(targets))
        waiting = iter([*home, *shuffled(targets - set(home), self._seed, "strangers")])
        due = {name: split for split in (TRAIN, VALIDATION) for name in islice(waiting, quotas[split])}
        due |= dict.fromkeys(waiting, TEST)
        for name in () if self._official else home:
            if due[name] != home[name]:
                _trade_places(name, speakers[home[name]], speakers[due[name]], keeping=targets)
        self._settle(speakers, strangers={name: split for name, split in due.items() if name not in home})

    def _quotas(self, count: int) -> dict[str, int]:
        """Targets per split. They follow `splits`, but the test gets enough for an interval if half of them will do."""
        if count <= _FEWEST_TRAIN_VOICES:
            return {TRAIN: count, VALIDATION: 0, TEST: 0}
        quotas = share_out(count, self._shares)
        if quotas[TEST] < FEWEST_TEST_VOICES <= count / 2:
            others = {split: self._shares[split] for split in (TRAIN, VALIDATION)}
            quotas = share_out(count - FEWEST_TEST_VOICES, others) | {TEST: FEWEST_TEST_VOICES}
        if quotas[TRAIN] < _FEWEST_TRAIN_VOICES:  # it has one, and validation can borrow from it
            quotas[TRAIN] += 1
            quotas[VALIDATION] -= 1
        return quotas

    def _settle(self, speakers: Mapping[str, list[str]], *, strangers: Mapping[str, str]) -> None:
        """Targets speak first, so that they have genuine rows even where there are fewer clips than speakers."""
        targets = set(self.targets)
        self.speakers = {split: sorted(own, key=lambda name: name not in targets) for split, own in speakers.items()}
        self._voices = {split: [name for name in own if name in targets] for split, own in speakers.items()}
        for name, split in strangers.items():
            self._voices[split].append(name)

    def conversions(self, split: str, speakers: Sequence[str], usable: Collection[str]) -> Iterator[Conversion]:
        """Each clip once, with the voices taking turns. A speaker whose split has no other voice borrows train's."""
        heard = set(speakers)
        own = [name for name in self._voices[split] if split != TRAIN or name in heard]
        choices = [[name for name in names if name in usable] for names in (own, self._voices[TRAIN], self.targets)]
        turns = [(set(names), cycle(names)) for names in choices]
        for speaker, clips in grouped((speaker, number) for number, speaker in enumerate(speakers)).items():
            voices = next((voices for names, voices in turns if len(names) > (speaker in names)), ())
            yield from zip(clips, filter(speaker.__ne__, voices), strict=False)


def _trade_places(name: str, leaving: list[str], joining: list[str], *, keeping: Collection[str]) -> None:
    """With a speaker who is not one of `keeping`, if there is one."""
    if other := next((each for each in joining if each not in keeping), None):
        leaving[leaving.index(name)], joining[joining.index(other)] = other, name


def in_turn[Item](queues: Iterable[Iterable[Item]]) -> Iterator[Item]:
    """The first of each queue, then the second of each, and so on."""
    return (item for row in zip_longest(*queues) for item in row if item is not None)


CASTINGS: dict[str, type[Casting]] = {"targets": EachOther, "all": Everyone}
