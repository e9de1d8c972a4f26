"""The first half of the WebUI's pipeline: all that any voice needs to know about a source."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sascf.audio.signal import Audio
from sascf.concurrency import map_in_threads, padded_groups, prefetch
from sascf.engine.batching import Batcher
from sascf.engine.checkpoint import Weights
from sascf.engine.devices import choose_device, tensor_cores
from sascf.storage.download import fetch_missing
from sascf.voices.base import HOP, RATE, Analyser, Analysis, Floats, high_pass
from sascf.voices.catalogue import CONTENT_FILE, PITCH_FILE, SHARED_FILES, SHARED_FOLDER
from sascf.voices.rvc.pitch import Rmvpe, log_mel, pitch_of
from sascf.voices.segments import CONTEXT_SAMPLES

CONTEXT_FRAMES = CONTEXT_SAMPLES // HOP

# Fixed, and not taken from the free memory: a clip's rounding depends on its batch, and a rebuild must repeat it.
_GPU_BATCH_S = 240
_BATCHES_PER_GROUP = 4  # clips are sorted by length within a group


@dataclass(frozen=True)
class _Prepared:
    audio: Audio  # high-passed, and with any context
    mel: Floats


class RvcAnalyser(Analyser):
    """It stays in float32, because pitch and retrieval make discrete choices. A GPU takes clips in padded batches."""

    def __init__(self, pitch_weights: Weights, content_weights: Weights) -> None:
        from sascf.voices.rvc.content import ContentEncoder  # transformers takes seconds to import

        self._pitch = Rmvpe(pitch_weights)
        self._content = ContentEncoder(content_weights)
        self.batch_s = _GPU_BATCH_S if pitch_weights.device.type == "cuda" else 0

    @classmethod
    def load(cls, weights: Path, device: str) -> RvcAnalyser:
        """From `<weights>/RVC/`, downloading what is missing there."""
        folder = weights / SHARED_FOLDER
        chosen = choose_device(device)
        fetch_missing(SHARED_FILES, folder)
        return cls(Weights.read(folder / PITCH_FILE, chosen), Weights.read(folder / CONTENT_FILE, chosen))

    def analyse(self, audio: Audio, before: int = 0, after: int = 0) -> Analysis:
        """The first `before` and last `after` samples are only context. Mirroring makes up a second of it."""
        return self._run(self._analyse_sources, [_prepare_source(audio, before, after)])[0]

    def analyse_target(self, audio: Audio) -> Analysis:
        return self._run(self._analyse_targets, [_prepare_target(audio)])[0]

    def analyse_many(self, clips: Iterable[Audio]) -> Iterator[Analysis]:
        for group in self._groups(map_in_threads(_prepare_source, clips)):
            yield from self._run(self._analyse_sources, group)

    def analyse_targets(self, clips: Iterable[Audio]) -> Iterator[Analysis]:
        for group in self._groups(map_in_threads(_prepare_target, clips)):
            yield from self._run(self._analyse_targets, group)

    def _groups(self, clips: Iterable[_Prepared]) -> Iterator[list[_Prepared]]:
        limit = _BATCHES_PER_GROUP * self.batch_s * RATE
        return prefetch(padded_groups(clips, lambda clip: len(clip.audio), limit=limit))

    def _run(self, analyse: Callable[[list[_Prepared]], list[Analysis]], clips: list[_Prepared]) -> list[Analysis]:
        def analyse_batch(indices: list[int]) -> list[Analysis]:
            return analyse([clips[index] for index in indices])

        with tensor_cores(False):
            return Batcher(self.batch_s * RATE).map(analyse_batch, [len(clip.audio) for clip in clips])

    def _track(self, clips: list[_Prepared]) -> list[Floats]:
        return [pitch_of(salience) for salience in self._pitch.salience([clip.mel for clip in clips])]

    def _analyse_targets(self, clips: list[_Prepared]) -> list[Analysis]:
        return [{"pitch_hz": pitch_hz} for pitch_hz in self._track(clips)]

    def _analyse_sources(self, clips: list[_Prepared]) -> list[Analysis]:
        pitches = self._track(clips)
        contents = self._content.encode([clip.audio for clip in clips])
        analyses: list[Analysis] = []
        for clip, pitch_hz, content in zip(clips, pitches, contents, strict=True):
            source = clip.audio[CONTEXT_SAMPLES:-CONTEXT_SAMPLES]
            analysis = {
                "samples": np.array(len(source)),
                "pitch_hz": pitch_hz[CONTEXT_FRAMES:-CONTEXT_FRAMES],
                "padded_pitch_hz": pitch_hz,
                "loudness": loudness(source, RATE),
            }
            analyses.append(analysis | content)
        return analyses


def _prepare_source(audio: Audio, before: int = 0, after: int = 0) -> _Prepared:
    padded = np.pad(high_pass(audio), (CONTEXT_SAMPLES - before, CONTEXT_SAMPLES - after), "reflect")
    return _Prepared(padded, log_mel(padded))


def _prepare_target(audio: Audio) -> _Prepared:
    filtered = high_pass(audio)
    return _Prepared(filtered, log_mel(filtered))


def own_content(analysis: Analysis, version: str) -> Floats:
    """The content of a source itself, without the mirrored context around it."""
    first = CONTEXT_FRAMES // 2
    return analysis[version][first : first + math.ceil(int(analysis["samples"]) / (2 * HOP))]


def loudness(audio: Audio, rate: int) -> Floats:
    """The RMS of one-second windows, centred on every half second."""
    half = rate // 2
    padded = np.pad(audio, (half, half - len(audio) % half))
    power = np.square(padded).reshape(-1, half).mean(axis=1)
    return np.sqrt((power[:-1] + power[1:]) / 2)
