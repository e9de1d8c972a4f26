"""The manifests beside the card, one per task. They list the shards that belong to the dataset."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, NamedTuple

from sascf.errors import SascfError
from sascf.storage.files import read_json
from sascf.storage.listing import is_litter

FORMAT = 1
TASKS = ("codec", "rvc")
SETTINGS_FILE = "settings.yaml"  # beside the dataset, not in it: it holds local paths
Manifest = dict[str, Any]


class Entry(NamedTuple):
    path: Path
    condition: str
    codec: str
    split: str
    rows: int
    digest: str


def manifest_file(dataset: Path, task: str) -> Path:
    return dataset / f"manifest-{task}.json"


def read_manifests(dataset: Path) -> dict[str, Manifest]:
    """Those that exist, by task."""
    manifests = {}
    for task in TASKS:
        if (path := manifest_file(dataset, task)).exists():
            try:
                manifests[task] = read_json(path)
                version = int(manifests[task]["format"])
            except (ValueError, KeyError, TypeError) as error:
                raise SascfError(f"{path} is damaged. Delete it, and run the workflow again.") from error
            if version > FORMAT:
                raise SascfError(f"{path} has format {version}, from a newer sascf. Upgrade sascf to read it.")
    return manifests


def require_manifests(dataset: Path) -> dict[str, Manifest]:
    if not (manifests := read_manifests(dataset)):
        raise SascfError(
            f"{dataset} is not a finished dataset: it has no manifest. Name the dataset folder of a build's results, "
            "or run the workflow to its end."
        )
    return manifests


def entries_of(dataset: Path, manifest: Manifest) -> list[Entry]:
    entries = []
    for file, shard in manifest["shards"].items():
        condition, codec, name = file.split("/")
        entries.append(Entry(dataset / file, condition, codec, name.partition("-")[0], shard["rows"], shard["digest"]))
    return entries


def listed_shards(dataset: Path) -> list[Entry]:
    return [entry for manifest in require_manifests(dataset).values() for entry in entries_of(dataset, manifest)]


def choose_shards(entries: Sequence[Entry], conditions: Sequence[str] | None) -> list[Entry]:
    """Those of these conditions, or by default of the first task."""
    present = {entry.condition.lower(): entry.condition for entry in entries}
    wanted = (
        [name.lower() for name in conditions] if conditions else [name for name in present if name != "rvc"] or ["rvc"]
    )
    if absent := [name for name in wanted if name not in present]:
        raise SascfError(f"The dataset has no condition {absent[0]}. Choose from {', '.join(present.values())}.")
    if "rvc" in wanted and len(set(wanted)) > 1:
        raise SascfError("rvc splits its speakers differently from the other conditions. Name it alone.")
    return [entry for entry in entries if entry.condition.lower() in wanted]


def shards_on_disk(dataset: Path, task: str) -> list[str]:
    """Every Parquet file in a task's folders, whether a manifest lists it or not."""
    files = (path.relative_to(dataset) for path in dataset.glob("*/*/*.parquet") if not is_litter(path.name))
    return sorted(file.as_posix() for file in files if (file.parts[0] == "rvc") == (task == "rvc"))


def dataset_lock(work: Path) -> AbstractContextManager[object]:
    """Both tasks' jobs write the one card."""
    from filelock import FileLock

    return FileLock(work / "card.lock")
