"""The table of codecs. It imports none of them, so a dry run needs no torch."""

import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import AfterValidator, BeforeValidator

from sascf.codecs.models import BuiltIn, Model
from sascf.codecs.outside.models import InstalledPlugin, model_of
from sascf.codecs.outside.settings import CustomCodec
from sascf.codecs.spec import Codebooks, Spec
from sascf.errors import SascfError
from sascf.storage.download import HubFile, Remote, on_hub
from sascf.storage.entry_points import find_plugin, plugin_names

if TYPE_CHECKING:
    from sascf.codecs.base import Codec

HEALTH_UTTERANCES = 3
ENTRY_POINTS = "sascf.codecs"
_BITS_PER_CODE = 10
_DAC_CODEBOOKS = {16: (12, 320), 24: (32, 320), 44.1: (9, 512)}  # by kHz: their number, and the samples per frame
_OTHER_ROWS = ("REAL", "RVC", "KNN")  # what the `codec` column says of rows that no codec made


def _dac(khz: float, release: str, file: str, digest: str) -> Spec:
    count, hop = _DAC_CODEBOOKS[khz]
    url = f"https://github.com/descriptinc/descript-audio-codec/releases/download/{release}/{file}"
    return Spec(
        f"DAC {khz:g} kHz",
        round(khz * 1000),
        "sascf.codecs.dac:Dac",
        "MIT",
        (Remote(file, url, digest),),
        cost=khz / 40,
        codebooks=Codebooks(count, kbps_each=_BITS_PER_CODE * khz / hop),
    )


def _academicodec(rate: int, model: str) -> Spec:
    name = f"HiFi-Codec-{model}"
    files = (on_hub(name, HubFile("Dongchao/AcademiCodec", name, "827e793904fe43cac45157efc26d0b6920cfda14")),)
    licence = "code MIT; weights' terms unverified"
    return Spec(
        f"AcademiCodec HiFi {model}", rate, "sascf.codecs.academicodec:AcademiCodec", licence, files, longest_s=180
    )


def _funcodec(model: str, revision: str = "main", digests: Mapping[str, str] | None = None) -> Spec:
    repository = f"alibaba-damo/audio_codec-{model}-pytorch"
    files = tuple(
        on_hub(name, HubFile(repository, name, revision), digests[name] if digests else None)
        for name in ("config.yaml", "model.pth")
    )
    hop = int(model.rpartition("ds")[2])
    codebooks = Codebooks(32, kbps_each=_BITS_PER_CODE * 16 / hop)
    return Spec(
        f"FunCodec {model}", 16000, "sascf.codecs.funcodec:FunCodec", "MIT", files, longest_s=180, codebooks=codebooks
    )


_SPEECHTOKENIZER = on_hub(
    "SpeechTokenizer.pt",
    HubFile(
        "OpenMOSS-Team/SpeechTokenizer",
        "speechtokenizer_hubert_avg/SpeechTokenizer.pt",
        "4d54939beef00572fa7bfe41ee35a335c3732f51",
    ),
    "d04593b6c9a4b475f91ca481141a6ef5b23e6ac112f347dd2b2717f193c1c728",
)
_F5_DIGESTS = {
    "config.yaml": "5830ffe0c8cad9e8678dca1e5c6873a89629c23007155068f485ca44b2af9c4e",
    "model.pth": "08dd881b74daa150c405418b613496e872bbad4edd2d3c1d6d94ecf7199ac42c",
}
_AUDIODEC = tuple(
    Remote(
        f"exp/{model}/checkpoint-500000steps.pkl",
        "https://github.com/facebookresearch/AudioDec/releases/download/pretrain_models_v02/exp.zip",
        zipped=True,
    )
    for model in ("autoencoder/symAD_libritts_24000_hop300", "vocoder/AudioDec_v1_symAD_libritts_24000_hop300_clean")
)
_ENCODEC = Remote(
    "encodec_24khz-d7cc33bc.th",
    "https://dl.fbaipublicfiles.com/encodec/v0/encodec_24khz-d7cc33bc.th",
    "d7cc33bcf1aad7f2dad9836f36431530744abeace3ca033005e3290ed4fa47bf",
)
_LYRA_FOLDER = (
    "https://raw.githubusercontent.com/google/lyra/47698dadf0010abff6a848e02642f55f806d4842/lyra/model_coeffs"
)
_LYRA = tuple(
    Remote(name, f"{_LYRA_FOLDER}/{name}", digest)
    for name, digest in {
        "soundstream_encoder.tflite": "237da0b16226fb0a68d49551c81bebf614e42142af72764448359f68581e88f1",
        "quantizer.tflite": "841ee05989687d32d1f616a8ad1419fc7eda37599d3c05c7cf5a0d60ccf8ac5c",
        "lyragan.tflite": "50e7839cda4f30599a3a34cfaddcd9c98449b049eee884e1a74295780448ad06",
    }.items()
)

