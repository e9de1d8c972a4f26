"""ASVspoof's protocols: a line per clip, with no header. The count of cells and the label's place tell the edition."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from sascf.dataset.conditions import GENUINE
from sascf.dataset.labelled.collection import LabelledAudio
from sascf.dataset.labelled.columns import Hints, standardised
from sascf.dataset.labelled.labels import LABEL_OF_WORD
from sascf.dataset.labelled.locating import locate
from sascf.dataset.labelled.tables import text_frame
from sascf.errors import SascfError
from sascf.storage.tables import SEPARATORS, open_text

_EDITIONS = {
    "a bare list": "key label",
    "2019 LA and PA": "speaker key environment attack label",
    "2021 LA": "speaker key codec channel attack label trim subset",
    "2021 DF": "speaker key codec source attack label trim subset vocoder task team gender_pair language",
    "2021 PA": "speaker key room mic distance replay_room replay_mic replay_device replay_distance label trim subset",
    "5": "speaker key gender codec codec_quality codec_seed attack_tag attack label spare",
}
_PROBED_LINES = 200
_BATCH_CHARACTERS = 1 << 20


class Layout(NamedTuple):
    separator: str  # besides spaces and tabs
    width: int
    label_column: int

    @property
    def columns(self) -> list[str]:
        for edition in _EDITIONS.values():
            names = edition.split()
            if (len(names), names.index("label")) == (self.width, self.label_column):
                return names
        known = {0: "speaker", 1: "key"} | {self.label_column: "label"}
        if self.label_column == 5 and self.width > 5:  # 2021's, with more or fewer columns at its end
            known = dict(enumerate(_EDITIONS["2021 LA"].split()))
        return [known.get(number, f"column_{number + 1}") for number in range(self.width)]


def protocol_layout(path: Path) -> Layout | None:
    """That of most of the first lines, if they end in or hold a label."""
    with open_text(path) as file:
        lines = [line.lower() for line in islice(file, _PROBED_LINES)]
    for separator in SEPARATORS:
        layouts: Counter[Layout] = Counter()
        rows = [line.replace(separator, " ").split() for line in lines]
        for cells in rows:
            if places := [place for place, cell in enumerate(cells) if cell in LABEL_OF_WORD]:
                layouts[Layout(separator, len(cells), _label_place(places))] += 1
        for layout, count in layouts.most_common(1):
            if "key" in layout.columns and 2 * count >= sum(len(cells) == layout.width for cells in rows):
                return layout
    return None


def _label_place(places: list[int]) -> int:
    """A genuine clip's attack and vocoder may say `bonafide` too, just before its label and further after it."""
    first = places[0]
    return first + 1 if first + 1 in places else first


def open_protocol(path: Path, layout: Layout, hints: Hints) -> LabelledAudio:
    cells = pa.chunked_array(list(_batches(path, layout)), pa.list_(pa.string()))
    rows = text_frame(((name, pc.list_element(cells, number)) for number, name in enumerate(layout.columns)), "-")
    del cells
    rows, notes = standardised(rows, path, hints)
    if "attack" in rows:
        rows["attack"] = rows["attack"].mask(rows["label"] == GENUINE)
    if "codec" in rows:
        rows["codec"] = rows["codec"].fillna("none")
    rows = rows.dropna(axis="columns", how="all")
    return LabelledAudio.of(path, rows, [(locate(rows["key"], path, hints), len(rows))], [path], notes)


def _batches(path: Path, layout: Layout) -> Iterator[pa.Array]:
    """Each line's cells. Empty lines are skipped, and so are titles and a header."""
    lines_before, has_begun = 0, False
    with open_text(path) as file:
        while lines := file.readlines(_BATCH_CHARACTERS):
            for number, line in enumerate(lines):
                has_begun = has_begun or not _is_title(line, layout)
                if has_begun:
                    break
                lines[number] = ""
            text = pc.utf8_trim_whitespace(pc.replace_substring(pa.array(lines), layout.separator, " "))
            cells, is_filled = pc.utf8_split_whitespace(text), pc.not_equal(text, "")
            is_odd = pc.and_(is_filled, pc.not_equal(pc.list_value_length(cells), layout.width))
            if (odd := pc.index(is_odd, True).as_py()) >= 0:
                raise SascfError(
                    f"{path}, line {lines_before + odd + 1}: there are {len(cells[odd])} cells, where other lines have "
                    f"{layout.width}. Correct or remove the line."
                )
            yield cells.filter(is_filled)
            lines_before += len(lines)


def _is_title(line: str, layout: Layout) -> bool:
    """A line that was meant as a clip's, even if it is wrong, has a number in its key's place, or a label."""
    cells = line.lower().replace(layout.separator, " ").split()
    key = "".join(cells[layout.columns.index("key") :][:1])
    is_full = len(cells) == layout.width
    has_number = any(map(str.isdigit, key))
    if is_full:
        return not has_number and cells[layout.label_column] not in LABEL_OF_WORD
    return not (has_number and "_" in key)
