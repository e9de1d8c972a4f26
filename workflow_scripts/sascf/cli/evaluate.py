"""`sascf evaluate`."""

import argparse
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import get_args

import numpy as np
import pandas as pd
from joblib import cpu_count

from sascf.cli.data import DATA_HELP, add_data_options, open_data
from sascf.cli.measuring import Measuring, add_measuring_options
from sascf.cli.printing import progress_bar
from sascf.dataset.labelled import LabelledAudio
from sascf.detectors.detector import Detector
from sascf.detectors.file import load_detector
from sascf.errors import SascfError
from sascf.evaluation.journal import Journal
from sascf.evaluation.metrics import Floats
from sascf.evaluation.score_files import DECIMALS, SCORES_FILE, UNSCORED_COLUMNS, UNSCORED_FILE, write_scores
from sascf.evaluation.scoring import Unscored, Workers, score_in_batches
from sascf.features.catalog import Channel
from sascf.seeding import grouped
from sascf.storage.ownership import note_written
from sascf.storage.tables import write_csv
from sascf.storage.text import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", type=Path, metavar="DATA", help=DATA_HELP)
    parser.add_argument("--detector", type=Path, required=True, metavar="FILE")
    add_data_options(parser)
    parser.add_argument("--channel", choices=get_args(Channel), type=str.lower, help="pass each clip through it first")
    parser.add_argument("--device", default="auto", help="auto, cpu, cuda or cuda:N")
    parser.add_argument("--workers", type=int, metavar="N", help="processes (default: one per core, or one on a GPU)")
    add_measuring_options(parser)


def run(arguments: argparse.Namespace) -> None:
    if arguments.workers is not None and arguments.workers < 1:
        raise SascfError("--workers must be 1 or more.")
    detector = load_detector(arguments.detector, device=arguments.device)
    print(printable(detector.description), file=sys.stderr)
    measuring = Measuring(open_data([arguments.data], arguments), arguments)
    data = measuring.data
    measuring.claim(systems=1, inputs=[arguments.detector, *data.sources], also=[SCORES_FILE, UNSCORED_FILE])
    if not arguments.out:
        print("The scores will not be kept. Add --out DIR for that.", file=sys.stderr)
    journal = Journal(arguments.out, arguments.detector, arguments.channel, data) if arguments.out else None
    scores, unscored = _score(detector, data, journal, arguments)
    if np.isnan(scores).all():
        raise SascfError(f"No clip could be scored: {unscored[0].where} is {unscored[0].reason}. Check the audio.")
    if arguments.out:
        _write(data, scores, unscored, arguments.out)
    after = f", after the {arguments.channel} channel" if arguments.channel else ""
    summary = f"Scored {len(data) - len(unscored):,} of {len(data):,} {measuring.clips_are}{after}."
    measuring.show({arguments.detector.stem: scores}, [summary, *_by_reason(data, scores, unscored)])
    if journal:
        journal.discard()


def _score(
    detector: Detector, data: LabelledAudio, journal: Journal | None, arguments: argparse.Namespace
) -> tuple[Floats, list[Unscored]]:
    """The scores are rounded as in their file, so that `sascf score` gives the same figures from that."""
    count = arguments.workers or (cpu_count() if detector.device == "cpu" else 1)
    workers = Workers(count, partial(load_detector, arguments.detector.resolve(), device=detector.device))
    scores, unscored = np.full(len(data), np.nan), []
    for position, score in journal.recall() if journal else ():
        scores[position] = score
    remaining = np.flatnonzero(np.isnan(scores))
    if done := len(data) - len(remaining):
        print(f"Going on from an interrupted run, which scored {done:,} of the clips.", file=sys.stderr)
    with progress_bar(len(data), "clip", done=done) as progress:
        for batch in score_in_batches(detector, data, remaining, arguments.channel, workers):
            scores[batch.positions] = batch.values
            unscored += batch.unscored
            if journal:
                journal.enter(batch)
            progress.update(len(batch.values))
    return scores.round(DECIMALS), sorted(unscored)


def _write(data: LabelledAudio, scores: Floats, unscored: Sequence[Unscored], out: Path) -> None:
    keys = data.rows["key"]
    write_scores(out / SCORES_FILE, pd.DataFrame({"key": keys, "score": scores}).dropna())
    note_written(out / SCORES_FILE)
    write_csv(out / UNSCORED_FILE, UNSCORED_COLUMNS, ((keys[each.position], *each[1:]) for each in unscored))
    note_written(out / UNSCORED_FILE)


def _by_reason(data: LabelledAudio, scores: Floats, unscored: Sequence[Unscored]) -> Iterator[str]:
    labels = data.rows["label"].to_numpy()
    for reason, clips in grouped((each.reason, each) for each in unscored).items():
        genuine = labels[[each.position for each in clips]].sum()
        fate = "Left out" if np.isnan(scores[clips[0].position]) else "Counted with the score 0, which is no evidence"
        yield f"{fate}: {len(clips):,} {reason} ({genuine:,} genuine), such as {clips[0].where}."
