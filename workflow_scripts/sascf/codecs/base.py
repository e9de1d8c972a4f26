"""The codec interface, and the steps that keep a fake aligned with its source."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from sascf.audio.signal import Audio, as_mono, check_rate, fit_length, resample, resampled_length
from sascf.codecs.registry import Spec
from sascf.concurrency import prefetch
from sascf.errors import SascfError

if TYPE_CHECKING:
    from torch import Tensor


class Codec(ABC):
    """A subclass supplies `transmit`, and says how the model shifts and shortens its input."""

    delay_samples = 0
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

    def condition(self, clip: Audio) -> Audio:
        """The model's input for this clip."""
        return clip

    def restore(self, fake: Audio, clip: Audio) -> Audio:
        """Undo `condition`."""
        return fake

    def roundtrip(self, batch: Tensor) -> Tensor:
        """The bare model on `[clips, samples]` at `sample_rate`: no delay removal, tail padding or loudness step."""
        import torch

        if not isinstance(batch, torch.Tensor) or batch.ndim != 2 or not batch.numel():
            raise SascfError("roundtrip takes a non-empty tensor of [clips, samples]. For arrays, use resynthesize.")
        self._check_length(batch.shape[1], self.sample_rate)
        clips = [as_mono(clip) for clip in batch.detach().float().cpu().numpy()]
        return torch.from_numpy(np.stack(self.transmit(clips))).to(batch.device)

    def resynthesize(self, audio: ArrayLike, rate: int) -> Audio:
        """The audio through the codec: mono, at the same rate and length, and lined up with it."""
        return next(self.resynthesize_many([(as_mono(audio), check_rate(rate))]))

    def resynthesize_many(
        self, sources: Iterable[tuple[Audio, int]], output_rate: int | None = None
    ) -> Iterator[Audio]:
        """`resynthesize` for a stream of (audio, rate), in order. The next sources are read while the model runs."""
        groups = prefetch(self._prepared_groups(sources, output_rate))
        results = ((group, self.transmit([model_input for model_input, *_ in group])) for group in groups)
        for group, outputs in prefetch(results) if self.device == "cuda" else results:  # nor does a GPU wait for output
            for output, (_, clip, rate, samples) in zip(outputs, group, strict=True):
                if not np.isfinite(output).all():
                    raise SascfError(f"{self.spec.name} returned NaN or infinity. Check its weights.")
                fake = self.restore(output[self.delay_samples :][: len(clip)], clip)
                yield resample(fake, self.sample_rate, rate)[:samples]

    def _prepared_groups(
        self, sources: Iterable[tuple[Audio, int]], output_rate: int | None
    ) -> Iterator[list[tuple[Audio, Audio, int, int]]]:
        group: list[tuple[Audio, Audio, int, int]] = []
        longest = 0
        for audio, rate in sources:
            self._check_length(len(audio), rate)
            clip = resample(audio, rate, self.sample_rate)
            longest = max(longest, len(clip))
            if group and (len(group) + 1) * longest > self.group_s * self.sample_rate:  # batches pad to the longest
                yield group
                group, longest = [], len(clip)
            model_input = fit_length(self.condition(clip), self.input_length(len(clip) + self.delay_samples))
            new_rate = output_rate or rate
            group.append((model_input, clip, new_rate, resampled_length(len(audio), rate, new_rate)))
        if group:
            yield group

    def _check_length(self, samples: int, rate: int) -> None:
        if not samples:
            raise SascfError("The audio is empty. Pass at least one sample.")
        if samples > self.spec.longest_s * rate:
            raise SascfError(
                f"The audio lasts {samples / rate:.0f} s, and {self.spec.name} takes at most {self.spec.longest_s:g} s "
                "at a time. Cut it into shorter clips."
            )


def round_up(samples: int, step: int) -> int:
    return -(-samples // step) * step