# fmt: off
CODECS: dict[str, Spec] = {
    "A": Spec("SpeechTokenizer", 16000, "sascf.codecs.encodec:SpeechTokenizer",
              "code Apache-2.0; weights' terms unverified", (_SPEECHTOKENIZER,), codebooks=Codebooks(8, 0.5)),
    "B1": _dac(16, "0.0.5", "weights_16khz.pth", "95ab7176b67137d4d4c6c54b8d6ef3cea797faec228cb03ad084badcad570b4d"),
    "B2": _dac(24, "0.0.4", "weights_24khz.pth", "44bad592fc393e03eb0be7a5120b7d487fe9612fa41269dc03fca3d4b87e20ad"),
    "B3": _dac(44.1, "0.0.1", "weights.pth", "a88eed82a7024ccc1facdb1e605c4c2f99281c8118c22c9895ffa846d8fb61aa"),
    "C": Spec("AudioDec libritts_v1", 24000, "sascf.codecs.audiodec:AudioDec", "CC BY-NC 4.0: non-commercial",
              _AUDIODEC),
    "D1": _academicodec(16000, "16k-320d"),
    "D2": _academicodec(24000, "24k-320d"),
    "D3": _academicodec(16000, "16k-320d-large-universal"),
    "E": Spec("EnCodec", 24000, "sascf.codecs.encodec:Encodec", "code MIT; weights' terms unstated", (_ENCODEC,),
              {"kbps": (1.5, 3, 6, 12, 24)}),
    "F1": _funcodec("freqcodec_magphase-en-libritts-16k-gr1nq32ds320", "6620dd1fdbe379569a0c3b3a870f58ceab472a1d"),
    "F2": _funcodec("freqcodec_magphase-en-libritts-16k-gr8nq32ds320", "4b3fc9494a14537edbc108388d2a4c3e3f272b5e"),
    "F3": _funcodec("encodec-en-libritts-16k-nq32ds320"),
    "F4": _funcodec("encodec-en-libritts-16k-nq32ds640", "02f860a594ca2ce763d0e305d38daae1a02d82ec"),
    "F5": _funcodec("encodec-zh_en-general-16k-nq32ds320", "ef9fbae4943cb272b8803e8a0f3c974fa1003b1f", _F5_DIGESTS),
    "F6": _funcodec("encodec-zh_en-general-16k-nq32ds640"),
    "L": Spec("Lyra v2", 16000, "sascf.codecs.lyra:Lyra", "Apache-2.0", _LYRA, {"kbps": (6, 3.2, 9.2)},
              uses_engine=False),
    "GL": Spec("Mel spectrogram and Griffin-Lim", 16000, "sascf.codecs.griffin_lim:GriffinLim", uses_engine=False),
    "OPUS": Spec("Opus", 16000, "sascf.codecs.opus:Opus", options={"kbps": (12, 6, 8, 10, 16, 24, 32)},
                 uses_engine=False),
}
# fmt: on


@dataclass(frozen=True)
class Variant:
    """A codec in a build: a model and its options, under the name that paths and rows carry."""

    name: str
    model: str  # the ID, without any @kbps. It names the folder of weights
    options: Mapping[str, float]
    custom: CustomCodec | None = None  # its entry in `custom_codecs`

    @cached_property
    def source(self) -> Model:
        return _model(self.model, self.custom)

    @property
    def spec(self) -> Spec:
        return self.source.spec

    @property
    def recipe(self) -> dict[str, Any]:
        """What shapes its output, besides the content of its files. Nothing can be run from it."""
        return {
            "model": self.model,
            "options": dict(self.options),
            "codec_version": self.spec.version,
        } | self.source.recipe

    def as_json(self) -> dict[str, Any]:
        """For a job's options. It may hold local paths."""
        return asdict(self) | {"custom": self.custom and self.custom.model_dump(mode="json")}

    def load(self, weights: Path, device: str) -> Codec:
        """Load it from `<weights>/<ID>/`, downloading what is missing there."""
        folder = weights.expanduser() / self.model
        self.source.fetch(folder)
        return self.source.load(self.name, folder, device, self.options)


