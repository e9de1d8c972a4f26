"""Generated audio in the shapes of the full preset's, and a stopwatch that fits its work to the time allowed."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import soundfile

from sascf.audio import decoding
from sascf.audio.signal import Audio
from sascf.codecs.base import Codec
from sascf.engine.precision import speech_like
from sascf.storage.stores import write_store

DATASET_RATE = 16_000
_CORPUS_RATE = 48_000
_UTTERANCE_SHARES = (0.2, 0.6)  # of a clip's length: 2 to 6 s, as in VCTK
_FILES = 16  # of each kind
_MOST_GROWTH = 8


@dataclass(frozen=True)
class Timed:
    audio_s: float
    elapsed_s: float

    @property
    def speed(self) -> float:
        """In multiples of real time."""
        return self.audio_s / self.elapsed_s


class Workload:
    """`clip_s` is the length of a scene or a mixture, and `budget_s` roughly the time that one timed run may take."""

    def __init__(self, scratch: Path, *, clip_s: float, budget_s: float) -> None:
        self.scratch = scratch
        self.clip_s = clip_s
        self.budget_s = budget_s
        self._random = np.random.default_rng(0)
        self._files = [path for number in range(_FILES) for path in self._write_recordings(number)]

    def clips(self, count: int, rate: int) -> list[Audio]:
        return [_sound(self.clip_s, rate)] * count

    def utterances(self, count: int, rate: int) -> list[Audio]:
        """New lengths at every call, as in a corpus. Stock operators plan anew for each length."""
        sound = _sound(self.clip_s, rate)
        return [sound[: round(share * len(sound))] for share in self._random.uniform(*_UTTERANCE_SHARES, count)]

    def files(self, count: int) -> list[Path]:
        """Scenes as TAU stores them and utterances as VCTK does, in turn."""
        return list(islice(cycle(self._files), count))

    def speed[Item](
        self,
        make: Callable[[int], Sequence[Item]],
        work: Callable[[Sequence[Item]], float],
        *,
        most: int,
        budgets: float = 1,
    ) -> float:
        """Multiples of real time, on as many items as fill the budget. `work` returns the seconds of audio it made.

        Smaller runs find that number. It is then run once more, since the first run of a size also allocates memory.
        """
        budget_s = budgets * self.budget_s
        count = 1
        timed = _timed(work, make(count))
        while timed.elapsed_s < budget_s / 2 and count < most:
            count = min(round(count * min(budget_s / timed.elapsed_s, _MOST_GROWTH)), most)
            timed = _timed(work, make(count))
        return _timed(work, make(count)).speed

    def _write_recordings(self, number: int) -> tuple[Path, Path]:
        scene, utterance = self.scratch / f"scene-{number}.wav", self.scratch / f"utterance-{number}.flac"
        noise = 0.01 * self._random.standard_normal((round(self.clip_s * _CORPUS_RATE), 2))
        soundfile.write(scene, noise, _CORPUS_RATE, "PCM_24")
        soundfile.write(utterance, self.utterances(1, _CORPUS_RATE)[0], _CORPUS_RATE, "PCM_16")
        return scene, utterance


def run_pass(codec: Codec, files: Sequence[Path], store: Path) -> float:
    """What a job does: read the files, resynthesize them at 16 kHz, and store the fakes. Returns their seconds."""
    sources = [partial(decoding.read, file, longest_s=codec.spec.longest_s) for file in files]
    lengths = []

    def named(fake: Audio) -> tuple[str, Audio]:
        lengths.append(len(fake))
        return str(len(lengths)), fake

    write_store(store, map(named, codec.resynthesize_many(sources, DATASET_RATE)), {})
    return sum(lengths) / DATASET_RATE


@cache
def _sound(seconds: float, rate: int) -> Audio:
    return speech_like(seconds, rate)


def _timed[Item](work: Callable[[Sequence[Item]], float], items: Sequence[Item]) -> Timed:
    started = time.perf_counter()
    audio_s = work(items)
    return Timed(audio_s, time.perf_counter() - started)
