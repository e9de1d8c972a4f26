"""A voice's three networks. Between them, signals are `[channels, frames]` at 100 frames a second."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import torch
import torch.nn.functional as F
from torch import Tensor

from sascf.engine import hifigan
from sascf.engine.activations import TANH, leaky_relu
from sascf.engine.checkpoint import Weights
from sascf.engine.conv import Conv, load_conv, load_upsampler
from sascf.engine.layers import Chain, Layer, add
from sascf.engine.tiles import Signal
from sascf.voices.rvc.voice_file import CONTENT_WIDTHS, Design

FLOW_REACH, DECODER_REACH = 24, 16  # frames on each side that can affect an output
_WINDOW = 10  # of attention's relative positions
_FLOW_LAYERS, _FLOW_SIZE = 3, 5


def _apply(layer: Layer, x: Tensor, fast: bool) -> Tensor:
    return layer.run([x], fast=fast)[0]


def _conditioned(conv: Conv, offset: Tensor) -> Conv:
    """The speaker never changes, so what it adds is part of a bias."""
    return replace(conv, bias=offset if conv.bias is None else conv.bias + offset)


def _speaker_offset(weights: Weights, speaker: Tensor, outputs: int) -> Tensor:
    return load_conv(weights, len(speaker), outputs, 1).stock(speaker[None, :, None]).flatten()


class _PriorLayer:
    def __init__(self, weights: Weights, index: int, design: Design) -> None:
        width, attention, forward = design.hidden, weights / "attn_layers" / index, weights / "ffn_layers" / index
        self._heads = design.heads
        self._qkv = [load_conv(attention / f"conv_{name}", width, width, 1) for name in "qkv"]
        self._merge = load_conv(attention / "conv_o", width, width, 1)
        shape = (1, 2 * _WINDOW + 1, width // design.heads)
        self._near_keys, self._near_values = (attention.tensor(f"emb_rel_{name}", *shape)[0] for name in "kv")
        self._expand = load_conv(forward / "conv_1", width, design.filters, design.filter_size)
        self._reduce = load_conv(forward / "conv_2", design.filters, width, design.filter_size)
        norms = (weights / f"norm_layers_{number}" / index for number in (1, 2))
        self._norms = [((width,), norm.tensor("gamma", width), norm.tensor("beta", width)) for norm in norms]

    def __call__(self, x: Tensor, fast: bool) -> Tensor:
        x = F.layer_norm((x + _apply(self._merge, self._attend(x, fast), fast)).T, *self._norms[0]).T
        change = _apply(self._reduce, _apply(self._expand, x, fast).relu_(), fast)
        return F.layer_norm((x + change).T, *self._norms[1]).T

    def _attend(self, x: Tensor, fast: bool) -> Tensor:
        query, key, value = (_apply(conv, x, fast).unflatten(0, (self._heads, -1)).mT for conv in self._qkv)
        query, frames = query / math.sqrt(query.shape[-1]), x.shape[1]
        near = torch.arange(frames, device=x.device)[:, None] + torch.arange(-_WINDOW, _WINDOW + 1, device=x.device)
        inside, near = (near >= 0) & (near < frames), near.clamp(0, frames - 1).expand(self._heads, -1, -1)
        attention = (query @ key.mT).scatter_add_(2, near, query @ self._near_keys.T * inside).softmax(2)
        return (attention @ value + attention.gather(2, near) * inside @ self._near_values).mT.flatten(0, 1)


class Prior:
    """From content and coarse pitch to the mean and log spread of the latent."""

    def __init__(self, weights: Weights, design: Design) -> None:
        width = design.hidden
        self._content = (
            weights.tensor("emb_phone.weight", width, CONTENT_WIDTHS[design.version]),
            weights.tensor("emb_phone.bias", width),
        )
        self._pitch = weights.tensor("emb_pitch.weight", 256, width) if design.pitched else None
        self._layers = [_PriorLayer(weights / "encoder", index, design) for index in range(design.layers)]
        self._project = load_conv(weights / "proj", width, 2 * design.latent, 1)

    def __call__(self, features: Tensor, pitch_bins: Tensor, fast: bool) -> tuple[Tensor, ...]:
        x = F.linear(features, *self._content)
        if self._pitch is not None:
            x = x + self._pitch[pitch_bins]
        x = F.leaky_relu(x * math.sqrt(x.shape[1]), 0.1).T
        for layer in self._layers:
            x = layer(x, fast)
        return _apply(self._project, x, fast).chunk(2)


class Coupling:
    """One step of the flow, backwards: half the channels say, through a WaveNet, what to take from the other half."""

    def __init__(self, weights: Weights, design: Design, speaker: Tensor) -> None:
        width, net = design.hidden, weights / "enc"
        self._first = load_conv(weights / "pre", design.latent // 2, width, 1)
        self._last = load_conv(weights / "post", width, design.latent // 2, 1)
        offsets = _speaker_offset(net / "cond_layer", speaker, 2 * width * _FLOW_LAYERS).chunk(_FLOW_LAYERS)
        self._layers = [
            (
                _conditioned(load_conv(net / "in_layers" / index, width, 2 * width, _FLOW_SIZE), offset),
                load_conv(net / "res_skip_layers" / index, width, width * (2 if index < _FLOW_LAYERS - 1 else 1), 1),
            )
            for index, offset in enumerate(offsets)
        ]

    def __call__(self, latent: Tensor, fast: bool) -> Tensor:
        kept, changed = latent.flip(0).chunk(2)
        hidden = _apply(self._first, kept, fast)
        total = torch.zeros_like(hidden)
        for wide, narrow in self._layers:
            signal, gate = _apply(wide, hidden, fast).chunk(2)
            result = _apply(narrow, signal.tanh() * gate.sigmoid(), fast)
            hidden, total = hidden + result[: len(hidden)], total + result[-len(hidden) :]
        return torch.cat([kept, changed - _apply(self._last, total, fast)])


@dataclass
class _Excite(Layer):
    """Adds the harmonic source, brought down to this stage's rate."""

    conv: Conv
    source: Tensor

    def stock(self, x: Tensor) -> Tensor:
        return x + self.conv.stock(self.source[None, None])

    def stream(self, signal: Signal) -> Signal:
        return add(signal, self.conv.stream(Signal.of(self.source[:, None, None])))


