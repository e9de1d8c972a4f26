"""`sascf study`."""

import argparse
from pathlib import Path

from tqdm import tqdm

from sascf.cli.printing import print_table, printable
from sascf.detectors.detector import FOREIGN
from sascf.errors import SascfError
from sascf.evaluation.metrics import BLOCK_METRICS
from sascf.pipeline.config import load_config
from sascf.settings import split_names
from sascf.storage.numbers import DECIMAL_MARKS
from sascf.storage.ownership import claim_outputs, note_written
from sascf.storage.yaml_files import read_yaml
from sascf.study.conclusion import Study
from sascf.study.files import TABLE_STUDY_FILES
from sascf.study.finalists import StudyData
from sascf.study.foreign.table import Options, read_foreign_table
from sascf.study.settings import DetectionSettings
from sascf.study.summary import Summary
from sascf.study.trials import run_trial
from sascf.study.writing import write_study


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("table", type=Path, metavar="TABLE", help="CSV or Parquet, with a label and columns of numbers")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument("--label", metavar="COLUMN", help="default: label or class")
    parser.add_argument("--genuine", metavar="VALUE", help="the label of genuine rows, unless it is REAL or bonafide")
    parser.add_argument(
        "--fake", type=split_names, default=[], metavar="A,B", help="the labels of fake rows, if there are several"
    )
    parser.add_argument(
        "--speaker", metavar="COLUMN", help="what to keep apart between folds (default: speaker, if any)"
    )
    parser.add_argument("--ignore", type=split_names, default=[], metavar="A,B", help="columns that are not features")
    parser.add_argument(
        "--keep", type=split_names, default=[], metavar="A,B", help="features that look like ids or labels"
    )
    parser.add_argument(
        "--sep", type=_separator, help="the character between cells, if not a comma, semicolon, tab or |"
    )
    parser.add_argument(
        "--decimal", choices=DECIMAL_MARKS, metavar="MARK", help="a point or a comma, if 1,010 could be either"
    )
    parser.add_argument("--configfile", type=Path, metavar="FILE", help="a config whose seed and detection keys apply")
    parser.add_argument("--overwrite", action="store_true", help="replace files in DIR that sascf did not write")


def _separator(text: str) -> str:
    character = {r"\t": "\t", "tab": "\t", "space": " "}.get(text.lower(), text)
    if len(character) != 1 or not character.isascii() or character in '"\r\n':
        raise argparse.ArgumentTypeError("give one ASCII character other than a quote, or the word tab or space")
    return character


def run(arguments: argparse.Namespace) -> None:
    settings, seed = _read_config(arguments.configfile)
    outputs = [arguments.out / name for name in TABLE_STUDY_FILES]
    claim_outputs(outputs, inputs=filter(None, [arguments.table, arguments.configfile]), overwrite=arguments.overwrite)
    table = read_foreign_table(arguments.table, _options(arguments), folds=settings.folds, seed=seed)
    sample, folding = table.sample, table.folding
    arguments.out.mkdir(parents=True, exist_ok=True)
    print(
        f"{len(sample.clips):,} rows, {len(sample.columns)} features.",
        *map(printable, table.notes),
        sep="\n",
        flush=True,
    )
    trials = []
    for name in (progress := tqdm(settings.models, unit="model")):
        progress.set_description(name)
        trials.append(run_trial(sample, folding, features=FOREIGN, model=name, settings=settings, seed=seed))
    data = StudyData(FOREIGN, sample, folding, test_parts=lambda: [sample.only(sample.split("test"))])
    trained_on = f"the table {arguments.table.name}"
    conclusion = Study([data], trained_on=trained_on, settings=settings, seed=seed).conclude(trials)
    for path in write_study(conclusion, arguments.out, TABLE_STUDY_FILES):
        note_written(path)
    _print_summary(conclusion.summary)
    print(f"The tables and the best model are in {arguments.out}.")


def _options(arguments: argparse.Namespace) -> Options:
    return Options(
        label=arguments.label,
        genuine=arguments.genuine,
        fake=arguments.fake,
        speaker=arguments.speaker,
        ignore=arguments.ignore,
        keep=arguments.keep,
        separator=arguments.sep,
        decimal=arguments.decimal,
    )


def _read_config(path: Path | None) -> tuple[DetectionSettings, int]:
    """The study's settings, and the seed."""
    values = (read_yaml(path) if path else None) or {}
    if not isinstance(values, dict):
        raise SascfError(f"{path} is not a YAML file of keys and values. Correct it.")
    config = load_config(values)
    return config.detection.model_copy(update={"attribute": False}), config.seed  # a table names no codecs


def _print_summary(summary: Summary) -> None:
    best = summary.best
    print_table("Cross-validation, with fake as the positive class", summary.leaderboard, ("model", *BLOCK_METRICS))
    print_table(f"{best.model} on the test split", [best.test_blocks] if best.test_blocks else [], BLOCK_METRICS)
    print_table("Strongest correlations with fake", summary.correlation[:5], ("feature", "pcc"))
    print("", *map(printable, summary.notes), sep="\n")
