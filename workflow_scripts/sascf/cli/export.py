"""`sascf export`."""

from __future__ import annotations

import argparse
from pathlib import Path

from sascf.dataset.export import export
from sascf.dataset.manifest import choose_shards, listed_shards
from sascf.settings import split_names


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("dataset", type=Path, metavar="DATASET")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new or empty folder")
    parser.add_argument("--conditions", type=split_names, metavar="A,B", help="or rvc (default: all but rvc)")


def run(arguments: argparse.Namespace) -> None:
    counts = export(choose_shards(listed_shards(arguments.dataset), arguments.conditions), arguments.out)
    print(f"Exported to {arguments.out}: {', '.join(f'{part} {count:,}' for part, count in counts.items())} clips.")
