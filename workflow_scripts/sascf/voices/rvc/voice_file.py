"""Opening a voice's `.pth` file or a training checkpoint, and saying what is wrong with files mistaken for one."""

import io
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch

from sascf.engine.checkpoint import Weights, read_checkpoint
from sascf.engine.hifigan import DILATIONS
from sascf.errors import SascfError
from sascf.voices.catalogue import LARGEST_MODEL_BYTES, Member

FRAME_RATE = 100
CONTENT_WIDTHS = {"v1": 256, "v2": 768}
_MOST_DILATION, _LONGEST_BLOCK = 5, 11  # a decoder's reach is worked out from these
_HIGHEST_RATE = 96_000

# A training checkpoint has no config. These are the upsampling rates that the WebUI pairs with each set of kernels.
_STRIDES_BY_KERNELS: dict[tuple[int, ...], list[tuple[int, ...]]] = {
    (16, 16, 4, 4): [(10, 10, 2, 2)],
    (20, 16, 4, 4): [(10, 8, 2, 2)],
    (24, 20, 4, 4): [(12, 10, 2, 2)],
    (16, 16, 4, 4, 4): [(10, 4, 2, 2, 2), (10, 6, 2, 2, 2)],
}
_BINS_AT_32K = 513  # of the spectrogram that training reads; the higher rates have 1025


class _Config(NamedTuple):
    """A voice's `config`, which is a bare list in this order. Any more items come before the sample rate, its last."""

    spectrogram_bins: Any
    segment_size: Any
    latent: Any
    hidden: Any
    filters: Any
    heads: Any
    layers: Any
    filter_size: Any
    dropout: Any
    block_type: Any
    block_sizes: Any
    dilations: Any
    strides: Any
    width: Any
    stride_sizes: Any


@dataclass(frozen=True, kw_only=True)
class Design:
    version: str  # a key of `CONTENT_WIDTHS`
    pitched: bool
    latent: int  # channels between the networks
    # The prior, a transformer.
    hidden: int
    filters: int
    heads: int
    layers: int
    filter_size: int
    # The decoder.
    width: int
    strides: tuple[int, ...]
    stride_sizes: tuple[int, ...]
    block_sizes: tuple[int, ...]
    dilations: tuple[tuple[int, ...], ...]

    @property
    def sample_rate(self) -> int:
        return FRAME_RATE * math.prod(self.strides)


@dataclass(frozen=True)
class Voice:
    design: Design
    weights: Weights
    speaker_id: int = 0  # a trained voice is the first of its model's speakers

    def has_speaker(self, speaker_id: int) -> bool:
        return 0 <= speaker_id < len(self.weights.tensor("emb_g.weight", -1, -1))


def read_voice(member: Member, device: torch.device) -> Voice:
    with member.open(LARGEST_MODEL_BYTES) as file:
        content = read_checkpoint(io.BytesIO(file.read()), str(member))
    is_checkpoint = "config" not in content and "model" in content
    weights = Weights(content, str(member), device).section("model" if is_checkpoint else "weight")
    if any(str(name).startswith("discriminators.") for name in weights.tensors):
        raise SascfError(f"{member} is a discriminator, which cannot convert. Use the G_ checkpoint beside it.")
    vocoder = content.get("vocoder") or "HiFi-GAN"
    has_foreign_layers = any(str(name).startswith(("dec.mrfs.", "dec.mel_conv.")) for name in weights.tensors)
    if vocoder != "HiFi-GAN" or has_foreign_layers:
        named = "another vocoder" if vocoder == "HiFi-GAN" else f"the vocoder {vocoder}"
        raise SascfError(f"{member} uses {named}. Use a voice that was trained with RVC's own HiFi-GAN.")
    encoder = content.get("embedder_model") or "contentvec"
    if str(encoder).lower() not in ("contentvec", "hubert_base"):
        raise SascfError(f"{member} uses the content encoder {encoder}. Use a voice that was trained with ContentVec.")
    try:
        return Voice(_design(_config_from_shapes(weights) if is_checkpoint else content["config"], weights), weights)
    except (LookupError, TypeError, ValueError, ZeroDivisionError) as error:
        fault = "has layers that are" if is_checkpoint else "has a config that is"
        raise SascfError(f"{member} {fault} not RVC's ({error}). Use a v1 or v2 voice.") from error


