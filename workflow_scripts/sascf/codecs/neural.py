"""What the codecs on the engine share: an encoder, a quantiser and a decoder, run by any backend."""

import copy
from abc import abstractmethod
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Self

import torch
from torch import Tensor

from sascf.audio.signal import Audio
from sascf.codecs.base import Codec
from sascf.codecs.spec import Spec
from sascf.engine.backends.base import Backend
from sascf.engine.backends.choice import backend_for
from sascf.engine.backends.reference import ReferenceBackend
from sascf.engine.checkpoint import Weights
from sascf.engine.devices import choose_device
from sascf.engine.layers import Layer
from sascf.engine.precision import LOUD_DBFS, QUIET_DBFS, QUIET_SHARE, Probe, calibrated, speech_like
from sascf.engine.quantizer import ResidualQuantizer
from sascf.errors import SascfError


class NeuralCodec(Codec):
    """Latents are `[channels, frames]` and codes `[codebooks, frames]`, one per clip."""

    encoder: Layer
    quantizer: ResidualQuantizer
    decoder: Layer
    least_samples = 1

    def __init__(
        self,
        spec: Spec,
        files: list[Path],
        device: str,
        read_weights: Callable[[Path, torch.device], Weights] = Weights.read,
        **options: float,
    ) -> None:
        super().__init__(spec, files, device)
        self.torch_device = choose_device(device)
        self.device = self.torch_device.type
        self._read_weights = read_weights
        self.build(files, **options)
        self.use(backend_for(self.torch_device))

    @abstractmethod
    def build(self, files: list[Path], **options: float) -> None:
        """Set `encoder`, `quantizer` and `decoder`, from what `read` returns for the files."""

    def codebooks_for(self, options: Mapping[str, float], available: int) -> int:
        """How many of a checkpoint's codebooks give the bitrate in the options. Without one, all of them."""
        if "kbps" not in options or not self.spec.codebooks:
            return available
        if available != self.spec.codebooks.count:
            raise SascfError(
                f"These weights have {available} codebooks and {self.spec.name} has {self.spec.codebooks.count}, so "
                "their bitrates differ. Use the published files, or leave out kbps."
            )
        return self.spec.codebooks.needed_for(options["kbps"])

    def read(self, file: Path) -> Weights:
        return self._read_weights(file, self.torch_device)

    def analyse(self, clip: Tensor) -> Tensor:
        """The encoder's input for a waveform."""
        return clip[None]

    def synthesise(self, decoded: Tensor, clip: Tensor) -> Tensor:
        """The waveform for the decoder's output."""
        return decoded[0, : len(clip)]

    def use(self, backend: Backend, *, probe_s: float = 1.0) -> None:
        """Run on this backend from now on, at its fastest precision that is close enough for these weights."""
        if len(backend.precisions) > 1:
            backend = calibrated(backend, self.probe(probe_s))
        self._adopt(backend)

    def on(self, backend: Backend) -> Self:
        """A twin that shares these weights and runs on another backend, at the precision which that has now."""
        twin = copy.copy(self)
        twin._adopt(backend)
        return twin

    def _adopt(self, backend: Backend) -> None:
        self.backend = backend
        self.group_s = backend.group_s
        self.precision = backend.precision

    def reset_precision(self) -> None:
        self.backend.widest_used = self.precision = self.backend.precision

    @torch.inference_mode()
    def probe(self, seconds: float) -> Probe:
        """A function that returns a backend's latents and waveforms for loud and quiet speech-like audio.

        A near-tied code may flip with any rounding, so every backend's decoder is given the same codes.
        """
        exact = self.on(ReferenceBackend(self.torch_device))
        loud = speech_like(seconds, self.sample_rate, level_dbfs=LOUD_DBFS)
        quiet = speech_like(QUIET_SHARE * seconds, self.sample_rate, level_dbfs=QUIET_DBFS, seed=1)
        clips = exact.backend.upload([loud, quiet])
        codes = exact.quantize(exact.encode(clips))

        def outputs(backend: Backend) -> list[Tensor]:
            twin = self.on(backend)
            return [*twin.encode(clips), *twin.decode(codes, clips)]

        return outputs

    def encode(self, clips: list[Tensor]) -> list[Tensor]:
        return self.backend.run(self.encoder, [self.analyse(clip) for clip in clips])

    def quantize(self, latents: list[Tensor]) -> list[Tensor]:
        frames = torch.cat([latent.T for latent in latents])
        codes = self.quantizer.encode(frames.T, self.backend)
        return list(codes.split([latent.shape[1] for latent in latents], dim=1))

    def decode(self, codes: list[Tensor], clips: list[Tensor]) -> list[Tensor]:
        quantized = self.quantizer.decode(torch.cat(codes, dim=1), self.backend)
        decoded = self.backend.run(self.decoder, quantized.split([each.shape[1] for each in codes], dim=1))
        return [self.synthesise(output, clip) for output, clip in zip(decoded, clips, strict=True)]

    def transmit(self, clips: list[Audio]) -> list[Audio]:
        lengths = [len(clip) for clip in clips]
        if min(lengths) < self.least_samples:
            raise SascfError(f"{self.spec.name} needs {self.least_samples} samples or more. resynthesize pads for you.")

        def transmit_batch(indices: list[int]) -> list[Audio]:
            batch = self.backend.upload([clips[index] for index in indices])
            codes = self.quantize(self.encode(batch))
            return self.backend.download(self.decode(codes, batch))

        outputs = self.backend.batcher.map(transmit_batch, lengths)
        self.precision = self.backend.widest_used
        return outputs
