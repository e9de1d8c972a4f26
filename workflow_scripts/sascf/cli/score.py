"""`sascf score`."""

import argparse
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from sascf.cli.data import DATA_HELP, add_data_options
from sascf.cli.measuring import Measuring, add_measuring_options
from sascf.dataset.conditions import CONVERTED
from sascf.dataset.labelled import LabelledAudio, entries_under, open_entries, open_labelled, with_values
from sascf.dataset.manifest import Entry, choose_shards, listed_shards
from sascf.errors import SascfError
from sascf.evaluation.keys import Keys
from sascf.evaluation.metrics import Flags, Indices
from sascf.evaluation.score_files import ScoreFile, read_scores
from sascf.settings import split_names
from sascf.storage.numbers import DECIMAL_MARKS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "scores",
        type=Path,
        nargs="+",
        metavar="SCORES",
        help="a file for each system, with a key or path and a score on each line; higher means genuine",
    )
    labels = parser.add_mutually_exclusive_group(required=True)
    labels.add_argument("--dataset", type=Path, help="a dataset that sascf built")
    labels.add_argument("--keys", type=Path, metavar="DATA", help=f"{DATA_HELP}. No audio is needed")
    add_data_options(parser, with_audio=False)
    parser.add_argument("--names", type=split_names, metavar="A,B", help="of the systems (default: their files')")
    parser.add_argument(
        "--decimal", choices=DECIMAL_MARKS, metavar="MARK", help="a point or a comma, if 1,010 could be either"
    )
    parser.add_argument(
        "--skip-missing", action="store_true", help="count and leave out clips that lack a score or a label"
    )
    add_measuring_options(parser)


def run(arguments: argparse.Namespace) -> None:
    paths = dict(zip(_system_names(arguments.scores, arguments.names), arguments.scores, strict=True))
    entries = listed_shards(arguments.dataset) if arguments.dataset else entries_under(arguments.keys)
    known = _known_clips(entries, arguments)
    files = _read_files(paths, known, arguments)
    conditions = _built_conditions(entries, known, files, arguments.conditions) if entries else arguments.conditions
    measuring = Measuring(with_values(known, "condition", conditions) if conditions else known, arguments)
    measuring.claim(systems=len(paths), inputs=[*paths.values(), *known.sources])
    chosen = pd.Index(known.rows["key"]).get_indexer(measuring.data.rows["key"])
    if not arguments.skip_missing:
        for system, file in files.items():
            _require_scores(paths[system], np.isnan(file.scores[chosen]) & ~file.unreadable[chosen], measuring)
    scores = {system: file.scores[chosen] for system, file in files.items()}
    measured = np.count_nonzero(~np.isnan(list(scores.values())).any(axis=0))
    if not measured:
        raise SascfError(
            f"None of the {len(chosen):,} {measuring.clips_are} has a score in every file. "
            "Choose others with --split and --conditions."
        )
    count = f"{measured:,}" if measured == len(chosen) else f"{measured:,} of the {len(chosen):,}"
    measuring.show(scores, [f"Measured on {count} {measuring.clips_are}.", *_omissions(files, chosen)])


def _system_names(paths: Sequence[Path], given: Sequence[str] | None) -> list[str]:
    """By default the least that tells the files apart: `a.txt` and `a/scores.tsv` both become `a`."""
    if given is not None:
        if len(set(given)) != len(given) or len(given) != len(paths):
            raise SascfError(f"--names needs {len(paths)} different names, one for each score file.")
        return list(given)
    folders = [Path(os.path.realpath(path.parent)).name for path in paths]
    for names in ([path.stem for path in paths], folders, list(map(str, paths))):
        if len(set(names)) == len(paths):
            return names
    raise SascfError("A score file is named twice. Name each once.")


def _known_clips(entries: Sequence[Entry], arguments: argparse.Namespace) -> LabelledAudio:
    """All that a score file may name, whichever are measured. `entries` are the shards, if sascf built the data."""
    if entries:
        return open_entries(entries, arguments.dataset or arguments.keys)
    known = open_labelled(arguments.keys, genuine=arguments.genuine, labels_only=True)
    for note in known.notes:
        print(note, file=sys.stderr)
    return known


def _built_conditions(
    entries: Sequence[Entry], known: LabelledAudio, files: Mapping[str, ScoreFile], named: Sequence[str] | None
) -> list[str]:
    """By default those of the first task, or `rvc` if nothing else has a score."""
    has_score = np.any([~np.isnan(file.scores) for file in files.values()], axis=0)
    if not named and set(known.rows["condition"][has_score]) == {CONVERTED}:
        return [CONVERTED]
    return sorted({entry.condition for entry in choose_shards(entries, named)})


def _read_files(paths: Mapping[str, Path], known: LabelledAudio, arguments: argparse.Namespace) -> dict[str, ScoreFile]:
    keys = Keys(known.rows)
    return {
        system: read_scores(path, keys, arguments.decimal, skip_unknown=arguments.skip_missing)
        for system, path in paths.items()
    }


def _omissions(files: Mapping[str, ScoreFile], chosen: Indices) -> Iterator[str]:
    for system, file in files.items():
        has_score = ~np.isnan(file.scores)
        counts = {
            "Scores of other clips, left out": has_score.sum() - has_score[chosen].sum(),
            "Scores without a label, left out": file.unknown,
            "Clips whose audio could not be read, left out": file.unreadable[chosen].sum(),
            "Clips without a score, left out": (~has_score & ~file.unreadable)[chosen].sum(),
            "Clips without a verdict, which count with the score 0": file.without_verdict[chosen].sum(),
        }
        whose = f" ({system})" if len(files) > 1 else ""
        yield from (f"{what}{whose}: {count:,}." for what, count in counts.items() if count)


def _require_scores(path: Path, is_missing: Flags, measuring: Measuring) -> None:
    if is_missing.any():
        first = measuring.data.rows[is_missing].iloc[0]
        example = f"{first['key']} of {first['condition']}" if "condition" in first else first["key"]
        raise SascfError(
            f"Scores are missing from {path} for {is_missing.sum():,} of the {len(is_missing):,} "
            f"{measuring.clips_are}, such as {example}. Score them, choose others with --split and --conditions, "
            "name the export that you scored with --keys, or leave them out with --skip-missing."
        )
