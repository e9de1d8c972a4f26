"""What `evaluate` and `score` share: choosing the clips, and showing what was measured on them."""

import argparse
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from sascf.dataset.conditions import NEVER_TRAINED
from sascf.dataset.labelled import LabelledAudio, in_split
from sascf.errors import SascfError
from sascf.evaluation.comparison import Comparison
from sascf.evaluation.groups import follows_protocol, group_names
from sascf.evaluation.metrics import Floats
from sascf.evaluation.tables import tables_of
from sascf.evaluation.typesetting import document
from sascf.evaluation.writing import file_names, write_comparison
from sascf.settings import split_names
from sascf.storage.ownership import claim_outputs

_ALL = "all"
_PROTOCOL_GROUPINGS = ("condition", "codec", "scene", "snr_db")
_OTHER_GROUPINGS = ("attack",)


def add_measuring_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--split", type=str.lower, help="train, validation, test or all (default: test, if the data has that split)"
    )
    columns: dict[str, Any] = {"type": split_names, "action": "extend", "metavar": "COLUMN"}
    parser.add_argument("--by", **columns, help="a row for each of its values; may be repeated")
    parser.add_argument(
        "--resample", **columns, help="what the intervals resample (default: speaker, location and target, or clips)"
    )
    parser.add_argument("--format", choices=("text", "latex"), default="text", type=str.lower)
    parser.add_argument("--out", type=Path, metavar="DIR", help="write the results here, as CSV, LaTeX and PDF files")
    parser.add_argument("--overwrite", action="store_true", help="replace files in DIR that sascf did not write")


class Measuring:
    """The clips that the options choose. Every option is checked here, before any long work."""

    def __init__(self, data: LabelledAudio, arguments: argparse.Namespace) -> None:
        self._arguments = arguments
        self._own_files: Sequence[str] = ()
        has_test = "split" in data.rows and data.rows["split"].eq("test").any()
        split = arguments.split or ("test" if has_test else _ALL)
        self.clips_are = "clips" if split == _ALL else f"{split} clips"
        self.notes: list[str] = [] if arguments.split else _unasked_choices(data.rows, has_test)
        self.data = data if split == _ALL else self._without_unseen(in_split(data, split))
        if not len(self.data):
            raise SascfError(f"{data.name} has no {self.clips_are}. Choose others with --split and --conditions.")
        self._groupings = [group_names(cells) for cells in self._columns(arguments.by or self._default_groupings())]
        self._resample = [str(cells.name) for cells in self._columns(arguments.resample or [])] or None

    def _without_unseen(self, data: LabelledAudio) -> LabelledAudio:
        """As in an export, the conditions that must inform no choice are in the test split only."""
        rows = data.rows
        if self._arguments.conditions or not follows_protocol(rows) or "split" not in rows:
            return data
        is_unseen = rows["condition"].isin(NEVER_TRAINED) & rows["split"].ne("test")
        if is_unseen.any():
            names = ", ".join(rows["condition"][is_unseen].unique())
            self.notes.append(f"Left out of this split, unless --conditions names them: {names}.")
        return data.only(~is_unseen)

    def _default_groupings(self) -> list[str]:
        rows = self.data.rows
        usual = _PROTOCOL_GROUPINGS if follows_protocol(rows) else _OTHER_GROUPINGS
        return [name for name in usual if name in rows and rows[name].nunique() > 1]

    def _columns(self, names: Sequence[str]) -> list[pd.Series]:
        return list({cells.name: cells for cells in map(self.data.column, names)}.values())

    def claim(self, *, systems: int, inputs: Iterable[Path], also: Sequence[str] = ()) -> None:
        """Refuse if `--out` would lose a file. `also` names those that the command writes itself."""
        self._own_files = also
        if out := self._arguments.out:
            names = [*also, *file_names(systems=systems, follows_protocol=follows_protocol(self.data.rows))]
            claim_outputs([out / name for name in names], inputs=inputs, overwrite=self._arguments.overwrite)
            out.mkdir(parents=True, exist_ok=True)

    def show(self, scores: Mapping[str, Floats], notes: Sequence[str]) -> None:
        """Print the tables, and write them if asked. A clip counts only if every system's score is not NaN."""
        table = pd.DataFrame(scores).dropna()
        comparison = Comparison(
            self.data.rows.loc[table.index].reset_index(drop=True),
            {system: table[system].to_numpy() for system in scores},
            [names.loc[table.index].reset_index(drop=True) for names in self._groupings],
            resample=self._resample,
        )
        tables = tables_of(comparison)
        notes = [*notes, *self.notes, *comparison.notes()]
        if out := self._arguments.out:
            written = write_comparison(comparison, document(tables, notes, "latex"), out)
            notes.append(f"Wrote {', '.join([*self._own_files, *written])} to {out}.")
        print(document(tables, notes, self._arguments.format))


def _unasked_choices(rows: pd.DataFrame, has_test: bool) -> list[str]:
    """What to say when no `--split` is given."""
    if has_test and (others := len(rows) - rows["split"].eq("test").sum()):
        return [f"Clips of other splits, left out unless you add --split all: {others:,}."]
    if "subset" in rows and rows["subset"].nunique() > 1 and rows["subset"].eq("eval").any():
        return ["All subsets are pooled. For ASVspoof 2021's official figures, add --split eval."]
    return []