class Decoder:
    """HiFi-GAN, which for a pitched voice also hears a sine wave at the wanted pitch."""

    def __init__(self, weights: Weights, design: Design, speaker: Tensor) -> None:
        width = design.width
        first = load_conv(weights / "conv_pre", design.latent, width, 7)
        self._first = _conditioned(first, _speaker_offset(weights / "cond", speaker, width))
        self._stages: list[tuple[Layer, Conv | None, Layer]] = []
        for stage, (stride, size) in enumerate(zip(design.strides, design.stride_sizes, strict=True)):
            upsample = Chain(hifigan.LEAKY, *load_upsampler(weights / "ups" / stage, width, size, stride))
            width, later, excite = width // 2, math.prod(design.strides[stage + 1 :]), None
            if design.pitched:
                excite = load_conv(
                    weights / "noise_convs" / stage, 1, width, 2 * later if later > 1 else 1, stride=later
                )
            blocks = hifigan.mean_of_blocks(weights / "resblocks", stage, width, design.block_sizes, design.dilations)
            self._stages.append((upsample, excite, blocks))
        self._last = Chain(leaky_relu(0.01), load_conv(weights / "conv_post", width, 1, 7, bias=False), TANH)
        own = weights / "m_source.l_linear"
        self._source = (own.tensor("weight", 1, 1)[0], own.tensor("bias", 1)) if design.pitched else None

    def __call__(self, latent: Tensor, sine: Tensor, fast: bool) -> Tensor:
        source = torch.tanh(sine * self._source[0] + self._source[1]) if self._source else sine
        layers: list[Layer] = [self._first]
        for upsample, excite, blocks in self._stages:
            layers += [upsample, _Excite(excite, source), blocks] if excite else [upsample, blocks]
        return _apply(Chain(*layers, self._last), latent, fast)[0]


class Synthesizer:
    def __init__(self, design: Design, weights: Weights) -> None:
        speaker = weights.tensor("emb_g.weight", -1, -1)[0]
        self.prior = Prior(weights / "enc_p", design)
        self._flow = [Coupling(weights / "flow.flows" / index, design, speaker) for index in (6, 4, 2, 0)]
        self.decoder = Decoder(weights / "dec", design, speaker)

    def flow(self, latent: Tensor, fast: bool) -> Tensor:
        for coupling in self._flow:
            latent = coupling(latent, fast)
        return latent
