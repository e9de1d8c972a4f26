"""The first layers of Wav2Vec2, HuBERT and WavLM, for short blocks of one length.

The three differ in a few optional parts, which show in the names of the weights. Those are transformers' names.
Running them here keeps transformers out of a saved detector, and lets the engine do the products.
"""

from collections.abc import Callable, Mapping
from functools import partial

import torch
import torch.nn.functional as F
from pydantic import Field, PositiveInt
from torch import Tensor

from sascf.engine.backends.base import Backend
from sascf.engine.layers import Conv
from sascf.storage.records import Record

Step = Callable[[Tensor], Tensor]

POSITIONAL = "encoder.pos_conv_embed"
POSITION_BIAS = "encoder.position_bias"  # WavLM's, worked out for a block's frames: [heads, frames, frames]
ACTIVATIONS: dict[str, Step] = {
    "gelu": F.gelu,
    "gelu_python": F.gelu,
    "gelu_new": partial(F.gelu, approximate="tanh"),
    "relu": F.relu,
    "selu": F.selu,
    "silu": F.silu,
    "swish": F.silu,
}
_TORCH_EPSILON = 1e-5  # of the norms for which a config has no say


class Architecture(Record):
    """What the shapes of the weights leave open."""

    strides: tuple[PositiveInt, ...]
    norms_over_time: bool  # the first convolution's channels; or else each convolution's frames are normalised
    norms_first: bool  # before a layer's attention and feed-forward parts, and not after them
    layers: int = Field(ge=1)
    heads: int = Field(ge=1)
    epsilon: float
    convolution_activation: str
    layer_activation: str


class _Parts:
    """Makes steps from the weights under one name. Products run on `engine`, or else on PyTorch's own operators."""

    def __init__(self, tensors: Mapping[str, Tensor], engine: Backend | None, name: str = "") -> None:
        self._tensors, self._engine, self._name = tensors, engine, name

    def __truediv__(self, name: object) -> _Parts:
        return _Parts(self._tensors, self._engine, f"{self._name}{name}.")

    def __getitem__(self, name: str) -> Tensor:
        return self._tensors[self._name + name]

    def get(self, name: str) -> Tensor | None:
        return self._tensors.get(self._name + name)

    def norm(self, epsilon: float = _TORCH_EPSILON) -> Step:
        """A layer norm, if the model has one here."""
        if (weight := self.get("weight")) is None:
            return lambda frames: frames
        return partial(F.layer_norm, normalized_shape=weight.shape, weight=weight, bias=self["bias"], eps=epsilon)

    def linear(self, *names: str) -> Step:
        """The linear layers of these names, with their outputs side by side."""
        weight, bias = (torch.cat([self[f"{name}.{part}"] for name in names]) for part in ("weight", "bias"))
        if (engine := self._engine) is None:
            return partial(F.linear, weight=weight, bias=bias)
        layer = Conv(weight[..., None], bias)
        return lambda frames: engine.run(layer, [frames.flatten(0, -2).T])[0].T.unflatten(0, frames.shape[:-1])

    def convolution(self, stride: int = 1, groups: int = 1) -> Step:
        """Unpadded, on `[blocks, time, channels]`."""
        weight, bias = self["conv.weight"], self.get("conv.bias")
        if (engine := self._engine) is None:
            return lambda frames: F.conv1d(frames.mT, weight, bias, stride, groups=groups).mT
        is_planar = groups > 1  # the engine has groups only with a frequency axis
        layer = Conv(weight[:, :, None] if is_planar else weight, bias, stride=stride, groups=groups)

        def convolve(frames: Tensor) -> Tensor:
            outputs = engine.run(layer, list(frames.mT[:, :, None] if is_planar else frames.mT))
            return outputs[0].T[None] if len(outputs) == 1 else torch.stack([output.T for output in outputs])

        return convolve


class _FirstConvolution:
    """With its norm over time folded in. The norm's statistics follow from those of the samples under the filter."""

    def __init__(self, parts: _Parts, stride: int) -> None:
        self._filters, self._stride = parts["conv.weight"][:, 0].double(), stride
        self._gain, self._bias = parts["layer_norm.weight"], parts["layer_norm.bias"]

    def __call__(self, samples: Tensor) -> Tensor:
        pieces = samples[..., 0].unfold(1, self._filters.shape[1], self._stride)
        pieces = pieces - pieces.mean(dim=1, keepdim=True)
        covariance = pieces.double().mT @ pieces.double() / pieces.shape[1]
        variance = (self._filters @ covariance * self._filters).sum(dim=2)
        filters = self._filters.T * (self._gain * torch.rsqrt(variance + _TORCH_EPSILON))[:, None]
        return torch.baddbmm(self._bias, pieces, filters.float())


