"""What sascf adds to a codec from outside: padding, a check of each output, and the removal of its delay."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from sascf.audio.signal import HIGHEST_RATE, LOWEST_RATE, Audio, peak, resample
from sascf.codecs.base import Codec, Recording, Source
from sascf.codecs.outside import delay
from sascf.codecs.outside.processes import Fault
from sascf.codecs.outside.settings import CustomCodec
from sascf.codecs.spec import Spec
from sascf.errors import SascfError

_TAIL_S = 0.25  # of silence after each clip, since codecs drop or blank their last frame
_AUDIBLE_PEAK = 10 ** (-60 / 20)
_TIMED_CLIP_S = 10  # what `timeout_s` is for. A longer clip gets more time


class Runner(Protocol):
    sample_rate: int  # 0 if the codec does not state one
    device: str

    def run(self, clip: Audio, timeout_s: float) -> Audio:
        """Raises `Fault`."""


class OutsideCodec(Codec):
    precision = "(its own precision)"

    def __init__(self, name: str, spec: Spec, start: Callable[[], Runner], entry: CustomCodec) -> None:
        self._name, self._entry = name, entry
        with self._faults_named():
            self._runner = start()
            rate = _agreed_rate(self._runner.sample_rate, spec.sample_rate)
        super().__init__(replace(spec, name=name, sample_rate=rate), [], self._runner.device)
        self.device = self._runner.device
        self._lead_samples = 0  # of silence before each clip, for a codec whose output comes early
        self._was_measured = self.is_aligned = False
        if entry.delay_ms is not None:
            self.set_delay(entry.delay_ms)

    def set_delay(self, delay_ms: float | None) -> None:
        samples = round((delay_ms or 0) * self.sample_rate / 1000)
        self.delay_samples, self._lead_samples = max(samples, 0), max(-samples, 0)
        self._was_measured, self.is_aligned = True, delay_ms is not None

    def find_delay(self, speech: Sequence[Recording]) -> float | None:
        if self._entry.delay_ms is not None:
            return self._entry.delay_ms
        clips = [resample(audio[: delay.LONG_CLIP_S * rate], rate, self.sample_rate) for audio, rate in speech]
        with self._faults_named():
            delay_ms = delay.measure_ms(self._run, clips, self.sample_rate)
        self.set_delay(delay_ms)
        return delay_ms

    def resynthesize(self, audio: ArrayLike, rate: int) -> Audio:
        self._measure_once()
        return super().resynthesize(audio, rate)

    def resynthesize_many(self, sources: Iterable[Source], output_rate: int | None = None) -> Iterator[Audio]:
        self._measure_once()
        return super().resynthesize_many(sources, output_rate)

    def _measure_once(self) -> None:
        """A caller who has offered no speech gets the delay on synthetic speech, and never that of a first clip."""
        if not self._was_measured:
            self.find_delay([])

    def condition(self, clip: Audio, level: float) -> Audio:
        return np.pad(clip, (self._lead_samples, 0))

    def input_length(self, samples: int) -> int:
        return self._lead_samples + samples + round(_TAIL_S * self.sample_rate)

    def transmit(self, clips: list[Audio]) -> list[Audio]:
        with self._faults_named():
            return [self._run(clip, may_lose=self.input_length(0)) for clip in clips]

    def _run(self, clip: Audio, may_lose: int) -> Audio:
        """`may_lose` is how many of the clip's samples are padding."""
        seconds = len(clip) / self.sample_rate
        output = self._runner.run(clip, self._entry.timeout_s * max(1, seconds // _TIMED_CLIP_S))
        if not len(output):
            raise Fault("returned empty audio. Try it by hand.")
        if not np.isfinite(output).all():
            raise Fault("returned NaN or infinity. Check its code and weights, also on silence.")
        if not output.any() and peak(clip) > _AUDIBLE_PEAK:
            raise Fault("returned only zeros for a clip that is not silent. Try it by hand.")
        if not -may_lose <= len(output) - len(clip) <= self.delay_samples + delay.LONGEST_S * self.sample_rate:
            raise Fault(
                f"returned {len(output) / self.sample_rate:.2f} s of audio for {seconds:.2f} s. It must return the "
                f"whole clip, at its sample_rate of {self.sample_rate} Hz."
            )
        return output

    @contextmanager
    def _faults_named(self) -> Iterator[None]:
        try:
            yield
        except Fault as fault:
            raise SascfError(f"Codec {self._name} {fault}") from None


def _agreed_rate(own: int, configured: int) -> int:
    if own and configured and own != configured:
        raise Fault(f"runs at {own} Hz, but its entry says {configured}. Correct sample_rate.")
    if not LOWEST_RATE <= (own or configured) <= HIGHEST_RATE:
        raise Fault("does not state its rate. Give its function or class an attribute sample_rate, in Hz.")
    return own or configured
