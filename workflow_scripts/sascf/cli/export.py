"""`sascf export`."""

import argparse
from pathlib import Path

from sascf.dataset.export import choose_codecs, export
from sascf.dataset.manifest import choose_shards, listed_shards
from sascf.settings import split_names


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("dataset", type=Path, metavar="DATASET")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new or empty folder")
    parser.add_argument("--conditions", type=split_names, metavar="A,B", help="or rvc (default: all but rvc)")
    parser.add_argument("--codecs", type=split_names, metavar="A,B", help="besides the real clips (default: all)")
    parser.add_argument("--overwrite", action="store_true", help="replace tables and protocols that were edited since")


def run(arguments: argparse.Namespace) -> None:
    entries = choose_codecs(choose_shards(listed_shards(arguments.dataset), arguments.conditions), arguments.codecs)
    counts = export(entries, arguments.out, overwrite=arguments.overwrite)
    print(f"Exported to {arguments.out}: {', '.join(f'{part} {count:,}' for part, count in counts.items())} clips.")
