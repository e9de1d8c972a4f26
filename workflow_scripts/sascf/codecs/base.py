"""The codec interface, and the steps that keep a fake aligned with its source."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from sascf.audio.bands import band_of, within_band
from sascf.audio.signal import Audio, as_mono, check_rate, fit_length, resample, resampled_length
from sascf.codecs.spec import Spec
from sascf.concurrency import map_in_threads, padded_groups, prefetch
from sascf.errors import SascfError

if TYPE_CHECKING:
    from torch import Tensor

Recording = tuple[Audio, int]  # mono samples, and their rate in Hz
Source = Recording | Callable[[], Recording]  # a function is called in a worker thread, to read the recording


@dataclass(frozen=True)
class _Job:
    """One source on its way through a codec."""

    source: Audio
    source_rate: int
    output_rate: int
    samples: int  # the source's length at the codec's rate
    level: float  # what `measure_level` found
    model_input: Audio


class Codec(ABC):
    """Passes audio through a model, so that only the model tells the fake from its source.

    A subclass supplies `transmit`, and says how the model shifts and shortens its input.

    Attributes:
        sample_rate: The model's own rate, in Hz.
        device: `cpu` or `cuda`.
        precision: The widest arithmetic that the latest `resynthesize` or `resynthesize_many` has needed so far. On a
            GPU it can widen while clips go through, so read it after the last one.
    """

    delay_samples = 0
    is_aligned = True  # unless its delay had to be measured, and could not be
    group_s = 0.0  # how much audio `transmit` would like at once
    device = "cpu"
    precision = "float32"

    def __init__(self, spec: Spec, files: list[Path], device: str) -> None:
        self.spec = spec
        self.sample_rate = spec.sample_rate

    @abstractmethod
    def transmit(self, clips: list[Audio]) -> list[Audio]:
        """Encode and decode clips at `sample_rate`, each on its own. Lengths may differ, and may change."""

    def input_length(self, samples: int) -> int:
        """The input length at which the model returns at least `samples`."""
        return samples

    def measure_level(self, clip: Audio) -> float:
        """For a model that wants its input at one level: what `condition` and `restore` need to know of the clip."""
        return 0.0

    def condition(self, clip: Audio, level: float) -> Audio:
        """The model's input for this clip."""
        return clip

    def restore(self, fake: Audio, level: float) -> Audio:
        """Undo `condition`."""
        return fake

    def reset_precision(self) -> None:  # noqa: B027
        """Forget that earlier clips needed a wider precision."""

    def find_delay(self, speech: Sequence[Recording]) -> float | None:
        """If the model's delay is not known, measure it on this speech, remove it from now on, and return it in ms."""
        return None

    def set_delay(self, delay_ms: float | None) -> None:  # noqa: B027
        """Take what `find_delay` once returned, and measure nothing."""

    def roundtrip(self, batch: Tensor) -> Tensor:
        """Run the bare model, with no resampling, delay removal, tail padding or loudness step.

        Args:
            batch: `[clips, samples]` at `sample_rate`, with full scale at 1, on any device.

        Returns:
            `[clips, samples]` in float32, on the same device. A model that works in frames may return a few samples
            more or fewer than it was given.

        Raises:
            SascfError: If the batch is empty, has another shape, is not finite, or is too long or short for the model.

        >>> import sascf, torch
        >>> codec = sascf.load_codec("GL")
        >>> codec.roundtrip(0.1 * torch.randn(2, codec.sample_rate)).shape
        torch.Size([2, 16000])
        """
        import torch

        if not isinstance(batch, torch.Tensor) or batch.ndim != 2 or not batch.numel():
            raise SascfError("roundtrip takes a non-empty tensor of [clips, samples]. For arrays, use resynthesize.")
        self._check_length(batch.shape[1], self.sample_rate)
        clips = [as_mono(clip) for clip in batch.detach().float().cpu().numpy()]
        return torch.from_numpy(np.stack(self.transmit(clips))).to(batch.device)

    def resynthesize(self, audio: ArrayLike, rate: int) -> Audio:
        """Pass one clip through the codec, as the factory does.

        Args:
            audio: `[samples]` or `[samples, channels]`. Floats have full scale at 1, and signed integers are PCM.
            rate: The audio's sample rate in Hz. It need not be the codec's.

        Returns:
            The fake: mono float32 `[samples]`, with the source's rate and length, and lined up with it within 2 ms.

        Raises:
            SascfError: If the audio is empty, not finite, or longer than `spec.longest_s` seconds.

        >>> import numpy as np, sascf
        >>> tone = 0.1 * np.sin(2 * np.pi * 220 * np.arange(22050) / 44100)
        >>> fake = sascf.load_codec("GL").resynthesize(tone, 44100)
        >>> fake.shape, fake.dtype
        ((22050,), dtype('float32'))
        """
        self.reset_precision()
        job = self._prepare((as_mono(audio), check_rate(rate)), output_rate=None)
        (output,) = self.transmit([job.model_input])
        return self._finish((job, output))

    def resynthesize_many(self, sources: Iterable[Source], output_rate: int | None = None) -> Iterator[Audio]:
        """`resynthesize` for a stream of sources, in order, at `output_rate` or else at each source's own rate.

        While the model runs, the job's other threads prepare the next sources and finish the last fakes. A source that
        is a function is read in those threads too.
        """
        self.reset_precision()
        jobs = map_in_threads(partial(self._prepare, output_rate=output_rate), sources)
        groups = padded_groups(jobs, lambda job: job.samples, limit=self.group_s * self.sample_rate)
        transmitted: Iterator[list[tuple[_Job, Audio]]] = map(self._transmit_group, prefetch(groups))
        if self.device == "cuda":  # nor does a GPU wait for the caller to store its output
            transmitted = prefetch(transmitted, self._gpu_thread)
        yield from map_in_threads(self._finish, chain.from_iterable(transmitted))

    @cached_property
    def _gpu_thread(self) -> ThreadPoolExecutor:
        """One for the codec's life: cuDNN keeps its plans per thread, and does not free them when a thread ends."""
        return ThreadPoolExecutor(1)

    def _prepare(self, source: Source, output_rate: int | None) -> _Job:
        audio, rate = source() if callable(source) else source
        self._check_length(len(audio), rate)
        clip = resample(audio, rate, self.sample_rate)
        level = self.measure_level(clip)
        input_length = self.input_length(len(clip) + self.delay_samples)
        return _Job(
            source=audio,
            source_rate=rate,
            output_rate=output_rate or rate,
            samples=len(clip),
            level=level,
            model_input=fit_length(self.condition(clip, level), input_length),
        )

    def _transmit_group(self, jobs: list[_Job]) -> list[tuple[_Job, Audio]]:
        outputs = self.transmit([job.model_input for job in jobs])
        return list(zip(jobs, outputs, strict=True))

    def _finish(self, transmitted: tuple[_Job, Audio]) -> Audio:
        """The fake for a job, from the model's output. Every fake meets its source here."""
        job, output = transmitted
        if not np.isfinite(output).all():
            raise SascfError(f"{self.spec.name} returned NaN or infinity. Check its weights.")
        aligned = output[self.delay_samples :][: job.samples]
        fake = resample(self.restore(aligned, job.level), self.sample_rate, job.output_rate)
        fake = fake[: resampled_length(len(job.source), job.source_rate, job.output_rate)]
        if band := band_of(job.source, job.source_rate, job.output_rate):  # a band that it lacks would mark the fake
            return within_band(fake, resample(job.source, job.source_rate, job.output_rate), job.output_rate, band)
        return fake

    def _check_length(self, samples: int, rate: int) -> None:
        if not samples:
            raise SascfError("The audio is empty. Pass at least one sample.")
        if samples > self.spec.longest_s * rate:
            raise SascfError(
                f"The audio lasts {samples / rate:.0f} s, and {self.spec.name} takes at most {self.spec.longest_s:g} s "
                "at a time. Cut it into shorter clips."
            )


def round_up(samples: int, step: int) -> int:
    """The least multiple of `step` that holds `samples`."""
    return samples + -samples % step
