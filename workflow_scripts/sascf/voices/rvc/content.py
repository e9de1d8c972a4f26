"""ContentVec, which hears what is said and not who says it. It has HuBERT's layout."""

from __future__ import annotations

import torch
import torch.nn.functional as F
from torch import nn
from transformers import HubertConfig, HubertModel

from sascf.audio.signal import Audio
from sascf.engine.checkpoint import Weights
from sascf.voices.base import Floats
from sascf.voices.rvc.voice_file import CONTENT_WIDTHS

_V1_LAYER = 9


class ContentEncoder:
    def __init__(self, weights: Weights) -> None:
        self._device = weights.device
        with torch.device("meta"):
            self._model = HubertModel(HubertConfig(mask_time_prob=0.0)).eval()
        positional = self._model.encoder.pos_conv_embed.conv
        nn.utils.parametrize.remove_parametrizations(positional, "weight")
        name = "encoder.pos_conv_embed.conv"
        folded = (weights / name).weight(*positional.weight.shape, norm_axis=2)
        Weights({**weights.tensors, f"{name}.weight": folded}, weights.source, weights.device).fill(self._model)
        self._projection = (
            weights.tensor("final_proj.weight", CONTENT_WIDTHS["v1"], CONTENT_WIDTHS["v2"]),
            weights.tensor("final_proj.bias", CONTENT_WIDTHS["v1"]),
        )

    def encode(self, audio: Audio) -> dict[str, Floats]:
        """`[frames, width]` at 50 frames a second, for voices of either version."""
        output = self._model(torch.tensor(audio, device=self._device)[None], output_hidden_states=True)
        early = F.linear(output.hidden_states[_V1_LAYER], *self._projection)
        return {"v1": early[0].cpu().numpy(), "v2": output.last_hidden_state[0].cpu().numpy()}
