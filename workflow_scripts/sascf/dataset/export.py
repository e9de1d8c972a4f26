"""FLAC files with ASVspoof's keys and protocols and a table of metadata, for other people's training code."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import pandas as pd
from tqdm import tqdm

from sascf.dataset.conditions import GENUINE, NEVER_TRAINED, REAL
from sascf.dataset.labelled.exports import FORMAT, METADATA_FILE, PARTS, RECORD_FILE, keys_file, protocol_file
from sascf.dataset.labelled.parquet import open_entries
from sascf.dataset.manifest import Entry
from sascf.dataset.shards import read_rows
from sascf.errors import SascfError
from sascf.storage.files import read_json, write_json, write_text
from sascf.storage.ownership import claim_outputs, note_written
from sascf.storage.tables import write_csv

CM_LABELS = ("spoof", "bonafide")  # by label
_FIRST_COLUMNS = ["key", "label", "split", "path", "condition", "codec", "speech_end"]


def choose_codecs(entries: Sequence[Entry], codecs: Sequence[str] | None) -> list[Entry]:
    """The shards of these codecs, and the genuine ones that met no codec. By default, all."""
    if not codecs:
        return list(entries)
    present = {entry.codec.lower(): entry.codec for entry in entries}
    if absent := [name for name in codecs if name.lower() not in present]:
        raise SascfError(f"These conditions have no codec {absent[0]}. Choose from {', '.join(present.values())}.")
    wanted = {REAL, *(present[name.lower()] for name in codecs)}
    return [entry for entry in entries if entry.codec in wanted]


def export(entries: Sequence[Entry], out: Path, *, overwrite: bool = False) -> dict[str, int]:
    """Returns the clips per part. The unseen conditions go into `eval` only."""
    entries = [entry for entry in entries if entry.split == "test" or entry.condition not in NEVER_TRAINED]
    rows = open_entries(entries, "The dataset").rows
    if not rows["key"].str.fullmatch(r"\w+").all():
        raise SascfError("The dataset has a key that is no file name. `sascf verify` prints the repair.")
    _claim(out, entries, overwrite)
    for entry in tqdm(entries, "Exporting", unit="shard", disable=None):
        folder = out / PARTS[entry.split] / "flac"
        folder.mkdir(parents=True, exist_ok=True)
        for row in read_rows(entry.path, ["key", "audio"]):
            (folder / f"{row['key']}.flac").write_bytes(row["audio"])
    rows = rows.sort_values("key")  # so that the order gives no hint of the label
    counts = {}
    for split, part in PARTS.items():
        if len(own := rows[rows["split"] == split]):
            _write_lists(own, out, part)
            counts[part] = len(own)
    _write_metadata(rows, out / METADATA_FILE)  # last, since it shows that the export is whole
    return counts


def _write_lists(rows: pd.DataFrame, out: Path, part: str) -> None:
    labels = rows["label"].map(dict(enumerate(CM_LABELS)))
    speakers = rows["speaker"].fillna("-").map(lambda name: re.sub(r"\s", "_", name))  # protocols are split at spaces
    attacks = (rows["condition"] + "." + rows["codec"]).mask(rows["label"] == GENUINE, "-")
    keys = rows["key"] + "\t" + labels + "\n"
    trials = speakers + " " + rows["key"] + " - " + attacks + " " + labels + "\n"
    texts = {keys_file(out, part): "filename\tcm-label\n" + "".join(keys), protocol_file(out, part): "".join(trials)}
    for file, text in texts.items():
        write_text(file, text)
        note_written(file)


def _write_metadata(rows: pd.DataFrame, file: Path) -> None:
    rows = rows.assign(path=rows["split"].map(PARTS) + "/flac/" + rows["key"] + ".flac")
    rows = rows[[*_FIRST_COLUMNS, *rows.columns.drop(_FIRST_COLUMNS)]]
    cells = rows.astype("string").fillna("")
    write_csv(file, list(rows), cells.itertuples(index=False, name=None))
    note_written(file)


def _claim(out: Path, entries: Sequence[Entry], overwrite: bool) -> None:
    """Files of another export would mingle with these, and could put one speaker in two parts."""
    digests = [entry.digest for entry in entries]
    if out.is_dir() and any(out.iterdir()) and _exported_shards(out) != digests:
        raise SascfError(f"{out} holds other files. Name a new or empty folder.")
    lists = [file(out, part) for part in PARTS.values() for file in (keys_file, protocol_file)]
    claim_outputs([*lists, out / METADATA_FILE], inputs=[entry.path for entry in entries], overwrite=overwrite)
    write_json(out / RECORD_FILE, {"format": FORMAT, "shards": digests})


def _exported_shards(out: Path) -> object:
    with suppress(OSError, ValueError, KeyError, TypeError):
        record = read_json(out / RECORD_FILE)
        return record["shards"] if record["format"] <= FORMAT else None
    return None
