"""Describing each block of audio by a row: a pretrained speech model's activations, and measures of the signal."""

import hashlib
from collections.abc import Mapping
from contextlib import nullcontext
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft
from torch import Tensor

from sascf.detectors.interface import Array
from sascf.detectors.neural import excitation
from sascf.detectors.neural.network import ACTIVATIONS, POSITION_BIAS, POSITIONAL, Architecture, Network
from sascf.detectors.neural.settings import FEATURES, VERSION
from sascf.engine.backends.choice import backend_for
from sascf.engine.devices import choose_device, tensor_cores
from sascf.errors import SascfError
from sascf.features import fine
from sascf.features.blocks import BLOCK_SAMPLES, RATE, Blocks, Values
from sascf.features.catalog import FEATURE_VERSIONS
from sascf.features.pooling import Weights, audible_power
from sascf.storage.digests import digest_of
from sascf.storage.pretrained import Pretrained

LAYERS = 2  # later layers know more of the words, and less of how the sound was made
# The network hears only the loudest 0.4 s of a block: 20 of its frames. A whole block is too slow for live use.
EXCERPT_SAMPLES, _STEP_SAMPLES = 6480, 320
_FADE_HZ = 200
_LOUDNESS_EXPONENT = 0.25  # a frame counts by this power of its energy
_VOICED_WEIGHTS = (0.7, 0.85), (0.02, 1.0)  # voicings and their weights: a scene without a voice hardly counts
_MODEL_CLASSES = {"wav2vec2": "Wav2Vec2Model", "hubert": "HubertModel", "wavlm": "WavLMModel"}
_USED_PARTS = ("feature_extractor.", "feature_projection.", "encoder.")


class Parts[Number](NamedTuple):
    """A number for each part of a block's row."""

    unit: Number  # the network's activations
    excitation: Number
    fine: Number


class Backbone:
    """`arrays` are its weights. Several threads may use it at once."""

    def __init__(self, name: str, architecture: Architecture, arrays: Mapping[str, Array], device: str) -> None:
        self.name, self.architecture, self.arrays = name, architecture, arrays
        self.device = choose_device(device)
        tensors = {key: torch.from_numpy(array).to(self.device) for key, array in arrays.items()}
        self._network = Network(architecture, tensors, backend_for(self.device) if self.device.type == "cpu" else None)
        units = len(arrays[f"encoder.layers.{architecture.layers - 1}.feed_forward.intermediate_dense.bias"])
        self.parts = Parts(units, excitation.WIDTH, len(fine.COLUMNS))  # their widths

    @cached_property
    def fingerprint(self) -> str:
        """For caches: it changes when a block's row would."""
        digests = {key: hashlib.sha256(array.tobytes()).hexdigest() for key, array in self.arrays.items()}
        return digest_of(FEATURES, VERSION, FEATURE_VERSIONS["fine"], self.architecture.model_dump(), digests)

    def activations(self, blocks: Tensor) -> Tensor:
        """From `[blocks, samples]` to `[blocks, frames, width]`, in float32 on every device."""
        with tensor_cores(False) if blocks.is_cuda else nullcontext():
            return self._network(blocks)

    @torch.inference_mode()
    def describe(self, blocks: Blocks) -> tuple[Values, Weights]:
        """Each block's row, with the columns of `parts` in their order, and its weight in its clip: 0 for silence."""
        values = np.zeros((len(blocks), sum(self.parts)), np.float32)
        weights = np.zeros(len(blocks), np.float32)
        audible = audible_power(blocks) > 0
        if audible.any():
            sound = _without_top_band(blocks[audible])
            loudness = np.square(sound).reshape(len(sound), -1, _STEP_SAMPLES).mean(axis=2) ** _LOUDNESS_EXPONENT
            sound = _at_unit_level(sound)
            units = self._mean_activations(_at_unit_level(_loudest_excerpts(sound, loudness)))
            voice = np.array([excitation.excitation_features(block) for block in sound])
            values[audible] = np.hstack([units, voice, fine.fine_features(sound)[0]])
            weights[audible] = loudness.sum(axis=1) * np.interp(excitation.best_voicing(voice), *_VOICED_WEIGHTS)
        return values, weights

    def _mean_activations(self, excerpts: Values) -> Values:
        sound = torch.from_numpy(excerpts).to(self.device)
        activations = self.activations(sound)
        loudness = F.adaptive_avg_pool1d(sound.square(), activations.shape[1]) ** _LOUDNESS_EXPONENT + 1e-10
        return (activations * F.normalize(loudness, p=1)[..., None]).sum(dim=1).cpu().numpy()


