"""A corpus's speech as the conversion task draws it: each speaker's pieces, in a seeded order."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

from sascf.audio.signal import Audio, amplitude
from sascf.corpora.recordings import Excerpt, Recording
from sascf.seeding import grouped, seeded_number, shuffled

REFERENCE_S = 60  # of a target's speech, from which a converter learns its voice
_MOST_HELD_BACK = 1 / 3  # of a test speaker's utterances
_SILENCE_DBFS = -60
Audible = Callable[[tuple[Excerpt, ...]], Collection[Excerpt]]


def is_audible(piece: Audio) -> bool:
    return bool(piece.std() > amplitude(_SILENCE_DBFS))


def piece_name(piece: Excerpt) -> str:
    return piece.name if piece.of_segment else f"{piece.file}:{piece.start}"


@dataclass(frozen=True, eq=False)
class Piece:
    excerpt: Excerpt
    recording: Recording
    siblings: tuple[Excerpt, ...]  # all the pieces of that recording
    utterance: str  # the recording's name, or the piece's own if the speaker has no other recording


class Pieces:
    """`audible` says which of a long recording's pieces hold sound. It is asked only about those that are drawn."""

    def __init__(self, speech: Sequence[Recording], longest_s: float, audible: Audible, seed: int) -> None:
        self.recordings = speech
        self._speech = grouped((recording.group, recording) for recording in speech)
        self._longest_s, self._audible, self._seed = longest_s, cache(audible), seed
        seconds = {speaker: sum(each.seconds for each in own) for speaker, own in self._speech.items()}
        self.speakers = sorted(shuffled(seconds, seed, "amount"), key=lambda name: -seconds[name])  # most speech first

    def has_speaker(self, name: str) -> bool:
        return name in self._speech

    def of(self, speaker: str, *, without: Collection[str] = ()) -> Iterator[Piece]:
        """The speaker's audible pieces, but for those of the utterances named in `without`."""
        yield from self._only_audible(piece for piece in self._in_order(speaker) if piece.utterance not in without)

    def held_back(self, speaker: str, *, may_be_all: bool) -> set[str]:
        """Utterances to keep out of the rows, so that a converter can learn from them. They are the last drawn."""
        utterances = grouped((piece.utterance, piece) for piece in reversed(self._in_order(speaker)))
        if len(utterances) == 1 and not may_be_all:
            return set()
        most = max(math.floor(_MOST_HELD_BACK * len(utterances)), 1)
        held: set[str] = set()
        seconds = 0.0
        for name, pieces in utterances.items():
            if seconds >= REFERENCE_S or len(held) == most:
                break
            if audible := list(self._only_audible(pieces)):
                held.add(name)
                seconds += sum(piece.excerpt.seconds for piece in audible)
        return held

    def _in_order(self, speaker: str) -> list[Piece]:
        """A long recording is cut into equal pieces."""
        recordings, pieces = self._speech[speaker], []
        for recording in recordings:
            count = math.ceil(recording.frames / math.floor(self._longest_s * recording.rate))
            cuts = [recording.frames * index // count for index in range(count + 1)]
            excerpts = tuple(recording.excerpt(start, stop) for start, stop in pairwise(cuts))
            for excerpt in excerpts:
                utterance = recording.name if len(recordings) > 1 else piece_name(excerpt)
                pieces.append(Piece(excerpt, recording, excerpts, utterance))
        return sorted(pieces, key=lambda piece: seeded_number(self._seed, "pieces", piece_name(piece.excerpt)))

    def _only_audible(self, pieces: Iterable[Piece]) -> Iterator[Piece]:
        return (piece for piece in pieces if len(piece.siblings) == 1 or piece.excerpt in self._audible(piece.siblings))


def references_from(excerpts: Iterable[Excerpt]) -> tuple[Excerpt, ...]:
    """The first distinct ones that make up `REFERENCE_S`."""
    chosen: list[Excerpt] = []
    seconds = 0.0
    for excerpt in excerpts:
        if excerpt not in chosen:
            chosen.append(excerpt)
            seconds += excerpt.seconds
        if seconds >= REFERENCE_S:
            break
    return tuple(chosen)
