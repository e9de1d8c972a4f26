"""A voice's three networks. Each takes a list of clips, as `[channels, frames]` at 100 frames a second.

The prior and the flow always compute in float32. The decoder, which is nearly all the work, runs at its backend's
precision.
"""

import math
from dataclasses import dataclass, replace

import torch
import torch.nn.functional as F
from torch import Tensor

from sascf.engine import hifigan
from sascf.engine.backends.base import Backend
from sascf.engine.backends.reference import evaluate
from sascf.engine.checkpoint import Weights
from sascf.engine.layers import TANH, AddSide, Chain, Conv, Layer, LeakyRelu
from sascf.engine.loaders import load_conv, load_upsampler
from sascf.errors import SascfError
from sascf.voices.rvc.voice_file import CONTENT_WIDTHS, Design

FLOW_REACH, DECODER_REACH = 24, 16  # frames on each side that can affect an output
_WINDOW = 10  # of attention's relative positions
_PITCH_BINS = 256
_FLOW_LAYERS, _FLOW_SIZE = 3, 5


def _conditioned(conv: Conv, offset: Tensor) -> Conv:
    """The speaker never changes, so what it adds is part of a bias."""
    return replace(conv, bias=offset if conv.bias is None else conv.bias + offset)


def _speaker_offset(weights: Weights, speaker: Tensor, outputs: int) -> Tensor:
    return evaluate(load_conv(weights, len(speaker), outputs, 1), speaker[:, None]).flatten()


class _AddAndNorm:
    """A residual connection, then a normalisation of each frame."""

    def __init__(self, weights: Weights, width: int) -> None:
        self._gain = weights.tensor("gamma", width)
        self._offset = weights.tensor("beta", width)

    def __call__(self, clips: list[Tensor], changes: list[Tensor]) -> list[Tensor]:
        sums = [clip + change for clip, change in zip(clips, changes, strict=True)]
        return [F.layer_norm(total.T, self._gain.shape, self._gain, self._offset).T for total in sums]


