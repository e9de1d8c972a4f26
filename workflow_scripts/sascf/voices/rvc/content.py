"""ContentVec, which hears what is said and not who says it. It has HuBERT's layout."""

from collections.abc import Sequence
from dataclasses import replace

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from transformers import HubertConfig, HubertModel

from sascf.audio.signal import Audio
from sascf.engine.checkpoint import Weights
from sascf.voices.base import Floats
from sascf.voices.rvc.voice_file import CONTENT_WIDTHS

_V1_LAYER = 9
_POSITIONAL = "encoder.pos_conv_embed.conv"


class ContentEncoder:
    def __init__(self, weights: Weights) -> None:
        self._device = weights.device
        with torch.device("meta"):
            model = HubertModel(HubertConfig(mask_time_prob=0.0)).eval()
        positional = model.get_submodule(_POSITIONAL)
        nn.utils.parametrize.remove_parametrizations(positional, "weight")
        folded = (weights / _POSITIONAL).weight(*positional.weight.shape, norm_axis=2)
        replace(weights, tensors={**weights.tensors, f"{_POSITIONAL}.weight": folded}).fill(model)
        # The convolutions normalise over a whole clip, so padding would change them. They run apart, clip by clip.
        self._convolutions = model.feature_extractor
        model.feature_extractor = nn.Identity()
        self._transformer = model
        self._v1_weight = weights.tensor("final_proj.weight", CONTENT_WIDTHS["v1"], CONTENT_WIDTHS["v2"])
        self._v1_bias = weights.tensor("final_proj.bias", CONTENT_WIDTHS["v1"])

    def encode(self, clips: Sequence[Audio]) -> list[dict[str, Floats]]:
        """For each clip and each version of voice, `[frames, width]` at 50 frames a second."""
        features = [self._convolutions(torch.tensor(clip, device=self._device)[None]) for clip in clips]
        if len(clips) == 1:
            batch, mask = features[0], None
        else:
            batch = pad_sequence([each[0].T for each in features], batch_first=True).mT
            mask = self._sample_mask(clips)
        output = self._transformer(batch, attention_mask=mask, output_hidden_states=True)
        v1 = F.linear(output.hidden_states[_V1_LAYER], self._v1_weight, self._v1_bias).cpu().numpy()
        v2 = output.last_hidden_state.cpu().numpy()
        frames = [each.shape[2] for each in features]
        return [{"v1": v1[index, :count], "v2": v2[index, :count]} for index, count in enumerate(frames)]

    def _sample_mask(self, clips: Sequence[Audio]) -> Tensor:
        """The model wants to know which samples are real, and works out the frames itself."""
        lengths = [len(clip) for clip in clips]
        return torch.arange(max(lengths), device=self._device) < torch.tensor(lengths, device=self._device)[:, None]
