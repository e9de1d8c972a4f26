"""`sascf check-codecs`."""

import argparse
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from sascf.audio import decoding
from sascf.audio.levels import frame_levels, speech_start_s
from sascf.audio.signal import Audio, resample
from sascf.cli.batch import add_model_arguments, find_inputs
from sascf.codecs import health
from sascf.codecs.registry import CODECS, HEALTH_UTTERANCES, load_codec
from sascf.codecs.spec import LONGEST_S
from sascf.errors import SascfError
from sascf.settings import split_names

if TYPE_CHECKING:
    from sascf.codecs.neural import NeuralCodec

_LEAST_FLOAT32_DB = 80
_LEAST_EQUAL_CODES = 0.9


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("speech", type=Path, metavar="SPEECH", help="a file of speech, or a folder of them")
    published = [name for name, spec in CODECS.items() if spec.uses_engine]
    parser.add_argument("--codecs", type=split_names, default=published, metavar="A,B1", help="default: SAS-CF's 15")
    add_model_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    from sascf.codecs.neural import NeuralCodec
    from sascf.codecs.peers import HAVE_PEERS

    sources = _first_utterances(arguments.speech)
    failures = 0
    for name in map(str.upper, arguments.codecs):
        try:
            codec = load_codec(name, arguments.weights, arguments.device)
            score = sum(health.similarity(s, codec.resynthesize(s, rate), rate) for s, rate in sources) / len(sources)
            findings = {f"health {score:.3f} (pass mark {health.PASS_MARK})": score >= health.PASS_MARK}
            if name in HAVE_PEERS and isinstance(codec, NeuralCodec):
                findings |= _compare(name, codec, arguments.weights, resample(*sources[0], codec.sample_rate))
        except SascfError as error:
            findings = {str(error): False}
        failures += not all(findings.values())
        print(f"{name:<5}{'passed' if all(findings.values()) else 'FAILED'}: {'; '.join(findings)}", flush=True)
    return int(failures > 0)


def _first_utterances(path: Path) -> list[tuple[Audio, int]]:
    utterances = []
    for file in find_inputs(path).files:
        with suppress(decoding.NotAudio):
            sound, rate = decoding.read(file, longest_s=LONGEST_S)
            is_long = len(sound) > health.LONGEST_S * rate
            start = round(speech_start_s(frame_levels(sound, rate), health.LONGEST_S) * rate) if is_long else 0
            utterances.append((sound[start:][: health.LONGEST_S * rate], rate))
        if len(utterances) == HEALTH_UTTERANCES:
            break
    if not utterances:
        raise SascfError(f"{path} holds no audio. Give a file of speech, or a folder of them.")
    return utterances


def _compare(name: str, codec: NeuralCodec, weights: Path, sound: Audio) -> dict[str, bool]:
    """A near-tied code may flip, so both decoders are given the peer's codes."""
    import torch

    from sascf.codecs.peers import load_peer
    from sascf.engine.devices import tensor_cores
    from sascf.engine.precision import PROMISED_DB, snr_db

    peer = load_peer(name, weights, codec.torch_device)
    clip = torch.tensor(sound, device=codec.torch_device)
    with torch.inference_mode(), tensor_cores(False):
        their_latent = peer.encode(clip)
        their_codes = peer.quantize(their_latent)
        their_output = peer.decode(their_codes)[: len(clip)]
        (latent,) = codec.encode([clip])
        (codes,) = codec.quantize([latent])
        (output,) = codec.decode([their_codes], [clip])
    exact = codec.precision == "float32"
    least_db = _LEAST_FLOAT32_DB if exact else PROMISED_DB
    latent_db, output_db = snr_db(their_latent, latent), snr_db(their_output, output)
    equal = float((their_codes == codes).float().mean())
    return {
        f"latent within {latent_db:.0f} dB of {peer.name}": latent_db >= least_db,
        f"decoder within {output_db:.0f} dB of {peer.name}": output_db >= least_db,
        f"{equal:.1%} equal codes": equal > _LEAST_EQUAL_CODES or not exact,
    }
