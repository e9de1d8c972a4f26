"""`sascf train`."""

import argparse
import sys
from collections import Counter
from pathlib import Path

import pandas as pd

from sascf.cli.data import DATA_HELP, add_data_options, open_data
from sascf.cli.printing import progress_bar
from sascf.dataset.conditions import NEVER_TRAINED
from sascf.dataset.labelled import LabelledAudio
from sascf.detectors.file import save_detector
from sascf.detectors.neural.backbone import open_backbone
from sascf.detectors.neural.choosing import capped, grouped_folds, lacks_groups
from sascf.detectors.neural.embedding import Embeddings, embed
from sascf.detectors.neural.settings import DEFAULT_BACKBONE, NeuralSettings
from sascf.detectors.neural.training import Fitted, fit
from sascf.errors import SascfError
from sascf.evaluation.figures import Bootstrap
from sascf.evaluation.formatting import eer_text, percent
from sascf.evaluation.metrics import has_both_classes
from sascf.storage.ownership import atomic_in_ledger, claim_outputs
from sascf.storage.pretrained import find_pretrained
from sascf.storage.text import printable

_FEWEST_CLIPS = 4
_RESAMPLES = 1000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", nargs="+", type=Path, metavar="DATA", help=DATA_HELP)
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="the detector to write")
    parser.add_argument(
        "--backbone",
        default=DEFAULT_BACKBONE,
        metavar="MODEL",
        help="a Wav2Vec2, WavLM or HuBERT, by Hub name or folder (default: %(default)s)",
    )
    parser.add_argument(
        "--group",
        metavar="COLUMN",
        help="what to keep apart between training and calibration (default: speaker, if any)",
    )
    parser.add_argument("--split", metavar="NAME", help="train on this split alone (default: all but test)")
    add_data_options(parser)
    parser.add_argument(
        "--max-clips",
        type=int,
        default=NeuralSettings().max_clips,
        metavar="N",
        help="thin the data out to so many, evenly by class, condition and codec (default: %(default)s)",
    )
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--cache", type=Path, metavar="DIR", help="keep the backbone's results here, for later runs on the same clips"
    )
    parser.add_argument(
        "--weights",
        type=Path,
        default=Path("weights"),
        metavar="DIR",
        help="where a Hub model is kept (default: weights)",
    )
    parser.add_argument("--device", default="auto", help="auto, cpu, cuda or cuda:N")
    parser.add_argument("--overwrite", action="store_true", help="replace FILE even if sascf did not write it")


def run(arguments: argparse.Namespace) -> None:
    if arguments.max_clips < _FEWEST_CLIPS or arguments.seed < 0:
        raise SascfError(f"--max-clips must be {_FEWEST_CLIPS} or more, and --seed 0 or more.")
    pretrained = find_pretrained(arguments.backbone, arguments.weights)
    everything = open_data(arguments.data, arguments, split=arguments.split)
    audio_files = map(everything.file, range(len(everything))) if arguments.out.exists() else ()
    inputs = [*everything.sources, *pretrained.files(), *audio_files]
    claim_outputs([arguments.out], inputs=inputs, overwrite=arguments.overwrite)
    data = _to_train_on(everything, arguments)
    groups = _groups(data, arguments.group)
    backbone = open_backbone(pretrained, arguments.device)
    work = arguments.cache or arguments.out.with_name(f".{arguments.out.name}.unfinished")
    with progress_bar(len(data), "clip") as bar:
        embeddings = embed(data, backbone, work, advance=bar.update)
    _tell_of_faults(data, embeddings)
    folds = grouped_folds(groups, data.rows["label"].to_numpy(bool), arguments.seed)
    fitted = fit(embeddings, folds, trained_on=_describe(data, embeddings, arguments.data))
    with atomic_in_ledger(arguments.out) as partial:
        save_detector(fitted.detector, partial)
    if not arguments.cache:
        embeddings.discard()
    _report(fitted, groups, arguments)


def _to_train_on(data: LabelledAudio, arguments: argparse.Namespace) -> LabelledAudio:
    if not arguments.split and "split" in data.rows:
        tested = data.rows["split"].astype("string").str.startswith("test", na=False).to_numpy(bool)
        if tested.all():
            raise SascfError(f"{data.name} holds only a test split. To train on it all the same, add --split test.")
        data = _noted(data, data.only(~tested), "of the test split")
    data = _noted(data, data.trainable(), f"of the conditions that inform no training ({', '.join(NEVER_TRAINED)})")
    if not has_both_classes(data.rows["label"]):
        raise SascfError(f"{data.name} must have both genuine and fake clips to train on. Add DATA with the others.")
    return _noted(data, capped(data, arguments.max_clips, arguments.seed), "beyond --max-clips")


def _noted(before: LabelledAudio, after: LabelledAudio, which: str) -> LabelledAudio:
    if len(after) < len(before):
        _note(f"Left out {len(before) - len(after):,} clips {which}.")
    return after


def _groups(data: LabelledAudio, column: str | None) -> pd.Series:
    if column is None and "speaker" not in data.rows:
        _note(
            "Without --group, clips are held out at random. The figures and the threshold then hold only for "
            "speakers and generators that were heard in training."
        )
        return data.rows["key"]
    groups = data.column(column or "speaker")
    if alone := int(lacks_groups(groups, data.rows["label"].to_numpy(bool)).sum()):
        _note(f"{alone:,} clips are held out at random: they have no {groups.name}, or their class has only one.")
    return groups


def _tell_of_faults(data: LabelledAudio, embeddings: Embeddings) -> None:
    first_with = {reason: position for position, reason in sorted(embeddings.faults.items(), reverse=True)}
    for reason, count in Counter(embeddings.faults.values()).most_common():
        _note(f"Left out {count:,} of the clips as {reason}, such as {data.where(first_with[reason])}.")


def _describe(data: LabelledAudio, embeddings: Embeddings, paths: list[Path]) -> str:
    """A detector is passed on, so this names no folders above the data's own."""
    labels = data.rows["label"][embeddings.usable]
    names = ", ".join(path.resolve().name for path in paths)
    return f"{labels.eq(1).sum():,} genuine and {labels.eq(0).sum():,} fake clips of {names}"


def _report(fitted: Fitted, groups: pd.Series, arguments: argparse.Namespace) -> None:
    clips = fitted.held_out_clips.assign(**{str(groups.name): groups})
    bootstrap = Bootstrap(clips, _RESAMPLES, arguments.seed, by=[] if groups.name == "key" else [str(groups.name)])
    figures = bootstrap.figures(clips)
    apart = "" if groups.name == "key" else f" by {groups.name}"
    print(printable(f"Wrote {arguments.out}. {fitted.detector.description}"))
    print(printable(f"Cross-validated in {len(fitted.folds)} folds{apart}: EER {eer_text(figures)}."))
    print(f"At its threshold: {percent(figures.false_alarm_rate)} false alarms, {percent(figures.miss_rate)} misses.")
    for caveat in bootstrap.caveats():
        print(printable(caveat))
    if not fitted.detector.useful:
        _note("It did no better than chance on held-out clips, so it will give no verdicts. Train it on more clips.")


def _note(text: str) -> None:
    print(printable(text), file=sys.stderr)
