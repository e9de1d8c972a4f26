"""The folders that `sascf export` writes."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from sascf.dataset.labelled.collection import LabelledAudio
from sascf.dataset.labelled.columns import Hints
from sascf.dataset.labelled.protocols import open_protocol, protocol_layout
from sascf.dataset.labelled.tables import open_table, read_cells, table_header
from sascf.errors import SascfError
from sascf.storage.files import read_json
from sascf.storage.tables import unmarked

FORMAT = 2  # 1 had no metadata
PARTS = {"train": "train", "validation": "dev", "test": "eval"}  # ASVspoof's names
RECORD_FILE, METADATA_FILE = "export.json", "metadata.csv"
_NUMBERS = ("id", "snr_db")


def keys_file(export: Path, part: str) -> Path:
    return export / f"{part}.keys.tsv"


def protocol_file(export: Path, part: str) -> Path:
    return export / f"{part}.protocol.txt"


def open_export(export: Path, hints: Hints) -> LabelledAudio:
    try:
        version = int(read_json(export / RECORD_FILE)["format"])
    except (ValueError, KeyError, TypeError) as error:
        raise SascfError(f"{export / RECORD_FILE} is damaged. Export the dataset to a new folder.") from error
    if version > FORMAT:
        raise SascfError(f"{export} has format {version}, from a newer sascf. Upgrade sascf to read it.")
    hints = replace(hints, audio=None, genuine="1")
    opened = _from_protocols(export, hints) if version == 1 else _from_metadata(export, hints)
    if opened is None:
        raise SascfError(f"{export} is an unfinished export. Run `sascf export` again.")
    return replace(opened, name=str(export))


def _from_metadata(export: Path, hints: Hints) -> LabelledAudio | None:
    path = export / METADATA_FILE
    if not path.exists() or not (header := table_header(path)):
        return None
    rows = read_cells(path, header)
    for name, cells in rows.items():
        if len(marked := cells[cells.str.startswith("'", na=False)]):
            rows.loc[marked.index, name] = marked.map(unmarked)
        if name in _NUMBERS:
            rows[name] = pd.to_numeric(cells, errors="coerce")
    return open_table(rows, path, hints)


def _from_protocols(export: Path, hints: Hints) -> LabelledAudio | None:
    """A fake's attack is `condition.codec`, and nothing tells M_rr from M_rf."""
    parts = []
    for split, part in PARTS.items():
        path = protocol_file(export, part)
        if path.exists() and (layout := protocol_layout(path)):
            opened = open_protocol(path, layout, hints)
            parts.append(replace(opened, rows=opened.rows.assign(split=split)))
        elif (export / part).exists():
            return None
    if not parts:
        return None
    joined = LabelledAudio.join(parts)
    rows = joined.rows.drop(columns="data", errors="ignore")
    if "attack" in rows:
        rows[["condition", "codec"]] = rows["attack"].str.split(".", n=1, expand=True)
    note = (
        f"{export} is an export of format 1, which cannot tell M_rr from M_rf, so all its genuine clips count alike. "
        "Name the dataset itself, or export it again."
    )
    return replace(joined, rows=rows, notes=(*joined.notes, note))
