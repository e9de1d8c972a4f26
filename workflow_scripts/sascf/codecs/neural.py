"""What the codecs on the engine share: encoder, quantiser and decoder, on a CPU or a GPU."""

from __future__ import annotations

from abc import abstractmethod
from pathlib import Path

import torch
from torch import Tensor

from sascf.audio.signal import Audio
from sascf.codecs.base import Codec
from sascf.codecs.registry import Spec
from sascf.engine import devices
from sascf.engine.layers import Layer
from sascf.engine.quantizer import ResidualQuantizer
from sascf.errors import SascfError

_CPU_GROUP_S, _GPU_GROUP_S = 160, 1280
_GPU_BYTES_PER_SAMPLE = 4096  # a first guess, which out-of-memory errors correct


class NeuralCodec(Codec):
    """Latents are `[channels, frames]` and codes `[codebooks, frames]`, one per clip."""

    encoder: Layer
    quantizer: ResidualQuantizer
    decoder: Layer
    least_samples = 1

    def __init__(self, spec: Spec, files: list[Path], device: str, **options: float) -> None:
        super().__init__(spec, files, device)
        self.torch_device = devices.choose_device(device)
        self.device = self.torch_device.type
        self.build(files, **options)
        self.fast = self.device == "cpu"  # false selects PyTorch's stock operators
        self.group_s = _CPU_GROUP_S
        self._batcher: devices.Batcher | None = None
        if self.device == "cuda":
            self.use_batches()

    @abstractmethod
    def build(self, files: list[Path], **options: float) -> None:
        """Set `encoder`, `quantizer` and `decoder`, on `torch_device`."""

    def analyse(self, clip: Tensor) -> Tensor:
        """The encoder's input for a waveform."""
        return clip[None]

    def synthesise(self, decoded: Tensor, clip: Tensor) -> Tensor:
        """The waveform for the decoder's output."""
        return decoded[0, : len(clip)]

    def encode(self, clips: list[Tensor]) -> list[Tensor]:
        return self._run(self.encoder, [self.analyse(clip) for clip in clips])

    def quantize(self, latents: list[Tensor]) -> list[Tensor]:
        codes = self.quantizer.encode(torch.cat([latent.T for latent in latents]).T, fast=self.fast)
        return list(codes.split([latent.shape[1] for latent in latents], dim=1))

    def decode(self, codes: list[Tensor], clips: list[Tensor]) -> list[Tensor]:
        decoded = self._run(self.decoder, [self.quantizer.decode(each) for each in codes])
        return [self.synthesise(output, clip) for output, clip in zip(decoded, clips, strict=True)]

    def transmit(self, clips: list[Audio]) -> list[Audio]:
        if min(map(len, clips)) < self.least_samples:
            raise SascfError(f"{self.spec.name} needs {self.least_samples} samples or more. resynthesize pads for you.")

        def run(indices: list[int]) -> list[Tensor]:
            batch = [torch.tensor(clips[index], device=self.torch_device) for index in indices]
            return self.decode(self.quantize(self.encode(batch)), batch)

        if self._batcher is None:
            with torch.inference_mode():
                return [output.numpy() for output in run(list(range(len(clips))))]
        with devices.tensor_cores(self.precision != "float32"):
            return [output.numpy() for output in self._batcher.map(run, [len(clip) for clip in clips])]

    def use_batches(self) -> None:
        """Work as on a GPU: stock operators, batches, and the fastest precision that is close enough."""
        self.fast, self.group_s = False, _GPU_GROUP_S
        self._batcher = devices.Batcher(self.torch_device, _GPU_BYTES_PER_SAMPLE)
        noise = torch.randn(self.sample_rate, generator=torch.Generator().manual_seed(0)).to(self.torch_device)
        clips = [0.1 * noise, 0.001 * noise]
        codes = self.quantize(self.encode(clips))

        def probe(precision: str) -> list[Tensor]:
            self.precision = precision
            return [*self.encode(clips), *self.decode(codes, clips)]

        self.precision = devices.fastest_precision(probe)

    def _run(self, network: Layer, inputs: list[Tensor]) -> list[Tensor]:
        with devices.half_precision(self.torch_device, self.precision):
            outputs = [output.float() for output in network.run(inputs, fast=self.fast)]
        if self.precision == "float16" and not torch.stack(outputs).isfinite().all():  # louder than the probe
            return network.run(inputs, fast=self.fast)
        return outputs
