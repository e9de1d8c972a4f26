"""FLAC files with ASVspoof's keys and protocols, for other people's training code."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from tqdm import tqdm

from sascf.dataset.conditions import NEVER_TRAINED
from sascf.dataset.manifest import Entry
from sascf.dataset.shards import read_rows
from sascf.errors import SascfError
from sascf.storage.files import read_json, write_json, write_text

PARTS = {"train": "train", "validation": "dev", "test": "eval"}  # ASVspoof's names
CM_LABELS = ("spoof", "bonafide")  # by label
_RECORD = "export.json"


def export(entries: Sequence[Entry], out: Path) -> dict[str, int]:
    """Returns the clips per part. The unseen conditions go into `eval` only."""
    entries = [entry for entry in entries if entry.split == "test" or entry.condition not in NEVER_TRAINED]
    _claim(out, [entry.digest for entry in entries])
    lines: dict[str, list[tuple[str, str, str, str]]] = defaultdict(list)
    for entry in tqdm(entries, "Exporting", unit="shard", disable=None):
        folder = out / PARTS[entry.split] / "flac"
        folder.mkdir(parents=True, exist_ok=True)
        for row in read_rows(entry.path):
            if not re.fullmatch(r"\w+", row["key"]):
                raise SascfError(f"{entry.path} has a key that is no file name. `sascf verify` prints the repair.")
            (folder / f"{row['key']}.flac").write_bytes(row["audio"])
            attack = "-" if row["label"] else f"{entry.condition}.{entry.codec}"
            speaker = re.sub(r"\s", "_", row["speaker"])  # protocols are split at spaces
            lines[PARTS[entry.split]].append((row["key"], speaker, attack, CM_LABELS[row["label"]]))
    for part, rows in lines.items():
        rows.sort()  # by key, so that the order gives no hint of the label
        keys = "".join(f"{key}\t{label}\n" for key, _, _, label in rows)
        write_text(out / f"{part}.keys.tsv", f"filename\tcm-label\n{keys}")
        write_text(out / f"{part}.protocol.txt", "".join(f"{s} {key} - {a} {label}\n" for key, s, a, label in rows))
    return {part: len(rows) for part, rows in lines.items()}


def _claim(out: Path, digests: list[str]) -> None:
    """Files of another export would mingle with these, and could put one speaker in two parts."""
    record = {"format": 1, "shards": digests}
    if out.is_dir() and any(out.iterdir()) and not ((out / _RECORD).exists() and read_json(out / _RECORD) == record):
        raise SascfError(f"{out} holds other files. Name a new or empty folder.")
    write_json(out / _RECORD, record)
