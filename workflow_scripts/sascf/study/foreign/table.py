"""From a table's cells to a sample and its folds: which columns are features, and which rows belong together."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from sascf.dataset.conditions import REAL, SPLITS
from sascf.errors import SascfError
from sascf.evaluation.metrics import Flags, Floats, Indices, has_both_classes
from sascf.features.blocks import Values
from sascf.storage.tables import plain
from sascf.study.folds import Folding, FoldKind, shuffled_folds, training_folds
from sascf.study.foreign import leaks, twins
from sascf.study.foreign.cells import Cells, no_label_column, read_cells
from sascf.study.foreign.labels import read_labels
from sascf.study.foreign.splits import Deal, deal
from sascf.study.sample import Sample

LABEL_NAMES = ("label", "class", "cm-label", "cm_label")
SPEAKER_NAMES = (
    "speaker",
    "speaker_id",
    "speakerid",
    "speaker-id",
    "speaker_name",
    "spk",
    "spk_id",
    "spkid",
    "client_id",
)


@dataclass(frozen=True, kw_only=True)
class Options:
    """What the user says about the table. See `sascf study --help`."""

    label: str | None = None
    genuine: str | None = None
    fake: Sequence[str] = ()
    speaker: str | None = None
    ignore: Sequence[str] = ()
    keep: Sequence[str] = ()
    separator: str | None = None
    decimal: str | None = None


@dataclass(frozen=True)
class Table:
    sample: Sample  # in which each row is a clip
    folding: Folding
    notes: list[str]  # what was left out, and why


@dataclass
class _Columns:
    """By position in the table."""

    features: dict[int, Floats] = field(default_factory=dict)
    left_out: dict[int, str] = field(default_factory=dict)  # with the reason
    _twin_numbers: Indices | None = None  # of the features as they are now

    def leave_out(self, position: int, reason: str) -> None:
        self.features.pop(position, None)
        self._twin_numbers = None
        self.left_out[position] = reason

    def values(self) -> Values:
        return np.stack(list(self.features.values()), axis=1, dtype=np.float32)

    def twin_numbers(self) -> Indices:
        if self._twin_numbers is None:
            self._twin_numbers = twins.number_twins(self.values())
        return self._twin_numbers


class _Groups(NamedTuple):
    """Rows that stay on one side of every split."""

    numbers: Indices
    column: int | None  # that names them; None if they are only twins
    kept: Flags  # False for the twin of a row in another group


def read_foreign_table(path: Path, options: Options, *, folds: int, seed: int) -> Table:
    label_names = [plain(options.label)] if options.label else LABEL_NAMES
    speaker_names = [plain(options.speaker)] if options.speaker else SPEAKER_NAMES
    speaker_names = [name for name in speaker_names if name not in map(plain, options.ignore)]
    cells = read_cells(
        path,
        label_names=label_names,
        text_names={*label_names, *speaker_names},
        separator=options.separator,
        decimal=options.decimal,
    )
    label, speaker = _first_present(cells, label_names), _first_present(cells, speaker_names)
    if label is None:
        raise no_label_column(path, label_names)
    for name in filter(None, (options.speaker, *options.ignore, *options.keep)):
        if cells.position(name) is None:
            raise SascfError(f"{path} has no column {name}. Its columns include {', '.join(cells.names[:20])}.")
    genuine = read_labels(cells, label, genuine=options.genuine, fake=options.fake)
    columns = _choose_columns(cells, genuine, options, taken={label, speaker})
    groups = _groups(cells, columns, genuine, speaker)

    clips = _clips(cells, genuine, speaker)[groups.kept].reset_index(drop=True)
    numbers, _ = pd.factorize(groups.numbers[groups.kept], sort=True)
    clips["split"], clips["fold"] = _deal(cells, numbers, genuine[groups.kept], groups.column, folds=folds, seed=seed)
    names = [cells.names[position] for position in columns.features]
    sample = Sample.of_rows(clips, names, columns.values()[groups.kept])
    return Table(sample, _folding(cells, clips, groups, folds, seed), _notes(cells, columns, groups, genuine))


def _first_present(cells: Cells, names: Sequence[str]) -> int | None:
    return next((position for position in map(cells.position, names) if position is not None), None)


def _choose_columns(cells: Cells, genuine: Flags, options: Options, taken: set[int | None]) -> _Columns:
    ignored = {cells.position(name) for name in options.ignore}
    kept = {cells.position(name) for name in options.keep}
    columns = _Columns()
    for position, name in enumerate(cells.names):
        if position in taken:
            continue
        if position in ignored:
            columns.leave_out(position, "in --ignore")
        elif position not in kept and leaks.is_bookkeeping(name):
            columns.leave_out(position, leaks.Leak.NAME)
        elif (values := cells.numbers(position)) is None:
            columns.leave_out(position, "not numbers")
        elif position not in kept and (leak := leaks.find_row_leak(name, values, genuine)):
            columns.leave_out(position, leak)
        else:
            columns.features[position] = values
    if columns.features:  # Among copies of rows, every column would look like an id of groups.
        _, distinct_rows = np.unique(columns.twin_numbers(), return_index=True)
        for position, values in list(columns.features.items()):
            if position not in kept and (leak := leaks.find_group_leak(values[distinct_rows], genuine[distinct_rows])):
                columns.leave_out(position, leak)
    if not columns.features:
        raise SascfError(
            f"{cells.path} has no column of numbers that could be a feature. {' '.join(_left_out(cells, columns))} "
            "Check its separator, or name a true feature with --keep."
        )
    return columns


def _groups(cells: Cells, columns: _Columns, genuine: Flags, speaker: int | None) -> _Groups:
    """By speaker, or else by the coarsest column that tells recordings apart, or else by twins alone."""
    twin_numbers = columns.twin_numbers()
    named = _recording_columns(cells, columns, genuine) if speaker is None else {speaker: _speakers(cells, speaker)}
    if not named:
        return _Groups(twin_numbers, None, np.ones(len(genuine), bool))
    column = min(named, key=lambda position: named[position].max())
    # Merging the groups that share a twin could leave only one: every speaker may have a row of silence.
    group_of_first_twin = pd.Series(named[column]).groupby(twin_numbers).transform("first").to_numpy()
    return _Groups(named[column], column, kept=named[column] == group_of_first_twin)


def _recording_columns(cells: Cells, columns: _Columns, genuine: Flags) -> dict[int, Indices]:
    """Each such column's values, numbered."""
    _, distinct_rows = np.unique(columns.twin_numbers(), return_index=True)
    candidates = list(columns.left_out)
    for position, values in columns.features.items():
        if leaks.is_measured_per_recording(values[distinct_rows], genuine[distinct_rows]):
            candidates.append(position)
    numbered = {position: pd.factorize(cells.text(position), sort=True)[0] for position in candidates}
    return {position: numbers for position, numbers in numbered.items() if leaks.names_recordings(numbers, genuine)}


