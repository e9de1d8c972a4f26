"""Other people's implementations of E and B1 to B3, on the same weight files, for checks and benchmarks."""

from __future__ import annotations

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


class Peer(NamedTuple):
    name: str
    encode: Callable[[Tensor], Tensor]  # [samples] to the latent, [channels, frames]
    quantize: Callable[[Tensor], Tensor]  # to [codebooks, frames]
    decode: Callable[[Tensor], Tensor]  # to [samples]


def load_peer(codec: str, weights: Path, device: torch.device) -> Peer:
    file = weights / codec / CODECS[codec].files[0].name
    content = dict(read_checkpoint(file, str(file)))
    with warnings.catch_warnings(action="ignore"):
        return (
            _encodec(content, device)
            if codec == "E"
            else _dac(content["state_dict"], CODECS[codec].sample_rate, device)
        )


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
    plain = {name: value for name, value in state.items() if not name.endswith(("_g", "_v"))}
    plain |= {
        name[:-2]: torch._weight_norm(v, state[f"{name[:-1]}g"]) for name, v in state.items() if name.endswith("_v")
    }
    model.load_state_dict({_transformers_name(name): value for name, value in plain.items()})
    model.to(device).eval()
    hop = model.config.hop_length
    return Peer(
        "DacModel",
        lambda clip: model.encoder(F.pad(clip, (0, -len(clip) % hop))[None, None])[0],
        lambda latent: model.quantizer(latent[None])[1][0],
        lambda codes: model.decoder(model.quantizer.from_codes(codes[None])[0])[0, 0],
    )


def _transformers_name(name: str) -> str:
    if name.startswith("quantizer"):
        return name
    side, (stage, *deeper), leaf = name.partition(".")[0], map(int, re.findall(r"\d+", name)), name.rpartition(".")[2]
    if not deeper:
        return f"{side}.{ {0: 'conv1', 5: 'snake1', 6: 'conv2'}[stage] }.{leaf}"
    units = ("res_unit1", "res_unit2", "res_unit3")
    parts = [((*units, "snake1", "conv1") if side == "encoder" else ("snake1", "conv_t1", *units))[deeper[0]]]
    parts += [("snake1", "conv1", "snake2", "conv2")[index] for index in deeper[1:]]
    return ".".join([side, "block", str(stage - 1), *parts, leaf])
