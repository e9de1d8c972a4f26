"""Checking a built dataset against its card and the protocol."""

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
from sascf.dataset.conditions import CONDITIONS, label_of
from sascf.dataset.manifest import CARD_FILE, Entry, entries_of, manifest_file, require_manifests
from sascf.dataset.rows import columns_of
from sascf.dataset.settings import SnrRange
from sascf.dataset.shards import ContentDigest, NewerFormat, Row, is_stamped, read_footer, read_rows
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


class _Version(NamedTuple):
    """What the rules that span shards need of a row."""

    key: str
    id: int
    speaker: str
    location: str | None
    target: str | None
    shared: dict[str, object]  # what the clip's other versions must agree with, where they have it


class _RowFault(Exception):
    """Its text completes a sentence about the row."""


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


def _inspect(entry: Entry, manifest: Manifest) -> tuple[str | None, list[_Version]]:
    """What is wrong with one shard, and its rows."""
    if not entry.path.exists():
        return "missing", []
    digest, rows, problem = ContentDigest(), [], None
    try:
        footer = read_footer(entry.path)
        for row in read_rows(entry.path):
            digest.add(row)
            try:
                rows.append(_checked(row, entry, manifest))
            except _RowFault as fault:
                problem = problem or f"row {row['key']} {fault}"
    except NewerFormat:
        raise
    except SascfError, KeyError, TypeError:
        return "truncated, damaged or rewritten by another program", []
    if str(digest) != footer.digest:
        return "altered: its rows do not match its digest", []
    if str(digest) != entry.digest:
        return "stale: it is whole, but from another build than the card", []
    return problem, rows


def _checked(row: Row, entry: Entry, manifest: Manifest) -> _Version:
    _check_labels(row, entry, manifest)
    if "snr_db" in row and entry.condition in CONDITIONS:  # format 1 has none
        _check_snr(row["snr_db"], entry, manifest)
    samples = _checked_length(row, entry, manifest)
    shared = {name: row.get(name) for name in ("speaker", "scene", "location", "snr_db", *manifest.extra_columns)}
    shared |= {"split": entry.split, "length": None if row["scene"] else samples}
    return _Version(row["key"], row["id"], row["speaker"], row["location"], row.get("target"), shared)


def _check_labels(row: Row, entry: Entry, manifest: Manifest) -> None:
    expected = (entry.condition, entry.codec, label_of(entry.condition, entry.codec))
    if (row["condition"], row["codec"], row["label"]) != expected:
        raise _RowFault("has the wrong condition, codec or label")
    if {*row, "snr_db"} != {"audio", *columns_of(entry.condition, manifest.extra_columns)}:
        raise _RowFault("has other columns than the card")
    if entry.condition in CONDITIONS and CONDITIONS[entry.condition].has_scene != bool(row["scene"]):
        raise _RowFault("names a scene that it does not hold" if row["scene"] else "does not name its scene")


def _check_snr(snr_db: float | None, entry: Entry, manifest: Manifest) -> None:
    snrs = manifest.mix.snrs
    if snr_db is None or not manifest.is_mixed(entry.condition):
        is_planned = snr_db is None and not manifest.is_mixed(entry.condition)
    else:
        is_planned = snrs.min <= snr_db <= snrs.max if isinstance(snrs, SnrRange) else snr_db in snrs
    if not is_planned:
        raise _RowFault(f"has an snr_db, {snr_db}, that the card does not allow")


def _checked_length(row: Row, entry: Entry, manifest: Manifest) -> int:
    """Of the row's audio, in samples, once that is found sound."""
    mix = manifest.mix
    try:
        with soundfile.SoundFile(io.BytesIO(row["audio"])) as file:
            form, pcm = (file.format, file.subtype, file.channels, file.samplerate), file.read(dtype="int16")
    except soundfile.SoundFileError:
        raise _RowFault("does not decode") from None
    if form != ("FLAC", "PCM_16", 1, mix.sample_rate):
        raise _RowFault(f"is not 16-bit mono FLAC at {mix.sample_rate} Hz")
    shortest = mix.samples if row["scene"] else 1  # speech alone keeps its own length
    if not shortest <= len(pcm) <= mix.samples:
        raise _RowFault("has the wrong length")
    if manifest.is_mixed(entry.condition) and max(int(pcm.max()), -int(pcm.min())) > mix.peak * FULL_SCALE + 1:
        raise _RowFault(f"peaks above {mix.peak}")
    return len(pcm)


class _Protocol:
    """The rules that span a task's shards."""

    def __init__(self) -> None:
        self._keys: set[str] = set()
        self._splits: dict[tuple[str, str], str] = {}
        self._clips: dict[int, dict[str, object]] = defaultdict(dict)
        self._counts: dict[str, Counter[tuple[str, str]]] = defaultdict(Counter)

    def add(self, entry: Entry, rows: list[_Version]) -> str | None:
        self._counts[entry.split][entry.condition, entry.codec] += len(rows)
        for row in rows:
            if row.key in self._keys:
                return f"the key {row.key} is not unique"
            self._keys.add(row.key)
            for kind, name in (("speaker", row.speaker), ("location", row.location)):
                if name and self._splits.setdefault((kind, name), entry.split) != entry.split:
                    return f"the {kind} {name} is in two splits"
            for what, value in row.shared.items():
                if value is not None and self._clips[row.id].setdefault(what, value) != value:
                    return f"clip {row.id} differs from its other versions in its {what}"
            if row.target == row.speaker:
                return f"row {row.key} imitates its own speaker"
        return None

    def uneven_splits(self) -> list[str]:
        return [split for split, counts in self._counts.items() if len(set(counts.values())) > 1]