def _speakers(cells: Cells, position: int) -> Indices:
    return pd.factorize(cells.text(position).str.lower(), sort=True)[0]


def _clips(cells: Cells, genuine: Flags, speaker: int | None) -> pd.DataFrame:
    labels = {
        "key": cells.frame.index.astype(str),
        "label": genuine.astype(int),
        "condition": "table",
        "codec": np.where(genuine, REAL, "fake"),
        "speaker": "" if speaker is None else cells.text(speaker).str.lower().to_numpy(str),
    }
    return pd.DataFrame(labels).assign(scene="", location="", target="", channel="")


def _deal(cells: Cells, groups: Indices, genuine: Flags, column: int | None, *, folds: int, seed: int) -> Deal:
    count = groups.max() + 1
    if count >= len(SPLITS):
        dealt = deal(groups, genuine, folds, seed)
        if has_both_classes(genuine[dealt.splits == "train"]):
            return dealt
    what = "different rows" if column is None else f"different values of {cells.title(column)}"
    remedy = "Add rows" if column is None else "Add rows with other values, or name that column with --ignore"
    raise SascfError(
        f"{cells.path} has {count} {what}: too few to train on both classes and keep others for calibration and the "
        f"test. {remedy}."
    )


def _folding(cells: Cells, clips: pd.DataFrame, groups: _Groups, folds: int, seed: int) -> Folding:
    if groups.column is None and groups.numbers.max() + 1 == len(clips):
        return shuffled_folds(clips, (clips["split"] == "train").to_numpy(), folds, seed)
    folding = training_folds(clips, folds, seed)
    if folding.kind is not FoldKind.GROUPED:
        return folding
    if groups.column is not None:
        return folding._replace(description=f"disjoint in {cells.title(groups.column)}")
    description = (
        "rows are shuffled, with equal and nearly equal ones kept together. One recording can still be on both sides "
        "and flatter a model"
    )
    return Folding(FoldKind.SHUFFLED, description, folding.folds)


def _notes(cells: Cells, columns: _Columns, groups: _Groups, genuine: Flags) -> list[str]:
    notes = _left_out(cells, columns)
    if any(isinstance(reason, leaks.Leak) and cells.names[position] for position, reason in columns.left_out.items()):
        notes.append("If one of these is a true feature, name it with --keep.")
    perfect = [cells.names[n] for n, values in columns.features.items() if leaks.separates(values, genuine)]
    if perfect:
        notes.append(f"{perfect[0]} alone tells every row's class. Unless it is measured from the sound, --ignore it.")
    if groups.column is not None and not groups.kept.all():
        notes.append(
            f"{np.count_nonzero(~groups.kept):,} rows are left out, because they equal or nearly equal a row with "
            f"another {cells.title(groups.column)}."
        )
    return notes


def _left_out(cells: Cells, columns: _Columns) -> list[str]:
    named = [f"{cells.names[n]} ({reason})" for n, reason in sorted(columns.left_out.items()) if cells.names[n]]
    return [f"Not taken as features: {', '.join(named)}."] if named else []
