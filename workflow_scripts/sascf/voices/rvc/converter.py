"""The second half of the WebUI's pipeline: converting an analysed source with one voice."""

import copy
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from sascf.audio.signal import Audio, amplitude, resample, resampled_length
from sascf.concurrency import map_in_threads, padded_groups, prefetch
from sascf.engine.backends.base import Backend
from sascf.engine.backends.choice import backend_for
from sascf.engine.devices import choose_device, tensor_cores
from sascf.engine.precision import LOUD_DBFS, QUIET_DBFS, QUIET_SHARE, Probe, calibrated
from sascf.errors import SascfError
from sascf.voices.base import RATE, Analyser, Analysis, Converter, Floats, Request, high_pass, median_pitch_hz
from sascf.voices.catalogue import ConversionSettings, VoiceFiles
from sascf.voices.rvc.analyser import CONTEXT_FRAMES, RvcAnalyser, loudness
from sascf.voices.rvc.index import Index, choose_index
from sascf.voices.rvc.synthesizer import DECODER_REACH, FLOW_REACH, Synthesizer
from sascf.voices.rvc.voice_file import CONTENT_WIDTHS, FRAME_RATE, Voice, read_voice
from sascf.voices.segments import SEGMENT_S, fade_in_from, segments

OVERLAP_FRAMES = 2  # made beyond the end, to fade into the next segment
_PRIOR_NOISE, _SINE_LEVEL, _VOICED_NOISE = 0.66666, 0.1, 0.003
_PITCH_RANGE_HZ = (50, 1100)
_PROBE_PITCH_HZ = 200


class Segment(NamedTuple):
    audio: Audio  # at the voice's rate, running `OVERLAP_FRAMES` past the source's last frame
    end_phase: float  # of the sine wave at the end of that frame, in turns


@dataclass(frozen=True)
class _Job:
    """What the networks read for one source, and what is needed afterwards."""

    analysis: Analysis
    features: Floats
    pitch_bins: NDArray[np.int64]
    flowed: slice  # the frames that the flow needs
    noise: Floats  # for those frames
    sine: Audio  # for the frames that the decoder needs
    end_phase: float


