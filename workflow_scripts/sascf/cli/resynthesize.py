"""`sascf resynthesize`."""

import argparse
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from sascf.audio import decoding
from sascf.cli.batch import Batch, add_model_arguments, add_path_arguments
from sascf.codecs.base import Codec, Recording
from sascf.codecs.registry import CODECS, HEALTH_UTTERANCES, Variant, choose_codec, codec_name
from sascf.errors import SascfError
from sascf.storage.listing import files_under
from sascf.storage.yaml_files import read_yaml

if TYPE_CHECKING:
    from sascf.pipeline.config import Config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--codec", required=True, metavar="ID", help=f"{', '.join(CODECS)} or your own; ID@kbps sets a bitrate"
    )
    parser.add_argument("--kbps", type=float, help="the same as ID@kbps")
    parser.add_argument(
        "--configfile",
        type=Path,
        metavar="FILE",
        help="a config whose custom_codecs, codec_options, weights and device apply",
    )
    add_model_arguments(parser)
    parser.set_defaults(weights=None, device=None)  # so that a config's count unless these are given
    add_path_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    config = _read_config(arguments.configfile) if arguments.configfile else None
    variant = _chosen_codec(arguments.codec, arguments.kbps, config)
    weights = (arguments.weights or (config.weights if config else Path("weights"))).expanduser()
    folder = weights / variant.model
    also_read = [*files_under(folder), *(file.path for file in variant.source.files(folder))]
    batch = Batch(arguments.source, arguments.target, also_read=also_read, overwrite=arguments.overwrite)
    codec = variant.load(weights, arguments.device or (config.device if config else "auto"))
    if not codec.is_aligned:
        _align(codec, [source for source, _ in batch.pairs])
    waiting: deque[tuple[Path, int]] = deque()  # the outputs, and rates, of the clips that the codec has taken

    def sources() -> Iterator[Recording]:
        for source, target in batch.pairs:
            with batch.attempt(source):
                sound, rate = decoding.read(source, longest_s=codec.spec.longest_s)
                waiting.append((target, rate))
                yield sound, rate

    for fake in codec.resynthesize_many(sources()):
        target, rate = waiting.popleft()
        batch.write(target, [fake], rate)
    return batch.finish()


def _read_config(path: Path) -> Config:
    from sascf.pipeline.config import load_config

    values = read_yaml(path) or {}
    if not isinstance(values, dict):
        raise SascfError(f"{path} is not a YAML file of keys and values. Correct it.")
    return load_config(values, [path])


def _chosen_codec(written: str, kbps: float | None, config: Config | None) -> Variant:
    options = dict(config.codec_options) if config else {}
    try:
        name = codec_name(written)
        if kbps is not None:
            options[name] = options.get(name, {}) | {"kbps": kbps}
        return choose_codec(name, options, config.custom_codecs if config else {})
    except ValueError as error:
        raise SascfError(f"{error}.") from error


def _align(codec: Codec, files: list[Path]) -> None:
    """Measure an outside codec's delay on the first few recordings."""

    def recordings() -> Iterator[Recording]:
        for file in files:
            with suppress(SascfError):  # it is reported when its turn comes
                yield decoding.read(file, longest_s=codec.spec.longest_s)

    delay_ms = codec.find_delay(list(islice(recordings(), HEALTH_UTTERANCES)))
    if delay_ms is None:
        note = "is too unlike its input for a delay to be measured, so none is removed. If it has one, set delay_ms"
        print(f"Warning: the output of {codec.spec.name} {note}.", file=sys.stderr)
    else:
        print(f"{codec.spec.name} has a delay of {delay_ms:.1f} ms, which is removed.", file=sys.stderr)