def _without_top_band(blocks: Blocks) -> Blocks:
    """Also without an offset. Up there resamplers differ, so it would tell where a file has been."""
    hertz = fft.rfftfreq(BLOCK_SAMPLES, 1 / RATE).astype(np.float32)
    gains = np.square(np.sin(np.pi / 2 * ((fine.HIGHEST_HZ - hertz) / _FADE_HZ).clip(0, 1)))
    gains[0] = 0
    return fft.irfft(fft.rfft(blocks) * gains, BLOCK_SAMPLES)


def _at_unit_level(sounds: Values) -> Values:
    return sounds / sounds.std(axis=1, keepdims=True).clip(1e-10)


def _loudest_excerpts(blocks: Blocks, loudness: NDArray[np.floating]) -> Values:
    """`loudness` has a value for each step of each block."""
    excerpts = sliding_window_view(blocks, EXCERPT_SAMPLES, axis=1)[:, ::_STEP_SAMPLES]
    totals = sliding_window_view(loudness, EXCERPT_SAMPLES // _STEP_SAMPLES, axis=1).sum(axis=2)
    return excerpts[np.arange(len(blocks)), totals[:, : excerpts.shape[1]].argmax(axis=1)]


def _plain_weight(convolution: torch.nn.Conv1d) -> Tensor:
    """With its weight norm worked out. PyTorch's own sum varies with the threads, and the fingerprint must not."""
    stored = {key.removeprefix("parametrizations.weight."): value for key, value in convolution.state_dict().items()}
    if "weight" in stored:
        return stored["weight"]
    gain, direction = (stored[name].double().numpy() for name in ("original0", "original1"))
    return torch.from_numpy(gain * direction / np.sqrt(np.square(direction).sum(axis=(0, 1)))).float()


def _within_reach(weight: Tensor, frames: int) -> Tensor:
    """Without the taps that meet only padding in so few frames."""
    centre = weight.shape[2] // 2
    return weight[..., centre - frames + 1 : centre + frames] if centre >= frames else weight


def open_backbone(pretrained: Pretrained, device: str = "cpu") -> Backbone:
    """The first layers of a Wav2Vec2, HuBERT or WavLM model, which is downloaded if need be."""
    kind = pretrained.config().get("model_type")
    if not isinstance(kind, str) or kind not in _MODEL_CLASSES:
        raise SascfError(f"{pretrained.name} is a model of type {kind}. Name a Wav2Vec2, HuBERT or WavLM as backbone.")
    choose_device(device)  # before a long download
    layers = min(LAYERS, pretrained.config().get("num_hidden_layers", LAYERS))
    model = pretrained.load(_MODEL_CLASSES[kind], num_hidden_layers=layers)
    config = model.config
    for activation in {config.feat_extract_activation, config.hidden_act} - set(ACTIVATIONS):
        raise SascfError(f"{pretrained.name} uses {activation}. Name a backbone with one of {', '.join(ACTIVATIONS)}.")
    architecture = Architecture(
        strides=config.conv_stride,
        norms_over_time=config.feat_extract_norm == "group",
        norms_first=config.do_stable_layer_norm,
        layers=layers,
        heads=config.num_attention_heads,
        epsilon=config.layer_norm_eps,
        convolution_activation=config.feat_extract_activation,
        layer_activation=config.hidden_act,
    )
    unused = (f"{POSITIONAL}.conv.parametrizations.", f"encoder.layers.{layers - 1}.feed_forward.output_dense.")
    tensors = {
        key: tensor
        for key, tensor in model.state_dict().items()
        if key.startswith(_USED_PARTS) and not key.startswith(unused)
    }
    frames = EXCERPT_SAMPLES
    for size, stride in zip(config.conv_kernel, config.conv_stride, strict=True):
        frames = (frames - size) // stride + 1
    tensors[f"{POSITIONAL}.conv.weight"] = _within_reach(_plain_weight(model.get_submodule(POSITIONAL).conv), frames)
    if kind == "wavlm":
        tensors[POSITION_BIAS] = model.encoder.layers[0].attention.compute_bias(frames, frames)
    arrays = {key: tensor.detach().contiguous().numpy().copy() for key, tensor in tensors.items()}
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise SascfError(f"The weights in {pretrained.folder} hold NaN or infinity. Save or download the model again.")
    return Backbone(pretrained.name, architecture, arrays, device)
