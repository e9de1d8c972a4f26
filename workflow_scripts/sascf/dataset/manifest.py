"""Opening a built dataset through the manifests beside its card, one per task."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from sascf.dataset.tasks.base import MANIFEST_FORMAT, Manifest
from sascf.dataset.tasks.codec.manifest import CodecManifest
from sascf.dataset.tasks.conversion.manifest import ConversionManifest
from sascf.errors import SascfError
from sascf.seeding import grouped
from sascf.storage.files import read_json

MANIFESTS: dict[str, type[Manifest]] = {kind.task.name: kind for kind in (CodecManifest, ConversionManifest)}
CARD_FILE, LICENCE_FILE = "README.md", "LICENSE"
SETTINGS_FILE = "settings.yaml"  # beside the dataset, not in it: it holds local paths


class Entry(NamedTuple):
    """A shard that belongs to the dataset."""

    path: Path
    task: str
    condition: str
    codec: str
    split: str
    rows: int
    digest: str


def manifest_file(dataset: Path, task: str) -> Path:
    return dataset / f"manifest-{task}.json"


def read_manifest(path: Path, task: str) -> Manifest:
    try:
        stored = read_json(path)
        if (version := int(stored["format"])) > MANIFEST_FORMAT:
            raise SascfError(f"{path} has format {version}, from a newer sascf. Upgrade sascf to read it.")
        return MANIFESTS[task].model_validate(_from_format_1(stored) if version == 1 else stored)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise SascfError(f"{path} is damaged. Run the workflow again.") from error


def _from_format_1(stored: dict[str, Any]) -> dict[str, Any]:
    """It told a shard's condition, codec and split only by its path."""
    for file, shard in stored["shards"].items():
        shard["condition"], shard["codec"], name = file.split("/")
        shard["split"] = name.partition("-")[0]
    return stored


def require_manifests(dataset: Path) -> dict[str, Manifest]:
    """Those that exist, by task."""
    files = {task: manifest_file(dataset, task) for task in MANIFESTS}
    if not (manifests := {task: read_manifest(file, task) for task, file in files.items() if file.exists()}):
        raise SascfError(
            f"{dataset} is not a finished dataset: it has no manifest. Name the dataset folder of a build's results, "
            "or run the workflow to its end."
        )
    return manifests


def entries_of(dataset: Path, manifest: Manifest) -> list[Entry]:
    return [
        Entry(dataset / file, manifest.task.name, shard.condition, shard.codec, shard.split, shard.rows, shard.digest)
        for file, shard in manifest.shards.items()
    ]


def listed_shards(dataset: Path) -> list[Entry]:
    return [entry for manifest in require_manifests(dataset).values() for entry in entries_of(dataset, manifest)]


def choose_shards(entries: Sequence[Entry], conditions: Sequence[str] | None) -> list[Entry]:
    """Those of these conditions, or by default of the first task."""
    if not conditions:
        return [entry for entry in entries if entry.task == entries[0].task]
    present = {entry.condition.lower(): entry.condition for entry in entries}
    wanted = [name.lower() for name in conditions]
    if absent := [name for name in wanted if name not in present]:
        raise SascfError(f"The dataset has no condition {absent[0]}. Choose from {', '.join(present.values())}.")
    chosen = [entry for entry in entries if entry.condition.lower() in wanted]
    if len(grouped((entry.task, entry) for entry in chosen)) > 1:
        raise SascfError(
            f"{chosen[-1].condition} splits its speakers differently from the other conditions. Name it alone."
        )
    return chosen