def _config_from_shapes(weights: Weights) -> list[Any]:
    """The `config` that the WebUI would write on extracting a voice from this checkpoint."""
    width, latent, _ = _shape(weights, "dec.conv_pre")
    filters, hidden, filter_size = _shape(weights, "enc_p.encoder.ffn_layers.0.conv_1")
    head_width = weights.tensor("enc_p.encoder.attn_layers.0.emb_rel_k", -1, -1, -1).shape[2]
    kernels = tuple(_shape(weights, f"dec.ups.{stage}")[2] for stage in range(_count(weights, "dec.ups")))
    strides = _strides(kernels, weights)
    blocks = range(_count(weights, "dec.resblocks") // len(kernels))
    config = _Config(
        spectrogram_bins=None,
        segment_size=None,
        latent=latent,
        hidden=hidden,
        filters=filters,
        heads=hidden // head_width,
        layers=_count(weights, "enc_p.encoder.attn_layers"),
        filter_size=filter_size,
        dropout=None,
        block_type="1",
        block_sizes=[_shape(weights, f"dec.resblocks.{block}.convs1.0")[2] for block in blocks],
        dilations=[DILATIONS] * len(blocks),
        strides=strides,
        width=width,
        stride_sizes=kernels,
    )
    return [*config, FRAME_RATE * math.prod(strides)]


def _strides(kernels: tuple[int, ...], weights: Weights) -> tuple[int, ...]:
    """v1's decoders for 32 and 48 kHz have the same kernels, so another layer must tell them apart."""
    if kernels not in _STRIDES_BY_KERNELS:
        raise ValueError(f"upsampling kernels {list(kernels)}")
    lowest, highest = _STRIDES_BY_KERNELS[kernels][0], _STRIDES_BY_KERNELS[kernels][-1]
    if lowest == highest:
        return lowest
    if "dec.noise_convs.0.weight" in weights:
        return lowest if _shape(weights, "dec.noise_convs.0")[2] == 2 * math.prod(lowest[1:]) else highest
    return lowest if _shape(weights, "enc_q.pre")[1] == _BINS_AT_32K else highest


def _shape(weights: Weights, convolution: str) -> torch.Size:
    """Of its weight, however weight normalisation names that."""
    names = ("weight_v", "parametrizations.weight.original1")
    own = weights / convolution
    return own.tensor(next((name for name in names if name in own), "weight"), -1, -1, -1).shape


def _count(weights: Weights, modules: str) -> int:
    """How many numbered modules lie under that name."""
    inside = (str(name).removeprefix(f"{modules}.") for name in weights.tensors if str(name).startswith(f"{modules}."))
    return len({name.partition(".")[0] for name in inside})


def _design(items: Sequence[Any], weights: Weights) -> Design:
    """Tensors decide the version and whether it takes pitch, since the labels are often absent or wrong."""
    if len(items) <= len(_Config._fields):
        raise ValueError(f"only {len(items)} items")
    config = _Config._make(items[: len(_Config._fields)])
    content_width = weights.tensor("enc_p.emb_phone.weight", -1, -1).shape[1]
    versions = {width: name for name, width in CONTENT_WIDTHS.items()}
    if content_width not in versions or str(config.block_type) != "1":
        raise ValueError(f"content width {content_width}, block type {config.block_type}")
    design = Design(
        version=versions[content_width],
        pitched="enc_p.emb_pitch.weight" in weights,
        latent=_size(config.latent),
        hidden=_size(config.hidden),
        filters=_size(config.filters),
        heads=_size(config.heads),
        layers=_size(config.layers),
        filter_size=_size(config.filter_size),
        width=_size(config.width),
        strides=_sizes(config.strides),
        stride_sizes=_sizes(config.stride_sizes),
        block_sizes=_sizes(config.block_sizes),
        dilations=tuple(_sizes(block) for block in config.dilations),
    )
    _check_decoder(design)
    stated_rate = str(items[-1]).replace("k", "000")
    if stated_rate != str(design.sample_rate) or design.sample_rate > _HIGHEST_RATE:
        raise ValueError(f"sample rate {items[-1]}")
    return design


def _check_decoder(design: Design) -> None:
    for size, stride in zip(design.stride_sizes, design.strides, strict=True):
        if size < stride or size % 2 or stride % 2:  # the output would not be a whole number of frames
            raise ValueError(f"upsampling rates {list(design.strides)}")
    widest_dilation = max(max(block) for block in design.dilations)
    too_wide = widest_dilation > _MOST_DILATION or max(design.block_sizes) > _LONGEST_BLOCK
    if too_wide or len(design.block_sizes) != len(design.dilations):
        raise ValueError(f"blocks {list(design.block_sizes)}")


def _size(value: Any) -> int:
    return _sizes([value])[0]


def _sizes(values: Any) -> tuple[int, ...]:
    if not values or not all(isinstance(value, int) and value > 0 for value in values):
        raise ValueError(f"sizes {values}")
    return tuple(values)