class RvcConverter(Converter):
    def __init__(
        self,
        voice: Voice,
        index: Index | None,
        settings: ConversionSettings,
        target_hz: float | None,
        *,
        backend: Backend | None = None,
    ) -> None:
        """A `backend` is used as it is. By default the device's own is calibrated for this voice."""
        super().__init__(settings, target_hz)
        self._name, self._index = voice.weights.source, index
        self.design = voice.design
        self.sample_rate = voice.design.sample_rate
        self.synthesizer = Synthesizer(voice.design, voice.weights, voice.speaker_id)
        self.device = voice.weights.device.type
        if backend:
            self.backend, self.precision = backend, backend.precision
        else:
            self.use(backend_for(voice.weights.device))

    @classmethod
    def load(
        cls, files: VoiceFiles, settings: ConversionSettings, target_hz: float | None, device: str
    ) -> RvcConverter:
        voice = read_voice(files.model, choose_device(device))
        index = choose_index(files.indexes if settings.index_rate else (), CONTENT_WIDTHS[voice.design.version])
        return cls(voice, index, settings, target_hz)

    def use(self, backend: Backend, *, probe_s: float = 1.0) -> None:
        """Run on this backend from now on, at its fastest precision that is close enough for this voice."""
        if len(backend.precisions) > 1:
            backend = calibrated(backend, self.probe(probe_s))
        self.backend = backend
        self.precision = backend.precision

    def on(self, backend: Backend) -> RvcConverter:
        """A twin that shares this voice and runs on another backend, at the precision which that has now."""
        twin = copy.copy(self)
        twin.backend, twin.precision = backend, backend.precision
        return twin

    def probe(self, seconds: float) -> Probe:
        """A function that returns a backend's decoding of a loud and a quiet latent."""
        random = np.random.default_rng(0)
        latents, sines = [], []
        for share, level_dbfs in ((1, LOUD_DBFS), (QUIET_SHARE, QUIET_DBFS)):
            frames = round(share * seconds * FRAME_RATE)
            gain = np.float32(amplitude(level_dbfs - LOUD_DBFS))
            latents.append(gain * random.standard_normal((self.design.latent, frames), np.float32))
            pitch_hz = np.full(frames, _PROBE_PITCH_HZ, np.float32)
            sines.append(excitation(pitch_hz, np.zeros(frames), self.sample_rate, random))

        def outputs(backend: Backend) -> list[Tensor]:
            return self.synthesizer.decoder(backend.upload(latents), backend.upload(sines), backend)

        return outputs

    def convert(self, analysis: Analysis, source_median_hz: float | None, seed: int) -> Audio:
        job = self._prepare_request(Request(analysis, source_median_hz, seed))
        return self._finish_request(self._synthesise([job])[0])

    def convert_many(self, requests: Iterable[Request]) -> Iterator[Audio]:
        """Retrieval and resampling run in the job's other threads, and the networks take clips in batches."""
        jobs = map_in_threads(self._prepare_request, requests)
        groups = padded_groups(jobs, lambda job: len(job.features), limit=self.backend.group_s * FRAME_RATE)
        synthesised: Iterator[list[tuple[_Job, Audio]]] = map(self._synthesise, prefetch(groups))
        if self.device == "cuda":  # a GPU does not wait for the caller to store its output
            synthesised = prefetch(synthesised)
        return map_in_threads(self._finish_request, chain.from_iterable(synthesised))

    def convert_recording(
        self, chunks: Iterable[Audio], analyser: Analyser, seed: int, segment_s: float = SEGMENT_S
    ) -> Iterator[Audio]:
        """At the voice's own rate. Each segment's sine wave continues the last one's, so they are faded in phase."""
        random = np.random.default_rng(seed)
        source_hz = phase = None
        tail = np.zeros(0, np.float32)
        for audio, before, after in segments(chunks, segment_s):
            analysis = cast(RvcAnalyser, analyser).analyse(audio, before, after)
            source_hz = source_hz or median_pitch_hz([analysis])
            converted, phase = self.segment(analysis, self.pitch_ratio(source_hz), random, phase)
            fade_in_from(tail, converted)
            samples = resampled_length(int(analysis["samples"]), RATE, self.sample_rate)
            tail = converted[samples:]
            yield converted[:samples]

    def segment(
        self, analysis: Analysis, pitch_ratio: float, random: np.random.Generator | None, phase: float | None = None
    ) -> Segment:
        """One piece of a longer recording. `phase` continues the piece before. Without `random` there is no noise."""
        ((job, decoded),) = self._synthesise([self._prepare(analysis, pitch_ratio, random, phase)])
        return Segment(self._finish(job, decoded), job.end_phase)

    def features(self, analysis: Analysis) -> Floats:
        """The content after retrieval, at 100 frames a second."""
        own = analysis[self.design.version]
        if self._index is None:
            return own.repeat(2, axis=0)
        change = self.settings.index_rate * (self._index.retrieve(own) - own)
        change = change.repeat(2, axis=0)
        if self.design.pitched and self.settings.protect < 0.5:
            unvoiced = analysis["padded_pitch_hz"][: len(change)] < 1
            change[unvoiced] *= self.settings.protect
        return own.repeat(2, axis=0) + change

    def _prepare_request(self, request: Request) -> _Job:
        ratio = self.pitch_ratio(request.source_median_hz)
        return self._prepare(request.analysis, ratio, np.random.default_rng(request.seed), phase=None)

    def _finish_request(self, synthesised: tuple[_Job, Audio]) -> Audio:
        job, decoded = synthesised
        fake = resample(self._finish(job, decoded), self.sample_rate, RATE)
        return high_pass(fake)[: int(job.analysis["samples"])]

    def _prepare(
        self, analysis: Analysis, pitch_ratio: float, random: np.random.Generator | None, phase: float | None
    ) -> _Job:
        features = self.features(analysis)
        pitch_hz = analysis["padded_pitch_hz"][: len(features)] * np.float32(pitch_ratio)
        first = CONTEXT_FRAMES
        last = first + resampled_length(int(analysis["samples"]), RATE, FRAME_RATE)
        # Attention reads all the context, but the flow and the decoder need only what is within their reach.
        decoded = slice(first - DECODER_REACH, last + OVERLAP_FRAMES + DECODER_REACH)
        flowed = slice(decoded.start - FLOW_REACH, decoded.stop + FLOW_REACH)

        turns = np.concatenate([[0], np.cumsum(pitch_hz / np.float64(FRAME_RATE))])  # at the start of each frame
        if phase is not None:
            turns += phase - turns[first]
        sine = excitation(pitch_hz[decoded], turns[decoded] % 1, self.sample_rate, random)
        shape = (self.design.latent, flowed.stop - flowed.start)
        noise = random.standard_normal(shape, np.float32) if random else np.zeros(shape, np.float32)
        return _Job(
            analysis=analysis,
            features=features,
            pitch_bins=pitch_bins(pitch_hz),
            flowed=flowed,
            noise=noise,
            sine=sine,
            end_phase=float(turns[last] % 1),
        )

    def _synthesise(self, jobs: list[_Job]) -> list[tuple[_Job, Audio]]:
        def synthesise_batch(indices: list[int]) -> list[Audio]:
            return self._run_networks([jobs[index] for index in indices])

        with tensor_cores(False):
            decoded = self.backend.batcher.map(synthesise_batch, [len(job.sine) for job in jobs])
        self.precision = self.backend.widest_used
        return list(zip(jobs, decoded, strict=True))

    def _run_networks(self, jobs: list[_Job]) -> list[Audio]:
        backend, networks = self.backend, self.synthesizer
        features = backend.upload([job.features for job in jobs])
        bins = backend.upload([job.pitch_bins for job in jobs])
        noises = backend.upload([job.noise for job in jobs])
        sines = backend.upload([job.sine for job in jobs])
        latents = []
        for job, prior, noise in zip(jobs, networks.prior(features, bins, backend), noises, strict=True):
            spread = prior.log_spread[:, job.flowed].exp() * _PRIOR_NOISE
            latents.append(prior.mean[:, job.flowed] + spread * noise)
        latents = [latent[:, FLOW_REACH:-FLOW_REACH] for latent in networks.flow(latents, backend)]
        return backend.download(networks.decoder(latents, sines, backend))

    def _finish(self, job: _Job, decoded: Audio) -> Audio:
        if not np.isfinite(decoded).all():
            raise SascfError(f"{self._name} returned NaN or infinity. Its weights are damaged: download it again.")
        hop = self.sample_rate // FRAME_RATE
        audio = decoded[DECODER_REACH * hop : -DECODER_REACH * hop]
        measured = max(len(job.features) - 2 * CONTEXT_FRAMES, 1) * hop  # all that the WebUI returns
        return audio * self._loudness_gain(job.analysis["loudness"], audio, measured)

    def _loudness_gain(self, wanted: Floats, audio: Audio, measured: int) -> Audio:
        """For each sample, the gain that moves the audio's loudness towards the source's."""
        positions = (np.arange(len(audio)) + 0.5) / measured
        source = _stretched(wanted, positions)
        own = _stretched(loudness(audio[:measured], self.sample_rate), positions)
        gain = (source / np.maximum(own, 1e-6)) ** (1 - self.settings.rms_mix)
        return gain.astype(np.float32)