def codec_id(name: str) -> str:
    """The registered spelling. Raises ValueError for an unknown codec."""
    if (wanted := name.strip().upper()) not in CODECS:
        raise ValueError(f"'{name}' is not a codec. Choose from {', '.join(CODECS)}")
    return wanted


def codec_name(written: str) -> str:
    """The one spelling of `ID` or `ID@kbps`: `e@6.0` is `E@6`. Raises ValueError for what can be no codec's name."""
    match = re.fullmatch(r"([A-Z0-9][\w-]{0,39})(?: *@ *(\d{1,4}(?:\.\d{1,4})?))?", written.strip().upper(), re.ASCII)
    if not match or (match[2] and not float(match[2])):
        raise ValueError(f"'{written}' is not a codec. Write an ID of letters, digits, - and _, or ID@kbps, as in E@6")
    return f"{match[1]}@{float(match[2]):.8g}" if match[2] else match[1]


def _with_own_ids(entries: Any) -> Any:
    if not isinstance(entries, dict):
        return {} if entries is None else entries
    named: dict[str, Any] = {}
    for written, entry in entries.items():
        name = codec_name(str(written))
        if "@" in name:
            raise ValueError(f"define {name.partition('@')[0]} here, and name {name} under codecs")
        if name in (*CODECS, *_OTHER_ROWS, *named):
            raise ValueError(f"the ID {name} is taken. Give '{written}' another")
        named[name] = entry
    return named


CodecName = Annotated[str, AfterValidator(codec_name)]
CustomCodecs = Annotated[dict[str, CustomCodec], BeforeValidator(_with_own_ids)]


def choose_codec(
    name: str,
    codec_options: Mapping[str, Mapping[str, float]] | None = None,
    custom_codecs: Mapping[str, CustomCodec] | None = None,
) -> Variant:
    """What a name stands for under those two keys of a config. Raises ValueError with the cause and the remedy."""
    name, codec_options, custom_codecs = codec_name(name), codec_options or {}, custom_codecs or {}
    model, _, kbps = name.partition("@")
    if model not in (*CODECS, *custom_codecs) and (model in _OTHER_ROWS or not find_plugin(ENTRY_POINTS, model)):
        known = dict.fromkeys([*CODECS, *custom_codecs, *map(str.upper, plugin_names(ENTRY_POINTS))])
        raise ValueError(f"'{model}' is not a codec. Choose from {', '.join(known)}, or define it in custom_codecs")
    given = {**codec_options.get(model, {}), **codec_options.get(name, {})}
    if kbps:
        if codec_options.get(name, {}).get("kbps", float(kbps)) != float(kbps):
            raise ValueError(f"{name} has its bitrate in its name. Leave out the option kbps")
        given["kbps"] = float(kbps)
    custom = custom_codecs.get(model)
    try:
        return Variant(name, model, _model(model, custom).settings(given), custom)
    except (ValueError, SascfError) as error:
        raise ValueError(f"{name}: {str(error).removesuffix('.')}") from None


def _model(name: str, custom: CustomCodec | None) -> Model:
    if custom:
        return model_of(custom)
    if name in CODECS:
        return BuiltIn(CODECS[name])
    if plugin := find_plugin(ENTRY_POINTS, name):
        return InstalledPlugin(plugin)
    raise SascfError(f"No package here registers the codec {name}. Install it where the jobs run.")


def load_codec(name: str, weights: str | Path = "weights", device: str = "auto", **options: float) -> Codec:
    """Load a codec from `<weights>/<ID>/`, downloading the files that are missing there.

    Args:
        name: The codec's ID, such as `E` or `B1`, in any letter case, or `ID@kbps`. An installed package may add IDs.
        weights: The folder that holds a folder of weights per ID.
        device: `auto`, `cpu`, `cuda` or `cuda:N`.
        options: The codec's own, such as `kbps=6`. The default is SAS-CF's setting.

    Returns:
        A codec with `resynthesize`, `roundtrip` and `sample_rate` (Hz).

    Raises:
        SascfError: For an unknown ID or option, or for weights that are damaged or cannot be downloaded.

    >>> load_codec("OPUS", kbps=8).sample_rate
    16000
    """
    try:
        variant = choose_codec(name, {codec_name(name): options})
    except ValueError as error:
        raise SascfError(f"{error}.") from error
    return variant.load(Path(weights), device)
