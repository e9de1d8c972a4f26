"""FunCodec's `config.yaml`. Whatever could change inference and is not implemented is refused by name."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sascf.engine.seanet import Ratio, Seanet
from sascf.errors import SascfError
from sascf.storage.yaml_files import read_yaml

_SIZES = (
    "dimension",
    "n_filters",
    "n_residual_layers",
    "dilation_base",
    "kernel_size",
    "last_kernel_size",
    "residual_kernel_size",
    "compress",
)
_GROUP_RATIOS = ("conv_group_ratio", "tr_conv_group_ratio")
_PLANAR_RATIOS = [[4, 1], [4, 1], [4, 2], [4, 1]]
_ONLY_VALUES: dict[str, tuple[Any, ...]] = {
    "activation": ("ELU",),
    "activation_params": ({"alpha": 1.0}, {}, None),
    "add_snake_activation": (False,),
    "causal": (False,),
    "double_filters": (True,),
    "final_activation": (None,),
    "final_activation_params": (None, {}),
    "half_filters": (True,),
    "last_out_padding": ([[0, 1], [0, 0]],),  # the last layer's extra frequency bin, which makes 257
    "norm_params": ({}, {"num_groups": 1}, None),
    "pad_mode": ("reflect",),
    "res_seq": (True,),
    "trim_right_ratio": (1.0,),
    "true_skip": (False,),
}
_READ_ELSEWHERE = ("channels", "norm", "ratios", "seq_layer_num", "seq_model")


@dataclass(frozen=True)
class Design:
    encoder: Seanet
    decoder: Seanet
    codebooks: int
    codebook_size: int
    normalised: bool


@dataclass(frozen=True)
class _Section:
    values: Mapping[str, Any]
    path: Path
    prefix: str = ""

    def section(self, key: str) -> _Section:
        values = self.values.get(key) or {}
        if not isinstance(values, Mapping):
            raise self.refusal(key)
        return _Section(values, self.path, f"{self.prefix}{key}.")

    def choice(self, key: str, *implemented: Any, required: bool = False) -> Any:
        """One of the implemented values. Unless the key is required, the first is its default."""
        value = self.values.get(key, None if required else implemented[0])
        if value not in implemented:
            raise self.refusal(key)
        return value

    def size(self, key: str, default: int | None = None, least: int = 1) -> int:
        value = self.values.get(key, default)
        if not _is_size(value, least):
            raise self.refusal(key)
        return value

    def refusal(self, key: str) -> SascfError:
        found = f"is {self.values[key]!r}, which is not implemented" if key in self.values else "is missing"
        return SascfError(f"{self.path}: {self.prefix}{key} {found}. Use the config.yaml published with this model.")


def _is_size(value: object, least: int = 1) -> bool:
    return type(value) is int and least <= value <= 65536


def read_design(path: Path) -> Design:
    values = read_yaml(path)
    root = _Section(values if isinstance(values, Mapping) else {}, path)
    planar = root.choice("model", "encodec", "freq_codec", required=True) == "freq_codec"
    channels = root.choice("input_size", 3 if planar else 1)
    root.choice("sampling_rate", 16000)
    root.choice("frontend", None)
    root.choice("quantizer", "costume_quantizer")
    suffix = "_2d" if planar else ""
    for part in ("encoder", "decoder"):
        root.choice(part, f"encodec_seanet_{part}{suffix}")

    model = root.section("model_conf")
    model.choice("target_sample_hz", 16000)
    model.choice("bypass_quantizer", False)
    # These two must be stated: the publisher's code has defaults of its own, which the released models override.
    if "segment_dur" not in model.values:
        raise model.refusal("segment_dur")
    model.choice("segment_dur", None)
    normalised = model.choice("audio_normalize", True, False, required=True)
    if planar:
        model.choice("codec_domain", ["mag_phase", "mag_phase"], required=True)
        model.section("domain_conf").choice("n_fft", 512)
        model.section("domain_conf").choice("hop_length", 160)
    else:
        model.choice("codec_domain", None, "time", ["time", "time"])

    encoder = _seanet(root.section("encoder_conf"), channels, planar)
    decoder = _seanet(root.section("decoder_conf"), channels, planar)
    if decoder.ratios != encoder.ratios:
        raise root.section("decoder_conf").refusal("ratios")
    quantizer = root.section("quantizer_conf")
    quantizer.choice("codec_dim", None)
    quantizer.choice("codec_range", None)
    quantizer.choice("q0_ds_ratio", 1)
    return Design(
        encoder=encoder,
        decoder=decoder,
        codebooks=quantizer.size("num_quantizers"),
        codebook_size=quantizer.size("codebook_size"),
        normalised=normalised,
    )


def _seanet(conf: _Section, channels: int, planar: bool) -> Seanet:
    for key in conf.values:
        if key in _ONLY_VALUES:
            conf.choice(key, *_ONLY_VALUES[key])
        elif key not in (*_SIZES, *_GROUP_RATIOS, *_READ_ELSEWHERE):
            raise conf.refusal(key)
    conf.choice("channels", channels)
    sequence_model = conf.values.get("seq_model", "lstm")
    if sequence_model == "transformer":
        raise conf.refusal("seq_model")
    sizes: dict[str, Any] = {key: conf.size(key) for key in _SIZES if key in conf.values}
    sizes |= {key: conf.size(key, -1, least=-1) for key in _GROUP_RATIOS}
    return Seanet(
        ratios=_ratios(conf, planar),
        channels=channels,
        lstm_layers=conf.size("seq_layer_num", 2) if sequence_model == "lstm" else 0,
        group_norm=conf.choice("norm", "weight_norm", "time_group_norm") == "time_group_norm",
        planar=planar,
        **sizes,
    )


def _ratios(conf: _Section, planar: bool) -> tuple[Ratio, ...]:
    """A planar model lists [frequency, time] pairs, and any other lists the ratios in time."""
    listed = conf.values.get("ratios", _PLANAR_RATIOS if planar else [8, 5, 4, 2])
    if not isinstance(listed, list) or not listed:
        raise conf.refusal("ratios")
    ratios = []
    for item in listed:
        pair = item if planar else [1, item]
        if not isinstance(pair, list) or len(pair) != 2 or not all(map(_is_size, pair)):
            raise conf.refusal("ratios")
        ratios.append(Ratio(*pair))
    if planar and [ratio.bins for ratio in ratios] != [4, 4, 4, 4]:  # only these bring 257 bins down to one
        raise conf.refusal("ratios")
    return tuple(ratios)