class _Attention:
    def __init__(self, parts: _Parts, heads: int, position_bias: Tensor | None) -> None:
        self._heads, self._position_bias = heads, position_bias
        self._inward, self._outward = parts.linear("q_proj", "k_proj", "v_proj"), parts.linear("out_proj")
        if position_bias is not None:
            self._gates, self._gate_scale = parts.linear("gru_rel_pos_linear"), parts["gru_rel_pos_const"]

    def __call__(self, frames: Tensor) -> Tensor:
        query, key, value = self._inward(frames).unflatten(2, (3, self._heads, -1)).permute(2, 0, 3, 1, 4)
        bias = None if self._position_bias is None else self._gate(frames) * self._position_bias
        return self._outward(F.scaled_dot_product_attention(query, key, value, bias).transpose(1, 2).flatten(2))

    def _gate(self, frames: Tensor) -> Tensor:
        """How much of WavLM's position bias each head takes at each frame: `[blocks, heads, frames, 1]`."""
        logits = self._gates(frames.unflatten(2, (self._heads, -1))).transpose(1, 2)
        update, reset = logits.unflatten(3, (2, -1)).sum(dim=4).sigmoid().chunk(2, dim=3)
        return update * (reset * self._gate_scale - 1) + 2


class _Layer:
    """A transformer layer in two halves, which meet at the wide activations of its feed-forward part."""

    def __init__(self, parts: _Parts, architecture: Architecture, position_bias: Tensor | None, *, whole: bool) -> None:
        self._norms_first = architecture.norms_first
        self._activation = ACTIVATIONS[architecture.layer_activation]
        self._attention = _Attention(parts / "attention", architecture.heads, position_bias)
        self._first_norm = (parts / "layer_norm").norm(architecture.epsilon)
        self._second_norm = (parts / "final_layer_norm").norm(architecture.epsilon)
        self._widen = parts.linear("feed_forward.intermediate_dense")
        self._adapter: list[Step] = []
        if whole:
            self._narrow = parts.linear("feed_forward.output_dense")
            if (adapter := parts / "adapter_layer").get("norm.weight") is not None:
                first, second = adapter.linear("linear_1"), adapter.linear("linear_2")
                self._adapter = [(adapter / "norm").norm(), first, F.relu, second]

    def begin(self, frames: Tensor) -> tuple[Tensor, Tensor]:
        """The frames after attention, and their wide activations."""
        if self._norms_first:
            frames = frames + self._attention(self._first_norm(frames))
            return frames, self._activation(self._widen(self._second_norm(frames)))
        frames = self._first_norm(frames + self._attention(frames))
        return frames, self._activation(self._widen(frames))

    def finish(self, frames: Tensor, wide: Tensor) -> Tensor:
        frames = frames + self._narrow(wide)
        if not self._norms_first:
            return self._second_norm(frames)
        return frames + _through(self._adapter, frames) if self._adapter else frames


class Network:
    """From `[blocks, samples]` to the last layer's wide activations, `[blocks, frames, width]`."""

    def __init__(self, architecture: Architecture, tensors: Mapping[str, Tensor], engine: Backend | None) -> None:
        parts = _Parts(tensors, engine)
        self._activation = ACTIVATIONS[architecture.convolution_activation]
        self._convolutions: list[Step] = []
        for number, stride in enumerate(architecture.strides):
            own = parts / "feature_extractor.conv_layers" / number
            if number == 0 and architecture.norms_over_time:
                self._convolutions += [_FirstConvolution(own, stride), self._activation]
            else:
                self._convolutions += [
                    own.convolution(stride),
                    (own / "layer_norm").norm(),
                    self._activation,
                ]
        projection = parts / "feature_projection"
        self._projection = [
            (projection / "layer_norm").norm(architecture.epsilon),
            projection.linear("projection"),
        ]
        self._positional = _positional(parts / POSITIONAL, self._activation)
        self._norm = [] if architecture.norms_first else [(parts / "encoder.layer_norm").norm(architecture.epsilon)]
        count = architecture.layers
        self._layers = [
            _Layer(parts / "encoder.layers" / number, architecture, parts.get(POSITION_BIAS), whole=number < count - 1)
            for number in range(count)
        ]

    def __call__(self, blocks: Tensor) -> Tensor:
        groups = blocks.split(1) if blocks.is_cpu else [blocks]  # one block's convolutions stay within the cache
        frames = torch.cat([_through(self._convolutions, group[..., None]) for group in groups])
        frames = _through(self._projection, frames)
        frames = _through(self._norm, frames + _through(self._positional, frames))
        *earlier, last = self._layers
        for layer in earlier:
            frames = layer.finish(*layer.begin(frames))
        return last.begin(frames)[1]


def _positional(parts: _Parts, activation: Step) -> list[Step]:
    """A wide, grouped convolution, which tells each frame of its neighbours."""
    channels, per_group, size = parts["conv.weight"].shape
    pad = partial(F.pad, pad=(0, 0, size // 2, (size - 1) // 2))
    steps: list[Step] = [pad, parts.convolution(groups=channels // per_group), activation]
    if (variance := parts.get("batch_norm.running_var")) is None:
        return steps
    gain = parts["batch_norm.weight"] * torch.rsqrt(variance + _TORCH_EPSILON)
    bias = parts["batch_norm.bias"] - gain * parts["batch_norm.running_mean"]
    return [lambda frames: frames * gain + bias, *steps]


def _through(steps: list[Step], values: Tensor) -> Tensor:
    for step in steps:
        values = step(values)
    return values
