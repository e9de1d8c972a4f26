"""`sascf study`."""

from __future__ import annotations

import argparse
from pathlib import Path

import yaml
from tqdm import tqdm

from sascf.cli.printing import print_table, printable
from sascf.detectors.detector import FOREIGN
from sascf.errors import SascfError
from sascf.evaluation.metrics import BLOCK_METRICS
from sascf.pipeline.config import load_config
from sascf.settings import split_names
from sascf.study.conclusion import Study
from sascf.study.folds import Folding, shuffled_folds, training_folds
from sascf.study.foreign import Options, read_sample
from sascf.study.sample import Sample
from sascf.study.trials import run_trial


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("table", type=Path, metavar="TABLE", help="CSV or Parquet, with a label and columns of numbers")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument("--label", metavar="COLUMN", help="default: label or class")
    parser.add_argument("--genuine", metavar="VALUE", help="the label of genuine rows, unless it is REAL or bonafide")
    parser.add_argument(
        "--speaker", metavar="COLUMN", help="what to keep apart between folds (default: speaker, if any)"
    )
    parser.add_argument("--ignore", type=split_names, default=[], metavar="A,B", help="columns that are not features")
    parser.add_argument("--configfile", type=Path, metavar="FILE", help="a config whose seed and detection keys apply")


def run(arguments: argparse.Namespace) -> None:
    try:
        values = dict(yaml.safe_load(arguments.configfile.read_bytes()) or {}) if arguments.configfile else {}
    except (yaml.YAMLError, TypeError, ValueError) as error:
        raise SascfError(f"{arguments.configfile} is not a YAML file of keys and values. Correct it.") from error
    config = load_config(values)
    settings, seed = config.detection, config.seed
    options = Options(arguments.label, arguments.genuine, arguments.speaker, arguments.ignore)
    sample, others = read_sample(arguments.table, options, settings.folds, seed)
    arguments.out.mkdir(parents=True, exist_ok=True)
    print(f"{len(sample.clips):,} rows, {len(sample.columns)} features.", flush=True)
    if others:
        print(f"Not taken as features: {printable(', '.join(others))}.")

    def folding(rows: Sample) -> Folding:
        if rows.clips["speaker"].any():
            return training_folds(rows.clips, settings.folds, seed)
        return shuffled_folds(rows.clips, rows.split("train"), settings.folds, seed)

    trials = []
    for name in (progress := tqdm(settings.models, unit="model")):
        progress.set_description(name)
        trials.append(run_trial(sample, folding(sample), FOREIGN, name, settings, seed))
    test = [sample.only(sample.split("test"))]
    study = Study(
        {FOREIGN: sample}, folding, lambda _: test, f"the table {arguments.table.name}", False, settings, seed
    )
    summary = study.conclude(trials, arguments.out)
    best = summary["finalists"][0]
    print_table("Cross-validation, with fake as the positive class", summary["leaderboard"], ("model", *BLOCK_METRICS))
    print_table(
        f"{best['model']} on the test split", [best["test_blocks"]] if best["test_blocks"] else [], BLOCK_METRICS
    )
    print_table("Strongest correlations with fake", summary["correlation"][:5], ("feature", "pcc"))
    print("", *summary["notes"], f"The tables and the best model are in {arguments.out}.", sep="\n")
