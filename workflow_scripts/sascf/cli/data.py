"""The options of every command that takes DATA."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from sascf.dataset.labelled import KINDS, LabelledAudio, open_labelled
from sascf.settings import split_names

DATA_HELP = KINDS


def add_data_options(parser: argparse.ArgumentParser, *, with_audio: bool = True) -> None:
    """`--audio`, `--genuine` and `--conditions`. The command adds DATA itself, and `--split` if it has one."""
    if with_audio:
        parser.add_argument("--audio", type=Path, metavar="DIR", help="the folder with a protocol's or table's audio")
    parser.add_argument("--genuine", metavar="VALUE", help="the label of genuine clips, if it is not 1 or a usual word")
    parser.add_argument("--conditions", type=split_names, metavar="A,B", help="or rvc (default: all but rvc)")


def open_data(paths: Sequence[Path], arguments: argparse.Namespace, *, split: str | None = None) -> LabelledAudio:
    """All of `paths` as one, with its notes shown. A command without `--audio` gets the labels alone."""
    parts = [
        open_labelled(
            path,
            audio=getattr(arguments, "audio", None),
            split=split,
            conditions=arguments.conditions,
            genuine=arguments.genuine,
            labels_only="audio" not in arguments,
        )
        for path in paths
    ]
    data = LabelledAudio.join(parts)
    for note in data.notes:
        print(note, file=sys.stderr)
    return data
