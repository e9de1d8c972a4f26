"""Opening a voice's `.pth` file, and saying what is wrong with the files that people mistake for one."""

from __future__ import annotations

import io
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch

from sascf.engine.checkpoint import Weights, read_checkpoint
from sascf.errors import SascfError
from sascf.voices.catalogue import LARGEST_MODEL_BYTES, Member

FRAME_RATE = 100
CONTENT_WIDTHS = {"v1": 256, "v2": 768}
_MOST_DILATION, _LONGEST_BLOCK = 5, 11  # a decoder's reach is worked out from these
_HIGHEST_RATE = 96_000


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


def read_voice(member: Member, device: torch.device) -> Voice:
    with member.open(LARGEST_MODEL_BYTES) as file:
        content = read_checkpoint(io.BytesIO(file.read()), str(member))
    if "config" not in content and "model" in content:
        raise SascfError(
            f"{member} is a training checkpoint, not a voice. Use the .pth file of about 55 MB from the trainer's "
            "weights folder, or extract one from the G_ checkpoint in the WebUI's 'ckpt Processing' tab."
        )
    weights = Weights(content, str(member), device).section("weight")
    vocoder = content.get("vocoder") or "HiFi-GAN"
    has_foreign_layers = any(str(name).startswith(("dec.mrfs.", "dec.mel_conv.")) for name in weights.tensors)
    if vocoder != "HiFi-GAN" or has_foreign_layers:
        named = "another vocoder" if vocoder == "HiFi-GAN" else f"the vocoder {vocoder}"
        raise SascfError(f"{member} uses {named}. Use a voice that was trained with RVC's own HiFi-GAN.")
    encoder = content.get("embedder_model") or "contentvec"
    if str(encoder).lower() not in ("contentvec", "hubert_base"):
        raise SascfError(f"{member} uses the content encoder {encoder}. Use a voice that was trained with ContentVec.")
    try:
        return Voice(_design(content["config"], weights), weights)
    except (LookupError, TypeError, ValueError) as error:
        raise SascfError(f"{member} has a config that is not RVC's ({error}). Use a v1 or v2 voice.") from error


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