class _Attention:
    """Self-attention in which frames within `_WINDOW` of each other also have a key and a value for their distance."""

    def __init__(self, weights: Weights, design: Design) -> None:
        width = design.hidden
        self._heads = design.heads
        self._projections = [load_conv(weights / f"conv_{name}", width, width, 1) for name in "qkv"]
        self._merge = load_conv(weights / "conv_o", width, width, 1)
        shape = (1, 2 * _WINDOW + 1, width // design.heads)
        self._near_keys = weights.tensor("emb_rel_k", *shape)[0]
        self._near_values = weights.tensor("emb_rel_v", *shape)[0]

    def __call__(self, clips: list[Tensor], backend: Backend) -> list[Tensor]:
        queries, keys, values = (backend.compute(projection, clips) for projection in self._projections)
        attended = [self._attend(*parts) for parts in zip(queries, keys, values, strict=True)]
        return backend.compute(self._merge, attended)

    def _attend(self, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        frames = query.shape[1]
        query, key, value = (part.unflatten(0, (self._heads, -1)).mT for part in (query, key, value))
        query = query / math.sqrt(query.shape[-1])

        distances = torch.arange(-_WINDOW, _WINDOW + 1, device=query.device)
        near = torch.arange(frames, device=query.device)[:, None] + distances
        inside = (near >= 0) & (near < frames)
        near = near.clamp(0, frames - 1).expand(self._heads, -1, -1)

        near_scores = (query @ self._near_keys.T) * inside
        scores = (query @ key.mT).scatter_add_(2, near, near_scores)
        attention = scores.softmax(2)
        near_attention = attention.gather(2, near) * inside
        result = attention @ value + near_attention @ self._near_values
        return result.mT.flatten(0, 1)


class _PriorLayer:
    """A transformer layer whose feed-forward part is two convolutions."""

    def __init__(self, weights: Weights, index: int, design: Design) -> None:
        width, forward = design.hidden, weights / "ffn_layers" / index
        self._attention = _Attention(weights / "attn_layers" / index, design)
        self._after_attention = _AddAndNorm(weights / "norm_layers_1" / index, width)
        self._expand = load_conv(forward / "conv_1", width, design.filters, design.filter_size)
        self._reduce = load_conv(forward / "conv_2", design.filters, width, design.filter_size)
        self._after_forward = _AddAndNorm(weights / "norm_layers_2" / index, width)

    def __call__(self, clips: list[Tensor], backend: Backend) -> list[Tensor]:
        clips = self._after_attention(clips, self._attention(clips, backend))
        expanded = [wide.relu_() for wide in backend.compute(self._expand, clips)]
        return self._after_forward(clips, backend.compute(self._reduce, expanded))


@dataclass(frozen=True)
class Gaussian:
    """The distribution of one clip's latent."""

    mean: Tensor
    log_spread: Tensor


class Prior:
    """From content, `[frames, width]`, and coarse pitch to the distribution of the latent."""

    def __init__(self, weights: Weights, design: Design) -> None:
        width = design.hidden
        self._content_weight = weights.tensor("emb_phone.weight", width, CONTENT_WIDTHS[design.version])
        self._content_bias = weights.tensor("emb_phone.bias", width)
        self._pitch = weights.tensor("emb_pitch.weight", _PITCH_BINS, width) if design.pitched else None
        self._layers = [_PriorLayer(weights / "encoder", index, design) for index in range(design.layers)]
        self._project = load_conv(weights / "proj", width, 2 * design.latent, 1)

    def __call__(self, features: list[Tensor], pitch_bins: list[Tensor], backend: Backend) -> list[Gaussian]:
        clips = [self._embed(content, bins) for content, bins in zip(features, pitch_bins, strict=True)]
        for layer in self._layers:
            clips = layer(clips, backend)
        return [Gaussian(*both.chunk(2)) for both in backend.compute(self._project, clips)]

    def _embed(self, content: Tensor, pitch_bins: Tensor) -> Tensor:
        x = F.linear(content, self._content_weight, self._content_bias)
        if self._pitch is not None:
            x = x + self._pitch[pitch_bins]
        return F.leaky_relu(x * math.sqrt(x.shape[1]), 0.1).T


class Coupling:
    """One step of the flow, backwards: half the channels say, through a WaveNet, what to take from the other half."""

    def __init__(self, weights: Weights, design: Design, speaker: Tensor) -> None:
        width, net = design.hidden, weights / "enc"
        self._width = width
        self._first = load_conv(weights / "pre", design.latent // 2, width, 1)
        self._last = load_conv(weights / "post", width, design.latent // 2, 1)
        offsets = _speaker_offset(net / "cond_layer", speaker, 2 * width * _FLOW_LAYERS).chunk(_FLOW_LAYERS)
        self._layers = []
        for index, offset in enumerate(offsets):
            gated = load_conv(net / "in_layers" / index, width, 2 * width, _FLOW_SIZE)
            outputs = width if index == _FLOW_LAYERS - 1 else 2 * width  # a residual, then a skip; the last has one
            mixing = load_conv(net / "res_skip_layers" / index, width, outputs, 1)
            self._layers.append((_conditioned(gated, offset), mixing))

    def __call__(self, latents: list[Tensor], backend: Backend) -> list[Tensor]:
        halves = [latent.flip(0).chunk(2) for latent in latents]
        shifts = self._wavenet([kept for kept, _ in halves], backend)
        return [torch.cat([kept, changed - shift]) for (kept, changed), shift in zip(halves, shifts, strict=True)]

    def _wavenet(self, clips: list[Tensor], backend: Backend) -> list[Tensor]:
        hidden = backend.compute(self._first, clips)
        skips = [torch.zeros_like(each) for each in hidden]
        for gated, mixing in self._layers:
            activations = [_gate(both) for both in backend.compute(gated, hidden)]
            for index, result in enumerate(backend.compute(mixing, activations)):
                hidden[index] = hidden[index] + result[: self._width]
                skips[index] = skips[index] + result[-self._width :]
        return backend.compute(self._last, skips)


def _gate(both: Tensor) -> Tensor:
    signal, gate = both.chunk(2)
    return signal.tanh() * gate.sigmoid()


class Decoder:
    """HiFi-GAN. For a pitched voice, each stage also hears a sine wave at the wanted pitch, at its own rate."""

    def __init__(self, weights: Weights, design: Design, speaker: Tensor) -> None:
        width = design.width
        first = load_conv(weights / "conv_pre", design.latent, width, 7)
        layers: list[Layer] = [_conditioned(first, _speaker_offset(weights / "cond", speaker, width))]
        for stage, (stride, size) in enumerate(zip(design.strides, design.stride_sizes, strict=True)):
            layers += [hifigan.LEAKY, *load_upsampler(weights / "ups" / stage, width, size, stride)]
            width //= 2
            if design.pitched:
                later = math.prod(design.strides[stage + 1 :])
                taps = 2 * later if later > 1 else 1
                layers.append(AddSide(load_conv(weights / "noise_convs" / stage, 1, width, taps, stride=later)))
            blocks = hifigan.mean_of_blocks(weights / "resblocks", stage, width, design.block_sizes, design.dilations)
            layers.append(blocks)
        last = load_conv(weights / "conv_post", width, 1, 7, bias=False)
        self.network = Chain(*layers, LeakyRelu(0.01), last, TANH)
        self._pitched = design.pitched
        if design.pitched:
            self._sine_gain = weights.tensor("m_source.l_linear.weight", 1, 1)[0]
            self._sine_offset = weights.tensor("m_source.l_linear.bias", 1)

    def __call__(self, latents: list[Tensor], sines: list[Tensor], backend: Backend) -> list[Tensor]:
        sources = []
        if self._pitched:
            sources = [torch.tanh(sine * self._sine_gain + self._sine_offset)[None] for sine in sines]
        return [output[0] for output in backend.run(self.network, latents, sides=sources)]


class Synthesizer:
    def __init__(self, design: Design, weights: Weights, speaker_id: int) -> None:
        speakers = weights.tensor("emb_g.weight", -1, -1)
        if not 0 <= speaker_id < len(speakers):
            raise SascfError(f"{weights.source} has no speaker id {speaker_id}. Choose 0 to {len(speakers) - 1}.")
        speaker = speakers[speaker_id]
        self.prior = Prior(weights / "enc_p", design)
        self._flow = [Coupling(weights / "flow.flows" / index, design, speaker) for index in (6, 4, 2, 0)]
        self.decoder = Decoder(weights / "dec", design, speaker)

    def flow(self, latents: list[Tensor], backend: Backend) -> list[Tensor]:
        for coupling in self._flow:
            latents = coupling(latents, backend)
        return latents
