"""`sascf score`."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from sascf.cli.printing import print_table
from sascf.dataset.conditions import NEVER_TRAINED, SPLITS
from sascf.dataset.manifest import Entry, choose_shards, listed_shards
from sascf.dataset.shards import read_rows
from sascf.errors import SascfError
from sascf.evaluation.breakdown import Breakdown
from sascf.evaluation.clips import seems_reversed
from sascf.evaluation.figures import FIGURES, Figures
from sascf.evaluation.score_files import read_scores
from sascf.settings import split_names
from sascf.storage.listing import files_under
from sascf.storage.numbers import DECIMAL_MARKS
from sascf.storage.ownership import claim_outputs, note_written
from sascf.storage.records import write_records
from sascf.study.settings import DetectionSettings

_LABELS = ["key", "label", "condition", "codec", "scene", "speaker", "location"]
_FILES = {"conditions.csv": ["condition"], "codecs.csv": ["codec", "condition"], "scenes.csv": ["scene"]}  # by group


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("scores", type=Path, metavar="SCORES", help="a key and a score per line; higher means genuine")
    parser.add_argument("--dataset", type=Path, required=True)
    parser.add_argument("--split", choices=SPLITS, default="test", type=str.lower)
    parser.add_argument("--conditions", type=split_names, metavar="A,B", help="default: those that export writes")
    parser.add_argument(
        "--decimal", choices=DECIMAL_MARKS, metavar="MARK", help="a point or a comma, if 1,010 could be either"
    )
    parser.add_argument("--out", type=Path, metavar="DIR", help="also write the tables as CSV files")
    parser.add_argument("--overwrite", action="store_true", help="replace files in DIR that sascf did not write")


def run(arguments: argparse.Namespace) -> None:
    entries = listed_shards(arguments.dataset)
    if arguments.out:
        inputs = [arguments.scores, *files_under(arguments.dataset)]
        claim_outputs([arguments.out / name for name in _FILES], inputs=inputs, overwrite=arguments.overwrite)
    shard_of = {row["key"]: entry for entry in entries for row in read_rows(entry.path, ["key"])}
    scores = read_scores(arguments.scores, shard_of, arguments.decimal)
    only_rvc = all(shard_of[key].condition == "rvc" for key in scores)
    chosen = choose_shards(entries, arguments.conditions or (["rvc"] if only_rvc else None))
    clips = _clips(chosen, arguments)
    clips["score"] = clips["key"].map(scores)
    _require_scores(clips, arguments)
    print(f"{len(clips):,} {arguments.split} clips. Scores of other clips, left out: {len(scores) - len(clips):,}.")
    breakdown = Breakdown(clips, DetectionSettings().resamples, seed=0)
    tables: tuple[Sequence[Figures], ...] = (breakdown.by_condition(), breakdown.by_codec(), breakdown.by_scene())
    for (name, groups), rows in zip(_FILES.items(), tables, strict=True):
        print_table(f"By {groups[0]}", rows, [*groups, "genuine", "spoof", *FIGURES])
        if arguments.out:
            write_records(arguments.out / name, Figures.columns(*groups), rows)
            note_written(arguments.out / name)
    print("\nact_dcf, cllr and the two rates take the scores as log-likelihood ratios.", *breakdown.caveats(), sep="\n")
    if seems_reversed(clips):
        print(
            "The scores' sign seems reversed: fakes score higher than genuine clips, and higher must mean genuine. "
            "If yours mean fake, negate them."
        )


def _clips(entries: Sequence[Entry], arguments: argparse.Namespace) -> pd.DataFrame:
    """The labels of the chosen split. Unless conditions are named, they are those that `sascf export` writes."""
    unexported = () if arguments.conditions or arguments.split == "test" else NEVER_TRAINED
    paths = [entry.path for entry in entries if entry.split == arguments.split and entry.condition not in unexported]
    return pd.DataFrame([row for path in paths for row in read_rows(path, _LABELS)], columns=_LABELS).fillna("")


def _require_scores(clips: pd.DataFrame, arguments: argparse.Namespace) -> None:
    missing = clips[clips["score"].isna()]
    if len(missing) or clips.empty:
        example = ", such as {key} of {condition}".format(**missing.iloc[0]) if len(missing) else ""
        raise SascfError(
            f"Scores are missing from {arguments.scores} for {len(missing)} of the {len(clips)} {arguments.split} "
            f"clips{example}. Score them, or choose others with --split and --conditions."
        )
