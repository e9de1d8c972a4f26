"""Checking a built dataset against its card and the protocol."""

from __future__ import annotations

import io
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import soundfile
from tqdm import tqdm

from sascf.audio.signal import FULL_SCALE
from sascf.dataset.card import card_text
from sascf.dataset.conditions import label_of
from sascf.dataset.manifest import CARD_FILE, Entry, entries_of, manifest_file, require_manifests
from sascf.dataset.rows import Labels
from sascf.dataset.shards import ContentDigest, Row, is_stamped, read_footer, read_rows
from sascf.dataset.tasks.base import Manifest
from sascf.errors import SascfError
from sascf.storage.listing import is_litter


class Fault(NamedTuple):
    problem: str
    remake: Path | None  # the file that the workflow must make again, if that is the cure
    target: str  # the workflow's target that makes it


class Verdict(NamedTuple):
    shards: int
    clips: int
    faults: list[Fault]


def verify(dataset: Path, threads: int) -> Verdict:
    manifests = list(require_manifests(dataset).values())
    faults = list(_card_faults(dataset, manifests))
    for manifest in manifests:
        faults += _stray_files(dataset, manifest)
        faults += _shard_faults(dataset, manifest, threads)
    shards = [shard for manifest in manifests for shard in manifest.shards.values()]
    return Verdict(len(shards), sum(shard.rows for shard in shards), faults)


def _card_faults(dataset: Path, manifests: Sequence[Manifest]) -> Iterator[Fault]:
    card, target = dataset / CARD_FILE, manifests[0].task.target
    if not card.exists():
        yield Fault(f"the card, {CARD_FILE}, is missing", card, target)
    elif _configs(card.read_text(encoding="utf-8", errors="replace")) != _configs(card_text(manifests)):
        yield Fault(f"the card, {CARD_FILE}, lists other shards than the manifests do", card, target)


def _configs(card: str) -> str:
    """The part that `datasets` reads. Users may add to the rest before they publish."""
    return card.partition("\nconfigs:\n")[2].partition("\n---")[0].strip()


def _stray_files(dataset: Path, manifest: Manifest) -> Iterator[Fault]:
    """Unlisted shards among the listed ones. Folders of deselected codecs and conditions may stay."""
    listed, task = {dataset / file for file in manifest.shards}, manifest.task
    for folder in sorted({path.parent for path in listed}):
        for path in sorted(set(folder.glob("*.parquet")) - listed):
            if is_litter(path.name):
                continue
            name = path.relative_to(dataset).as_posix()
            if is_stamped(path):  # any run that writes to the dataset retires it
                yield Fault(
                    f"{name} is stale: it is not part of this build", manifest_file(dataset, task.name), task.target
                )
            else:
                yield Fault(f"{name} is not part of this build, and sascf did not write it. Move it", None, task.target)


def _shard_faults(dataset: Path, manifest: Manifest, threads: int) -> list[Fault]:
    entries, protocol, task = entries_of(dataset, manifest), _Protocol(), manifest.task
    faults = []
    with ThreadPoolExecutor(threads) as pool:
        outcomes = pool.map(lambda entry: _inspect(entry, manifest), entries)
        for entry, (problem, rows) in zip(entries, tqdm(outcomes, task.name, len(entries), disable=None), strict=True):
            if problem := problem or protocol.add(entry, rows):
                faults.append(
                    Fault(f"{entry.path.relative_to(dataset).as_posix()}: {problem}", entry.path, task.target)
                )
    return faults or [
        Fault(
            f"the {task.name} task's conditions and codecs differ in size in {split}",
            manifest_file(dataset, task.name),
            task.target,
        )
        for split in protocol.uneven_splits()
    ]


def _inspect(entry: Entry, manifest: Manifest) -> tuple[str | None, list[tuple[str, Labels]]]:
    """What is wrong with one shard, and its rows' keys and labels."""
    if not entry.path.exists():
        return "missing", []
    digest, rows, problem = ContentDigest(), [], None
    try:
        footer = read_footer(entry.path)
        for row in read_rows(entry.path):
            digest.add(row)
            problem = problem or _row_problem(row, entry, manifest)
            rows.append(
                (row["key"], Labels(row["id"], row["speaker"], row["scene"], row["location"], row.get("target")))
            )
    except (SascfError, KeyError, TypeError):
        return "truncated, damaged or rewritten by another program", []
    if str(digest) != footer.digest:
        return "altered: its rows do not match its digest", []
    if str(digest) != entry.digest:
        return "stale: it is whole, but from another build than the card", []
    return problem, rows


def _row_problem(row: Row, entry: Entry, manifest: Manifest) -> str | None:
    mix, name = manifest.mix, f"row {row['key']}"
    expected = (entry.condition, entry.codec, label_of(entry.condition, entry.codec))
    if (row["condition"], row["codec"], row["label"]) != expected:
        return f"{name} has the wrong condition, codec or label"
    try:
        with soundfile.SoundFile(io.BytesIO(row["audio"])) as file:
            form, pcm = (file.format, file.subtype, file.channels, file.samplerate), file.read(dtype="int16")
    except soundfile.SoundFileError:
        return f"{name} does not decode"
    if form != ("FLAC", "PCM_16", 1, mix.sample_rate):
        return f"{name} is not 16-bit mono FLAC at {mix.sample_rate} Hz"
    shortest = mix.samples if manifest.has_fixed_length() else 1
    if not shortest <= len(pcm) <= mix.samples:
        return f"{name} has the wrong length"
    if manifest.is_mixed(entry.condition) and max(int(pcm.max()), -int(pcm.min())) > mix.peak * FULL_SCALE + 1:
        return f"{name} peaks above {mix.peak}"
    return None


class _Protocol:
    """The rules that span a task's shards."""

    def __init__(self) -> None:
        self._keys: set[str] = set()
        self._splits: dict[tuple[str, str], str] = {}
        self._clips: dict[int, tuple[object, ...]] = {}
        self._counts: dict[str, Counter[tuple[str, str]]] = defaultdict(Counter)

    def add(self, entry: Entry, rows: list[tuple[str, Labels]]) -> str | None:
        self._counts[entry.split][entry.condition, entry.codec] += len(rows)
        for key, labels in rows:
            if key in self._keys:
                return f"the key {key} is not unique"
            self._keys.add(key)
            for kind, name in (("speaker", labels.speaker), ("location", labels.location)):
                if name and self._splits.setdefault((kind, name), entry.split) != entry.split:
                    return f"the {kind} {name} is in two splits"
            identity = (entry.split, labels.speaker, labels.location, labels.scene)
            if self._clips.setdefault(labels.id, identity) != identity:
                return f"clip {labels.id} differs from its other versions"
            if labels.target == labels.speaker:
                return f"row {key} imitates its own speaker"
        return None

    def uneven_splits(self) -> list[str]:
        return [split for split, counts in self._counts.items() if len(set(counts.values())) > 1]
