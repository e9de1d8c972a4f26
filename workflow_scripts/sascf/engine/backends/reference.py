"""PyTorch's stock operators, one layer and one clip at a time.

This defines what each layer means. It is the baseline of tests and benchmarks, and serves GPUs that Triton cannot.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from sascf.engine import layers
from sascf.engine.backends.base import Backend, Clips
from sascf.engine.batching import Batcher
from sascf.engine.devices import tensor_cores


class ReferenceBackend(Backend):
    name = "reference"

    def __init__(self, device: torch.device) -> None:
        super().__init__(device, Batcher(samples_at_once=0))
        if device.type == "cuda":
            self.precisions = ("float16", "tf32", "float32")

    def compute(
        self, network: layers.Layer, clips: Clips, *, sides: Clips = (), precision: str = "float32"
    ) -> list[Tensor]:
        outputs = []
        in_halves = torch.autocast(self.device.type, torch.float16, enabled=precision == "float16")
        with tensor_cores(precision != "float32"), in_halves:
            for index, clip in enumerate(clips):
                side = sides[index][None] if sides else None
                output = _apply(network, clip[None], side)[0].float()
                outputs.append(output.squeeze(1) if output.ndim == 3 else output)
        return outputs


def evaluate(network: layers.Layer, clip: Tensor) -> Tensor:
    """One clip's output in float32, for values that are worked out once while a model loads."""
    return ReferenceBackend(clip.device).compute(network, [clip])[0]


def _apply(layer: layers.Layer, x: Tensor, side: Tensor | None) -> Tensor:
    """`x` is `[1, channels, time]` or `[1, channels, frequency, time]`."""
    match layer:
        case layers.Chain():
            for each in layer.layers:
                x = _apply(each, x, side)
            return x
        case layers.Sum():
            total = _apply(layer.branches[0], x, side)
            for branch in layer.branches[1:]:
                total = total + _apply(branch, x, side)
            return total
        case layers.AddSide() if side is not None:
            return x + _apply(layer.branch, side, None)
        case layers.Conv():
            return _convolve(layer, x)
        case layers.ConvTranspose() if layer.planar:
            strides = (layer.bin_stride, layer.stride)
            return F.conv_transpose2d(x, layer.weight, layer.bias, strides, groups=layer.groups)
        case layers.ConvTranspose():
            return F.conv_transpose1d(x, layer.weight, layer.bias, layer.stride)
        case layers.Trim():
            x = x[..., layer.before : x.shape[-1] - layer.after]
            return x if layer.bins is None else x[:, :, layer.bins]
        case layers.Reshape():
            return x[:, :, None] if x.ndim == 3 else x.squeeze(2)
        case layers.GroupNorm():
            return F.group_norm(x, layer.groups, layer.gain, layer.offset, layer.epsilon)
        case layers.SkipLstm():
            steps = x.permute(2, 0, 1)
            hidden, _ = layer.module(steps)
            return (hidden + steps.repeat(1, 1, layer.directions)).permute(1, 2, 0)
        case layers.Elu():
            return F.elu(x)
        case layers.Tanh():
            return torch.tanh(x)
        case layers.LeakyRelu():
            return F.leaky_relu(x, layer.slope)
        case layers.Snake():
            sine = torch.sin(_per_channel(layer.alpha, x) * x)
            return x + _per_channel(layer.inverse_alpha, x) * sine.pow(2)
        case layers.ChannelAffine():
            return x * _per_channel(layer.gain, x) + _per_channel(layer.offset, x)
        case layers.Divide():
            return x / layer.divisor
    raise TypeError(f"The reference backend cannot run {type(layer).__name__} here.")


def _per_channel(values: Tensor, x: Tensor) -> Tensor:
    return values[:, None] if x.ndim == 3 else values[:, None, None]


def _convolve(conv: layers.Conv, x: Tensor) -> Tensor:
    before, after = conv.padding.amounts(x.shape[-1], conv.stride)
    if conv.planar:
        x = _pad(x, (before, after, conv.bin_padding.before, conv.bin_padding.after), reflect=conv.padding.reflect)
        strides = (conv.bin_stride, conv.stride)
        return F.conv2d(x, conv.weight, conv.bias, strides, dilation=(1, conv.dilation), groups=conv.groups)
    if before == after and not conv.padding.reflect:
        return F.conv1d(x, conv.weight, conv.bias, conv.stride, padding=before, dilation=conv.dilation)
    x = _pad(x, (before, after), reflect=conv.padding.reflect)
    return F.conv1d(x, conv.weight, conv.bias, conv.stride, dilation=conv.dilation)


def _pad(x: Tensor, amounts: tuple[int, ...], *, reflect: bool) -> Tensor:
    """`amounts` is in `F.pad`'s order, which begins with time."""
    if not any(amounts):
        return x
    if not reflect:
        return F.pad(x, amounts)
    missing = max(amounts[:2]) + 1 - x.shape[-1]
    if missing <= 0:
        return F.pad(x, amounts, mode="reflect")
    long_enough = F.pad(x, (0, missing))
    return F.pad(long_enough, amounts, mode="reflect")[..., :-missing]
