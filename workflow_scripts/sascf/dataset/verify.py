"""Checking a built dataset against its card and the protocol."""

from __future__ import annotations

import io
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import soundfile
from tqdm import tqdm

from sascf.audio.signal import FULL_SCALE
from sascf.dataset.card import card_text
from sascf.dataset.conditions import CONDITIONS, GENUINE, REAL, SPOOF
from sascf.dataset.manifest import Entry, Manifest, entries_of, require_manifests, shards_on_disk
from sascf.dataset.shards import ContentDigest, Row, read_footer, read_rows
from sascf.errors import SascfError


class Fault(NamedTuple):
    file: str  # relative to the dataset: what must be made again
    problem: str


class Verdict(NamedTuple):
    shards: int
    clips: int
    faults: list[Fault]


def verify(dataset: Path, threads: int) -> Verdict:
    manifests = require_manifests(dataset)
    faults = list(_card_faults(dataset, manifests))
    shards = clips = 0
    for task, manifest in manifests.items():
        entries, protocol = entries_of(dataset, manifest), _Protocol(task)
        with ThreadPoolExecutor(threads) as pool:
            outcomes = pool.map(_inspect, entries, [manifest["settings"]] * len(entries))
            for entry, (problem, rows) in zip(entries, tqdm(outcomes, task, len(entries), disable=None), strict=True):
                if problem := problem or protocol.add(entry, rows):
                    faults.append(Fault(entry.path.relative_to(dataset).as_posix(), problem))
        shards, clips = shards + len(entries), clips + sum(entry.rows for entry in entries)
        if not faults:
            faults += [Fault(f"manifest-{task}.json", problem) for problem in protocol.imbalances()]
    return Verdict(shards, clips, faults)


def _card_faults(dataset: Path, manifests: Mapping[str, Manifest]) -> Iterator[Fault]:
    card, first = dataset / "README.md", f"manifest-{next(iter(manifests))}.json"
    if not card.exists():
        yield Fault(first, "the card, README.md, is missing")
    elif _configs(card.read_text(encoding="utf-8", errors="replace")) != _configs(card_text(manifests)):
        yield Fault(first, "the card, README.md, lists other shards than the manifests do")
    for task, manifest in manifests.items():
        for file in sorted(set(shards_on_disk(dataset, task)) - {*manifest["shards"], *manifest["unlisted"]}):
            yield Fault(f"manifest-{task}.json", f"{file} is stale: it is not part of this build")


def _configs(card: str) -> str:
    """The part that `datasets` reads. Users may add to the rest before they publish."""
    return card.partition("\nconfigs:\n")[2].partition("\n---")[0].strip()


def _inspect(entry: Entry, settings: Mapping[str, Any]) -> tuple[str | None, list[Row]]:
    """What is wrong with one shard, and its rows without their audio."""
    if not entry.path.exists():
        return "missing", []
    digest, rows, problem = ContentDigest(), [], None
    try:
        footer = read_footer(entry.path)
        for row in read_rows(entry.path):
            digest.add(row)
            problem = problem or _row_problem(row, entry, settings)
            rows.append({name: row.get(name) for name in ("id", "key", "speaker", "location", "scene", "target")})
    except (SascfError, KeyError, TypeError):
        return "truncated, damaged or rewritten by another program", []
    if str(digest) != footer["digest"]:
        return "altered: its rows do not match its digest", []
    if str(digest) != entry.digest:
        return "stale: it is whole, but from another build than the card", []
    return problem, rows


def _row_problem(row: Row, entry: Entry, settings: Mapping[str, Any]) -> str | None:
    mix, rvc = settings["mix"], settings.get("rvc")
    label = (GENUINE if entry.codec == REAL else SPOOF) if rvc else CONDITIONS[entry.condition].label
    if (row["condition"], row["codec"], row["label"]) != (entry.condition, entry.codec, label):
        return f"row {row['key']} has the wrong condition, codec or label"
    try:
        with soundfile.SoundFile(io.BytesIO(row["audio"])) as file:
            form, pcm = (file.format, file.subtype, file.channels, file.samplerate), file.read(dtype="int16")
    except soundfile.SoundFileError:
        return f"row {row['key']} does not decode"
    if form != ("FLAC", "PCM_16", 1, mix["sample_rate"]):
        return f"row {row['key']} is not 16-bit mono FLAC at {mix['sample_rate']} Hz"
    samples, mixed = round(mix["seconds"] * mix["sample_rate"]), not rvc or rvc["mix_scenes"]
    if not 0 < len(pcm) <= samples or (mixed and len(pcm) != samples):
        return f"row {row['key']} has the wrong length"
    if mixed and entry.condition != "env_fake" and max(int(pcm.max()), -int(pcm.min())) > mix["peak"] * FULL_SCALE + 1:
        return f"row {row['key']} peaks above {mix['peak']}"
    return None


class _Protocol:
    """The rules that span shards."""

    def __init__(self, task: str) -> None:
        self._task = task
        self._keys: set[str] = set()
        self._splits: dict[tuple[str, str], str] = {}
        self._clips: dict[int, tuple[object, ...]] = {}
        self._counts: dict[str, Counter[tuple[str, str]]] = defaultdict(Counter)

    def add(self, entry: Entry, rows: list[Row]) -> str | None:
        self._counts[entry.split][entry.condition, entry.codec] += len(rows)
        for row in rows:
            if row["key"] in self._keys:
                return f"the key {row['key']} is not unique"
            self._keys.add(row["key"])
            for kind in ("speaker", "location"):
                if row[kind] and self._splits.setdefault((kind, row[kind]), entry.split) != entry.split:
                    return f"the {kind} {row[kind]} is in two splits"
            identity = (entry.split, row["speaker"], row["location"], row["scene"])
            if self._clips.setdefault(row["id"], identity) != identity:
                return f"clip {row['id']} differs from its other versions"
            if row["target"] == row["speaker"]:
                return f"row {row['key']} imitates its own speaker"
        return None

    def imbalances(self) -> list[str]:
        uneven = [split for split, counts in self._counts.items() if len(set(counts.values())) > 1]
        return [f"the {self._task} task's conditions and codecs differ in size in {split}" for split in uneven]
