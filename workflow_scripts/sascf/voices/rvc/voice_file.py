"""Opening a voice's `.pth` file, and saying what is wrong with the files that people mistake for one."""

from __future__ import annotations

import io
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import torch

from sascf.engine.checkpoint import Weights, read_checkpoint
from sascf.errors import SascfError
from sascf.voices.catalogue import LARGEST_MODEL_BYTES, Member

FRAME_RATE = 100
CONTENT_WIDTHS = {"v1": 256, "v2": 768}


@dataclass(frozen=True)
class Design:
    version: str
    pitched: bool
    latent: int
    hidden: int
    filters: int
    heads: int
    layers: int
    filter_size: int
    block_sizes: tuple[int, ...]
    dilations: tuple[tuple[int, ...], ...]
    strides: tuple[int, ...]
    width: int
    stride_sizes: tuple[int, ...]

    @property
    def sample_rate(self) -> int:
        return FRAME_RATE * math.prod(self.strides)


def read_voice(member: Member, device: torch.device) -> tuple[Design, Weights]:
    with member.open(LARGEST_MODEL_BYTES) as file:
        content = read_checkpoint(io.BytesIO(file.read()), str(member))
    if "config" not in content and "model" in content:
        raise SascfError(
            f"{member} is a training checkpoint, not a voice. Use the .pth file of about 55 MB from the trainer's "
            "weights folder, or extract one from the G_ checkpoint in the WebUI's 'ckpt Processing' tab."
        )
    weights = Weights(content, str(member), device).section("weight")
    forks = [name for name in map(str, weights.tensors) if name.startswith(("dec.mrfs.", "dec.mel_conv."))]
    if (vocoder := content.get("vocoder") or "HiFi-GAN") != "HiFi-GAN" or forks:
        named = "another vocoder" if vocoder == "HiFi-GAN" else f"the vocoder {vocoder}"
        raise SascfError(f"{member} uses {named}. Use a voice that was trained with RVC's own HiFi-GAN.")
    if str(encoder := content.get("embedder_model") or "contentvec").lower() not in ("contentvec", "hubert_base"):
        raise SascfError(f"{member} uses the content encoder {encoder}. Use a voice that was trained with ContentVec.")
    try:
        return _design(content, weights), weights
    except (LookupError, TypeError, ValueError) as error:
        raise SascfError(f"{member} has a config that is not RVC's ({error}). Use a v1 or v2 voice.") from error


def _design(content: Mapping[str, Any], weights: Weights) -> Design:
    """Tensors decide the version and whether it takes pitch, since the labels are often absent or wrong."""
    config = content["config"]
    width = weights.tensor("enc_p.emb_phone.weight", -1, -1).shape[1]
    versions = [name for name, known in CONTENT_WIDTHS.items() if known == width]
    if not versions or str(config[9]) != "1":
        raise ValueError(f"content width {width}, block type {config[9]}")
    latent, hidden, filters, heads, layers, filter_size, first_width = _sizes([*config[2:8], config[13]])
    design = Design(
        *(versions[0], "enc_p.emb_pitch.weight" in weights, latent, hidden, filters, heads, layers, filter_size),
        *(_sizes(config[10]), tuple(map(_sizes, config[11])), _sizes(config[12]), first_width, _sizes(config[14])),
    )
    pairs = zip(design.stride_sizes, design.strides, strict=True)
    if any(size < stride or (size - stride) % 2 or stride % 2 for size, stride in pairs):
        raise ValueError(f"upsampling rates {list(design.strides)}")
    if (
        len(design.block_sizes) != len(design.dilations)
        or max(map(max, design.dilations)) > 5
        or max(design.block_sizes) > 11
    ):
        raise ValueError(f"blocks {list(design.block_sizes)}")
    if str(config[-1]).replace("k", "000") != str(design.sample_rate) or design.sample_rate > 96_000:
        raise ValueError(f"sample rate {config[-1]}")
    return design


def _sizes(values: Any) -> tuple[int, ...]:
    if not values or not all(isinstance(value, int) and value > 0 for value in values):
        raise ValueError(f"sizes {values}")
    return tuple(values)
