"""`sascf score`."""

from __future__ import annotations

import argparse
from pathlib import Path

import pandas as pd

from sascf.cli.printing import print_table
from sascf.dataset.conditions import NEVER_TRAINED, SPLITS
from sascf.dataset.manifest import choose_shards, listed_shards
from sascf.dataset.shards import read_rows
from sascf.errors import SascfError
from sascf.evaluation.breakdown import FIGURES, Breakdown
from sascf.evaluation.score_files import read_scores
from sascf.settings import split_names
from sascf.study.conclusion import write_rows
from sascf.study.settings import DetectionSettings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("scores", type=Path, metavar="SCORES", help="a key and a score per line; higher means genuine")
    parser.add_argument("--dataset", type=Path, required=True)
    parser.add_argument("--split", choices=SPLITS, default="test", type=str.lower)
    parser.add_argument("--conditions", type=split_names, metavar="A,B", help="default: those that export writes")
    parser.add_argument("--out", type=Path, metavar="DIR", help="also write the tables as CSV files")


def run(arguments: argparse.Namespace) -> None:
    entries = listed_shards(arguments.dataset)
    homes = {row["key"]: entry for entry in entries for row in read_rows(entry.path, ["key"])}
    scores = read_scores(arguments.scores, homes)
    only_rvc = all(homes[key].condition == "rvc" for key in scores)
    chosen = choose_shards(entries, arguments.conditions or (["rvc"] if only_rvc else None))
    unexported = () if arguments.conditions or arguments.split == "test" else NEVER_TRAINED
    paths = [entry.path for entry in chosen if entry.split == arguments.split and entry.condition not in unexported]
    columns = ["key", "label", "condition", "codec", "scene", "speaker", "location"]
    clips = pd.DataFrame([row for path in paths for row in read_rows(path, columns)], columns=columns).fillna("")
    clips["score"] = clips["key"].map(scores)
    if len(missing := clips[clips["score"].isna()]) or clips.empty:
        example = ", such as {key} of {condition}".format(**missing.iloc[0]) if len(missing) else ""
        raise SascfError(
            f"Scores are missing from {arguments.scores} for {len(missing)} of the {len(clips)} {arguments.split} "
            f"clips{example}. Score them, or choose others with --split and --conditions."
        )
    breakdown = Breakdown(clips, DetectionSettings().resamples, 0)
    tables = breakdown.tables()
    print(f"{len(clips):,} {arguments.split} clips. Scores of other clips, left out: {len(scores) - len(clips):,}.")
    for name, keys in {"conditions": ["condition"], "codecs": ["codec", "condition"], "scenes": ["scene"]}.items():
        print_table(f"By {keys[0]}", tables[name], [*keys, "genuine", "spoof", *FIGURES])
        if arguments.out:
            write_rows(arguments.out / f"{name}.csv", tables[name])
    print("\nact_dcf, cllr and the two rates take the scores as log-likelihood ratios.", *breakdown.caveats(), sep="\n")
