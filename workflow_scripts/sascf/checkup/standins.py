"""The models with seeded numbers for weights. They make noise, but cost what the published ones do."""

import json
import math
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from sascf.codecs.neural import NeuralCodec
from sascf.codecs.registry import CODECS
from sascf.engine.checkpoint import Weights
from sascf.voices.catalogue import ConversionSettings
from sascf.voices.rvc.analyser import RvcAnalyser
from sascf.voices.rvc.converter import RvcConverter
from sascf.voices.rvc.index import Index
from sascf.voices.rvc.voice_file import CONTENT_WIDTHS, Design, Voice

_ANY_SIZE = 256
_NEAR_ONE = ("alpha", "gamma", "running_var", "scale")  # and a norm's weight
_LAYER_GAIN = 0.7  # below 1, or the residual sums would grow without end
_INDEX_LISTS, _LIST_VECTORS = 512, 39  # the WebUI's index for about seven minutes of speech

_SPECTRAL = {"kernel_size": 3, "last_kernel_size": 3, "seq_model": "none"}
_GROUPED = {"n_residual_layers": 3, "dilation_base": 3, "conv_group_ratio": 1, "tr_conv_group_ratio": 1}
_HOP_640 = {"ratios": [8, 5, 4, 2, 2]}
# What each published FunCodec's config.yaml changes from the defaults.
_FUNCODEC_NETWORKS: dict[str, dict[str, object]] = {
    "F1": {**_SPECTRAL, **_GROUPED},
    "F2": {**_SPECTRAL, "dilation_base": 1, "tr_conv_group_ratio": 8},
    "F3": {},
    "F4": {**_HOP_640},
    "F5": {},
    "F6": {**_HOP_640},
}

_COMMONEST_VOICE = Design(
    version="v2",
    pitched=True,
    latent=192,
    hidden=192,
    filters=768,
    heads=2,
    layers=6,
    filter_size=3,
    width=512,
    strides=(10, 10, 2, 2),
    stride_sizes=(16, 16, 4, 4),
    block_sizes=(3, 7, 11),
    dilations=((1, 3, 5),) * 3,
)


@dataclass(frozen=True)
class InventedWeights(Weights):
    """A checkpoint that has whatever tensor it is asked for, drawn from that tensor's name."""

    @classmethod
    def read(cls, path: Path, device: torch.device) -> Weights:
        return cls({}, f"The stand-in for {path.name}", device)

    def section(self, key: str) -> Weights:
        return self / key

    def tensor(self, name: str, *shape: int) -> Tensor:
        sizes = [_ANY_SIZE if size == -1 else size for size in shape]
        generator = torch.Generator(self.device).manual_seed(zlib.crc32(f"{self.prefix}{name}".encode()))
        noise = torch.randn(sizes, generator=generator, device=self.device)
        if name.endswith(_NEAR_ONE) or (name.endswith("weight") and len(sizes) == 1):
            return 1 + 0.1 * noise
        if len(sizes) == 1:
            return 0.02 * noise
        return noise * (_LAYER_GAIN / math.sqrt(math.prod(sizes[1:])))


def standin_codec(name: str, device: str, scratch: Path) -> NeuralCodec:
    """`scratch` is a folder for the one file that cannot be invented on demand."""
    spec = CODECS[name]
    files = [scratch / remote.name for remote in spec.files]
    if name in _FUNCODEC_NETWORKS:
        files[0].write_text(json.dumps(_funcodec_config(name)))
    codec = spec.import_class()(spec, files, device, read_weights=InventedWeights.read, **spec.settings({}))
    assert isinstance(codec, NeuralCodec)
    return codec


def _funcodec_config(name: str) -> dict[str, object]:
    network = {"norm": "time_group_norm", **_FUNCODEC_NETWORKS[name]}
    spectral = _SPECTRAL.items() <= network.items()
    domain = ["mag_phase", "mag_phase"] if spectral else None
    return {
        "model": "freq_codec" if spectral else "encodec",
        "model_conf": {"segment_dur": None, "audio_normalize": True, "codec_domain": domain},
        "encoder_conf": network,
        "decoder_conf": network,
        "quantizer_conf": {"num_quantizers": 32, "codebook_size": 1024},
    }


def standin_analyser(device: torch.device) -> RvcAnalyser:
    return RvcAnalyser(InventedWeights.read(Path("RMVPE"), device), InventedWeights.read(Path("ContentVec"), device))


def standin_converter(device: torch.device) -> RvcConverter:
    """A 40 kHz voice with an index."""
    random = np.random.default_rng(0)
    width = CONTENT_WIDTHS[_COMMONEST_VOICE.version]
    lists = random.standard_normal((_INDEX_LISTS, _LIST_VECTORS, width), np.float32)
    index = Index(centroids=lists.mean(axis=1), lists=list(lists))
    voice = Voice(_COMMONEST_VOICE, InventedWeights.read(Path("a voice"), device))
    return RvcConverter(voice, index, ConversionSettings(), target_hz=None)
