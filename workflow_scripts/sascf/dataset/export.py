"""FLAC files with ASVspoof's keys and protocols, for other people's training code."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from sascf.dataset.conditions import GENUINE, NEVER_TRAINED
from sascf.dataset.manifest import Entry
from sascf.dataset.shards import read_rows
from sascf.errors import SascfError
from sascf.storage.files import read_json, write_json, write_text
from sascf.storage.ownership import claim_outputs, note_written

FORMAT = 1
PARTS = {"train": "train", "validation": "dev", "test": "eval"}  # ASVspoof's names
CM_LABELS = ("spoof", "bonafide")  # by label
_RECORD = "export.json"


class _Trial(NamedTuple):
    key: str
    speaker: str
    attack: str
    label: str


def export(entries: Sequence[Entry], out: Path, *, overwrite: bool = False) -> dict[str, int]:
    """Returns the clips per part. The unseen conditions go into `eval` only."""
    entries = [entry for entry in entries if entry.split == "test" or entry.condition not in NEVER_TRAINED]
    _claim(out, entries, overwrite)
    trials: dict[str, list[_Trial]] = defaultdict(list)
    for entry in tqdm(entries, "Exporting", unit="shard", disable=None):
        folder = out / PARTS[entry.split] / "flac"
        folder.mkdir(parents=True, exist_ok=True)
        for row in read_rows(entry.path):
            if not re.fullmatch(r"\w+", row["key"]):
                raise SascfError(f"{entry.path} has a key that is no file name. `sascf verify` prints the repair.")
            (folder / f"{row['key']}.flac").write_bytes(row["audio"])
            trial = _Trial(
                key=row["key"],
                speaker=re.sub(r"\s", "_", row["speaker"]),  # protocols are split at spaces
                attack="-" if row["label"] == GENUINE else f"{entry.condition}.{entry.codec}",
                label=CM_LABELS[row["label"]],
            )
            trials[PARTS[entry.split]].append(trial)
    for part, own in trials.items():
        own.sort()  # by key, so that the order gives no hint of the label
        keys_file, protocol_file = _lists_of(out, part)
        write_text(keys_file, "filename\tcm-label\n" + "".join(f"{each.key}\t{each.label}\n" for each in own))
        write_text(protocol_file, "".join(f"{each.speaker} {each.key} - {each.attack} {each.label}\n" for each in own))
        note_written(keys_file)
        note_written(protocol_file)
    return {part: len(own) for part, own in trials.items()}


def _lists_of(out: Path, part: str) -> tuple[Path, Path]:
    return out / f"{part}.keys.tsv", out / f"{part}.protocol.txt"


def _claim(out: Path, entries: Sequence[Entry], overwrite: bool) -> None:
    """Files of another export would mingle with these, and could put one speaker in two parts."""
    record = {"format": FORMAT, "shards": [entry.digest for entry in entries]}
    if out.is_dir() and any(out.iterdir()) and _stored_record(out) != record:
        raise SascfError(f"{out} holds other files. Name a new or empty folder.")
    lists = [file for part in PARTS.values() for file in _lists_of(out, part)]
    claim_outputs(lists, inputs=[entry.path for entry in entries], overwrite=overwrite)
    write_json(out / _RECORD, record)


def _stored_record(out: Path) -> object:
    with suppress(OSError, ValueError):
        return read_json(out / _RECORD)
    return None
