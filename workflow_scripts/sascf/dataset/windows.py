"""Which part of a recording a clip uses. Codecs and the mixer never see more, or a scene that is too short."""

from collections import Counter
from collections.abc import Callable

import numpy as np

from sascf.audio.levels import LEVEL_FRAME_S, Levels, speech_start_s
from sascf.corpora.recordings import SILENCE_DBFS, Excerpt, Recording
from sascf.seeding import seeded_number

LevelsOf = Callable[[Recording], Levels]

_SCENE_TOLERANCE = 0.01  # a scene this close to a clip's length is left alone
_SCENE_RANGE_DB = 40  # a window this far below a scene's loudest is a gap in the recording


class Windows:
    """The two functions read a recording. They are asked only about those that are longer than a clip."""

    def __init__(self, seconds: float, seed: int, *, speech_levels: LevelsOf, scene_levels: LevelsOf) -> None:
        self._seconds, self._seed = seconds, seed
        self._speech_levels, self._scene_levels = speech_levels, scene_levels
        self._onsets: dict[Recording, int] = {}
        self._starts: dict[Recording, list[int]] = {}
        self._uses: Counter[Recording] = Counter()

    def speech(self, recording: Recording) -> Excerpt:
        """Its start, unless that holds too little speech."""
        size = round(self._seconds * recording.rate)
        if recording.frames <= size:
            return recording.excerpt()
        if recording not in self._onsets:
            start_s = speech_start_s(self._speech_levels(recording), self._seconds)
            self._onsets[recording] = round(start_s * recording.rate)
        start = self._onsets[recording]
        return recording.excerpt(start, min(start + size, recording.frames))

    def scene(self, recording: Recording) -> Excerpt:
        """Each use of a long scene gets another window, until all have been used. A short scene is looped."""
        size = round(self._seconds * recording.rate)
        if abs(recording.frames - size) <= _SCENE_TOLERANCE * size:
            return recording.excerpt()
        if recording.frames < size:
            return recording.excerpt(looped_to=size)
        if recording not in self._starts:
            self._starts[recording] = self._scene_starts(recording, size)
        starts = self._starts[recording]
        start = starts[self._uses[recording] % len(starts)]
        self._uses[recording] += 1
        return recording.excerpt(start, start + size)

    def _scene_starts(self, recording: Recording, size: int) -> list[int]:
        """Windows that do not overlap, in seeded order. Levelling would turn a silent one into loud codec noise."""
        count, spare = divmod(recording.frames, size)
        offset = seeded_number(self._seed, "window", recording.name) % (spare + 1)
        levels, frame_size = self._scene_levels(recording), LEVEL_FRAME_S * recording.rate
        loudest = {}
        for start in range(offset, offset + count * size, size):
            loudest[start] = levels[int(np.ceil(start / frame_size)) : int((start + size) / frame_size)].max()
        floor = max(levels.max() - _SCENE_RANGE_DB, SILENCE_DBFS)
        heard = [start for start, level in loudest.items() if level >= floor]
        if not heard:  # all its sound lies in the spare part
            return [min(int(levels.argmax() * frame_size), recording.frames - size)]
        return sorted(heard, key=lambda start: seeded_number(self._seed, "window", recording.name, start))
