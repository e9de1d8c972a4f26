"""What all converters share. A source is analysed once, and any number of voices convert from the analysis."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from sascf.audio.signal import Audio
from sascf.errors import SascfError
from sascf.voices.catalogue import HOP, RATE, ConversionSettings, VoiceFiles
from sascf.voices.segments import fade_in_from, segments

Floats = NDArray[np.float32]
Analysis = Mapping[str, NDArray[Any]]  # always with `pitch_hz` (0 where unvoiced) and `samples`

_CUTOFF_HZ, _ORDER = 48, 5
_EDGE_SAMPLES = 3 * (_ORDER + 1)
_RINGING_SAMPLES = RATE // 4
_FADE_SAMPLES = 2 * HOP


class Heard(NamedTuple):
    audio: Audio  # at 16 kHz
    analysis: Analysis


@dataclass(frozen=True)
class Target:
    """Whom a converter imitates."""

    speech: Sequence[Analysis]  # of that speaker's own recordings, if there are any
    voice: VoiceFiles | None = None
    speaker_id: int | None = None  # if `voice` is a base model. Then `speech` is analysed in full, as sources are


class Analyser(ABC):
    @abstractmethod
    def analyse(self, audio: Audio) -> Analysis:
        """All that any voice needs to know about a 16 kHz source. The high-pass is applied here."""

    def analyse_target(self, audio: Audio) -> Analysis:
        """The part of that which a converter reads from its target's speech."""
        return self.analyse(audio)

    def analyse_many(self, clips: Iterable[Audio]) -> Iterator[Analysis]:
        """`analyse` for each clip, in order. An analyser that gains from batches overrides this and the next."""
        return map(self.analyse, clips)

    def analyse_targets(self, clips: Iterable[Audio]) -> Iterator[Analysis]:
        return map(self.analyse_target, clips)


class Request(NamedTuple):
    """The arguments of one conversion."""

    analysis: Analysis
    source_median_hz: float | None
    seed: int


class Converter(ABC):
    sample_rate = RATE  # of what `convert_recording` returns
    device = "cpu"
    precision = "float32"  # on a GPU it can widen while clips go through, so read it after the last one

    def __init__(self, settings: ConversionSettings, target_median_hz: float | None) -> None:
        self.settings, self.target_median_hz = settings, target_median_hz

    @abstractmethod
    def convert(self, analysis: Analysis, source_median_hz: float | None, seed: int) -> Audio:
        """16 kHz audio that has the source's length and lines up with it."""

    def convert_many(self, requests: Iterable[Request]) -> Iterator[Audio]:
        """`convert` for each request, in order. A converter that gains from batches overrides this."""
        return (self.convert(*request) for request in requests)

    def convert_recording(self, chunks: Iterable[Audio], analyser: Analyser, seed: int) -> Iterator[Audio]:
        """16 kHz chunks of any total length, converted segment by segment. The first voiced one sets the shift."""
        source_hz, tail = None, np.zeros(0, np.float32)
        for number, (audio, before, after) in enumerate(segments(chunks)):
            analysis = analyser.analyse(audio)
            source_hz = source_hz or median_pitch_hz([analysis])
            fake = self.checked(self.convert(analysis, source_hz, seed + number), len(audio))[before:]
            fade_in_from(tail, fake)
            samples = len(fake) - after
            tail = fake[samples : samples + _FADE_SAMPLES]
            yield fake[:samples]

    def checked(self, fake: Audio, samples: int) -> Audio:
        """What `convert` returned for a source of so many samples, once it is sure to be usable."""
        name, fake = type(self).__name__, np.asarray(fake, np.float32)
        if fake.shape != (samples,):
            raise SascfError(f"{name} returned audio of shape {fake.shape} for {samples} samples. Tell its author.")
        if not np.isfinite(fake).all():
            raise SascfError(f"{name} returned NaN or infinity. Check its weights.")
        return fake

    def pitch_ratio(self, source_median_hz: float | None) -> float:
        if self.settings.semitones != "auto":
            return 2 ** (self.settings.semitones / 12)
        return self.target_median_hz / source_median_hz if self.target_median_hz and source_median_hz else 1.0


def median_pitch_hz(analyses: Iterable[Analysis]) -> float | None:
    """The median over all voiced frames, if there are any."""
    pitch_hz = np.concatenate([np.zeros(0), *(analysis["pitch_hz"] for analysis in analyses)])
    return float(np.median(pitch_hz[pitch_hz > 0])) if pitch_hz.any() else None


def high_pass(audio: Audio) -> Audio:
    """RVC's Butterworth filter for 16 kHz audio, run forwards and backwards.

    It is `scipy.signal.sosfiltfilt` done by FFT, edges included. SciPy's own rounds differently, which would change
    the last bit of some samples in most of knn's rows, and importing it costs every job 0.4 s.
    """
    if not len(audio):
        return audio
    padded = np.pad(audio.astype(np.float64), _EDGE_SAMPLES, "reflect", reflect_type="odd")
    forwards = _filter_once(padded)
    both_ways = _filter_once(forwards[::-1])[::-1]
    return both_ways[_EDGE_SAMPLES:-_EDGE_SAMPLES].astype(np.float32)


def _filter_once(signal: NDArray[np.float64]) -> NDArray[np.float64]:
    """It starts as if the first sample had always been there."""
    size = fft.next_fast_len(len(signal) + _RINGING_SAMPLES, real=True)
    spectrum = fft.rfft(signal - signal[0], size)
    return fft.irfft(spectrum * _butterworth(size), size)[: len(signal)]


@lru_cache(maxsize=1)
def _butterworth(size: int) -> NDArray[np.complex128]:
    """The response at each bin of an FFT: the analogue filter's, through the bilinear transform."""
    s = 1j * np.tan(np.pi * fft.rfftfreq(size)) / np.tan(np.pi * _CUTOFF_HZ / RATE)  # Laplace's; j at the cutoff
    poles = np.exp(1j * np.pi * (2 * np.arange(_ORDER) + _ORDER + 1) / (2 * _ORDER))  # on the left half circle
    return np.prod(s / (s - poles[:, None]), axis=0)


def centred_frames(audio: Audio, size: int) -> Floats:
    """`[len(audio) // HOP + 1, size]`, zero-padded at the ends."""
    return np.lib.stride_tricks.sliding_window_view(np.pad(audio, size // 2), size)[::HOP]


def nearest(queries: Floats, vectors: Floats, count: int) -> tuple[NDArray[np.intp], Floats]:
    """For each query, the rows of up to `count` nearest vectors, nearest first, and their squared distances."""
    count = min(count, len(vectors))
    squared_norms = np.einsum("ij,ij->i", vectors, vectors)
    scores = squared_norms - 2 * queries @ vectors.T  # the squared distance, less the query's own squared norm
    rows = np.argpartition(scores, count - 1, axis=1)[:, :count]
    squared = np.square(vectors[rows] - queries[:, None]).sum(2)  # again, since `scores` cancels for close pairs
    order = np.argsort(squared, axis=1, kind="stable")
    return np.take_along_axis(rows, order, 1), np.take_along_axis(squared, order, 1)


def weighted_mean(neighbours: Floats, distances: Floats) -> Floats:
    """`[queries, count, width]`, nearest first, averaged with weights 1/d². An exact match takes all the weight."""
    distances = np.maximum(distances, np.float32(1e-12))
    weights = np.square(distances[:, :1] / distances)
    shares = weights / weights.sum(1, keepdims=True)
    return np.einsum("qn,qnw->qw", shares, neighbours)
