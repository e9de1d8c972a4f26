"""The table of codecs. It imports none of them, so a dry run needs no torch."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from sascf.errors import SascfError
from sascf.storage.download import HubFile, Remote, fetch_missing, on_hub

if TYPE_CHECKING:
    from sascf.codecs.base import Codec

LONGEST_S = 600
HEALTH_UTTERANCES = 3


@dataclass(frozen=True)
class Spec:
    name: str
    sample_rate: int
    implementation: str  # module:class, a subclass of `Codec`
    licence: str = "no weights"
    files: tuple[Remote, ...] = ()
    options: Mapping[str, tuple[float, ...]] = field(default_factory=dict)  # allowed values, the default first
    longest_s: float = LONGEST_S
    uses_engine: bool = True
    cost: float = 0.3  # roughly, seconds of one core per second of audio: for jobs' time limits
    version: int = 1  # raise it when this codec's output changes

    def import_class(self) -> Callable[..., Codec]:
        module, _, name = self.implementation.partition(":")
        return getattr(import_module(module), name)

    def settings(self, given: Mapping[str, float]) -> dict[str, float]:
        """Every option's value. Raises ValueError for a name or value that the codec lacks."""
        for name, value in given.items():
            if name not in self.options:
                raise ValueError(
                    f"{self.name} has no option '{name}'. Its options: {', '.join(self.options) or 'none'}"
                )
            if value not in self.options[name]:
                raise ValueError(f"{name} must be one of {', '.join(f'{v:g}' for v in sorted(self.options[name]))}")
        return {name: float(given.get(name, allowed[0])) for name, allowed in self.options.items()}


def _dac(khz: float, release: str, file: str, digest: str) -> Spec:
    url = f"https://github.com/descriptinc/descript-audio-codec/releases/download/{release}/{file}"
    return Spec(
        f"DAC {khz:g} kHz",
        round(khz * 1000),
        "sascf.codecs.dac:Dac",
        "MIT",
        (Remote(file, url, digest),),
        cost=khz / 40,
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
    return Spec(f"FunCodec {model}", 16000, "sascf.codecs.funcodec:FunCodec", "MIT", files, longest_s=180)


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
              "code Apache-2.0; weights' terms unverified", (_SPEECHTOKENIZER,)),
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
    model: str  # a key of `CODECS`
    options: Mapping[str, float]

    @property
    def spec(self) -> Spec:
        return CODECS[self.model]


def codec_id(name: str) -> str:
    """The registered spelling. Raises ValueError for an unknown codec."""
    if (wanted := name.strip().upper()) not in CODECS:
        raise ValueError(f"'{name}' is not a codec. Choose from {', '.join(CODECS)}")
    return wanted


def load_codec(name: str, weights: str | Path = "weights", device: str = "auto", **options: float) -> Codec:
    """Load a codec from `<weights>/<ID>/`, downloading the files that are missing there.

    Args:
        name: The codec's ID, such as `E` or `B1`, in any letter case.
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
        name = codec_id(name)
        spec = CODECS[name]
        settings = spec.settings(options)
    except ValueError as error:
        raise SascfError(f"{error}.") from error
    folder = Path(weights).expanduser() / name
    fetch_missing(spec.files, folder)
    files = [folder / remote.name for remote in spec.files]
    return spec.import_class()(spec, files, device, **settings)
