"""`sascf resynthesize`."""

from __future__ import annotations

import argparse
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from sascf.audio import decoding
from sascf.audio.signal import Audio
from sascf.cli.batch import Batch, add_model_arguments, add_path_arguments
from sascf.codecs.registry import CODECS, load_codec
from sascf.storage.listing import files_under


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--codec", required=True, metavar="ID", help=", ".join(CODECS))
    parser.add_argument("--kbps", type=float, help="the bitrate of E, L or OPUS")
    add_model_arguments(parser)
    add_path_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    weights = files_under(arguments.weights / arguments.codec.strip().upper())
    batch = Batch(arguments.source, arguments.target, also_read=weights, overwrite=arguments.overwrite)
    options = {} if arguments.kbps is None else {"kbps": arguments.kbps}
    codec = load_codec(arguments.codec, arguments.weights, arguments.device, **options)
    waiting: deque[tuple[Path, int]] = deque()  # the outputs, and rates, of the clips that the codec has taken

    def sources() -> Iterator[tuple[Audio, int]]:
        for source, target in batch.pairs:
            with batch.attempt(source):
                sound, rate = decoding.read(source, longest_s=codec.spec.longest_s)
                waiting.append((target, rate))
                yield sound, rate

    for fake in codec.resynthesize_many(sources()):
        target, rate = waiting.popleft()
        batch.write(target, [fake], rate)
    return batch.finish()
