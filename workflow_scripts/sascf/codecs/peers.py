"""Other people's implementations of E and B1 to B3, on the same weight files, for checks and benchmarks."""

import re
import sys
import types
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from sascf.codecs.dac import MODELS
from sascf.codecs.registry import CODECS
from sascf.engine.checkpoint import read_checkpoint
from sascf.errors import SascfError

HAVE_PEERS = ("E", "B1", "B2", "B3")

# transformers' names for DAC's layers, by the publisher's numbers.
_OUTER_LAYERS = {0: "conv1", 5: "snake1", 6: "conv2"}
_UNITS = ("res_unit1", "res_unit2", "res_unit3")
_STAGE_LAYERS = {"encoder": (*_UNITS, "snake1", "conv1"), "decoder": ("snake1", "conv_t1", *_UNITS)}
_UNIT_LAYERS = ("snake1", "conv1", "snake2", "conv2")


class Peer(NamedTuple):
    name: str
    encode: Callable[[Tensor], Tensor]  # [samples] to the latent, [channels, frames]
    quantize: Callable[[Tensor], Tensor]  # to [codebooks, frames]
    decode: Callable[[Tensor], Tensor]  # to [samples]


def load_peer(codec: str, weights: Path, device: torch.device) -> Peer:
    file = weights / codec / CODECS[codec].files[0].name
    content = dict(read_checkpoint(file, str(file)))
    with warnings.catch_warnings(action="ignore"):
        if codec == "E":
            return _encodec(content, device)
        return _dac(content["state_dict"], CODECS[codec].sample_rate, device)


def _encodec(state: dict[str, Tensor], device: torch.device) -> Peer:
    sys.modules.setdefault("torchaudio", types.ModuleType("torchaudio"))  # it serves only for reading files
    try:
        from encodec import EncodecModel
    except ImportError as error:
        raise SascfError("Comparing E needs its publisher's code: pip install --no-deps encodec einops") from error
    finally:
        if not hasattr(sys.modules["torchaudio"], "load"):
            del sys.modules["torchaudio"]
    model = EncodecModel.encodec_model_24khz(pretrained=False)
    model.load_state_dict(state)
    model.to(device).eval()
    return Peer(
        "encodec",
        lambda clip: model.encoder(clip[None, None])[0],
        lambda latent: model.quantizer.encode(latent[None], model.frame_rate, 1.5)[:, 0],
        lambda codes: model.decoder(model.quantizer.decode(codes[:, None]))[0, 0],
    )


def _dac(state: dict[str, Tensor], rate: int, device: torch.device) -> Peer:
    from transformers import DacConfig, DacModel

    strides, codebooks = MODELS[rate]
    model = DacModel(DacConfig(downsampling_ratios=list(strides), n_codebooks=codebooks, sampling_rate=rate))
    model.load_state_dict({_transformers_name(name): value for name, value in _without_weight_norm(state).items()})
    model.to(device).eval()
    hop = model.config.hop_length
    return Peer(
        "DacModel",
        lambda clip: model.encoder(F.pad(clip, (0, -len(clip) % hop))[None, None])[0],
        lambda latent: model.quantizer(latent[None])[1][0],
        lambda codes: model.decoder(model.quantizer.from_codes(codes[None])[0])[0, 0],
    )


def _without_weight_norm(state: dict[str, Tensor]) -> dict[str, Tensor]:
    plain = {}
    for name, value in state.items():
        if name.endswith("_v"):
            stem = name.removesuffix("_v")
            plain[stem] = torch._weight_norm(value, state[f"{stem}_g"])
        elif not name.endswith("_g"):
            plain[name] = value
    return plain


def _transformers_name(name: str) -> str:
    """The publisher numbers its layers, as in `encoder.block.1.block.0.block.3.bias`, and transformers names them."""
    side, *_, leaf = name.split(".")
    if side == "quantizer":
        return name
    stage, *deeper = map(int, re.findall(r"\d+", name))
    if not deeper:
        return f"{side}.{_OUTER_LAYERS[stage]}.{leaf}"
    parts = [side, "block", str(stage - 1), _STAGE_LAYERS[side][deeper[0]]]
    if len(deeper) > 1:
        parts.append(_UNIT_LAYERS[deeper[1]])
    return ".".join([*parts, leaf])