def _stretched(levels: Floats, positions: NDArray[np.float64]) -> NDArray[np.float64]:
    """The levels interpolated at positions that run from 0 to 1."""
    return np.interp(positions * len(levels) - 0.5, np.arange(len(levels)), levels)


def pitch_bins(pitch_hz: Floats) -> NDArray[np.int64]:
    """Coarse pitch: 1 to 255, evenly spaced in mels."""
    lowest, highest = np.log1p(np.array(_PITCH_RANGE_HZ) / 700)
    mels = np.log1p(pitch_hz / 700)
    bins = 1 + 254 * (mels - lowest) / (highest - lowest)
    return np.rint(np.clip(bins, 1, 255)).astype(np.int64)


def excitation(
    pitch_hz: Floats, start_turns: NDArray[np.float64], rate: int, random: np.random.Generator | None
) -> Audio:
    """The decoder's side signal: a sine wave where the source is voiced, and noise elsewhere."""
    voiced = pitch_hz[:, None] > 0
    turns_per_sample = pitch_hz[:, None] / np.float64(rate)
    turns = start_turns[:, None] + turns_per_sample * np.arange(1, rate // FRAME_RATE + 1)
    wave = _SINE_LEVEL * voiced * np.sin(2 * np.pi * turns)
    if random:
        wave += np.where(voiced, _VOICED_NOISE, _SINE_LEVEL / 3) * random.standard_normal(wave.shape)
    return wave.astype(np.float32).ravel()
