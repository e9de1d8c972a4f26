"""Vouching for the passes and shards of sascf 0.1.0, so that upgrading repeats no codec's work.

Its `settings.yaml` says how they were made. That is believed only as far as the plan, the recordings' checksums and
the files themselves bear it out. Its conversions are made again, since their plan has changed.
"""

import csv
import io
import zlib
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from enum import Enum, auto
from functools import cache
from pathlib import Path
from typing import get_type_hints

from sascf.audio.bands import band_of
from sascf.audio.decoding import open_audio
from sascf.audio.signal import Audio, rms
from sascf.codecs.base import Codec
from sascf.codecs.registry import Variant
from sascf.concurrency import thread_count
from sascf.corpora.recordings import Excerpt
from sascf.dataset.conditions import MIXTURE, REAL, SCENES, SPEECH
from sascf.dataset.manifest import read_manifest
from sascf.dataset.rows import WeightFile
from sascf.dataset.sharding import Shard, shard_file
from sascf.dataset.shards import read_footer
from sascf.dataset.tasks.base import Task
from sascf.dataset.tasks.codec import passes
from sascf.dataset.tasks.codec.task import passes_of
from sascf.errors import SascfError
from sascf.pipeline.config import Config, load_config
from sascf.pipeline.foresight import Foresight
from sascf.pipeline.jobs.mixing import origin_of
from sascf.pipeline.layout import Layout
from sascf.pipeline.recipes import Recipes
from sascf.pipeline.records import Record, Records, stamp_of, stamp_of_text, upstream_of
from sascf.pipeline.wiring import Wiring
from sascf.storage.checksums import Memos
from sascf.storage.documents import document_text, parse_document
from sascf.storage.files import read_json
from sascf.storage.stores import Store
from sascf.storage.yaml_files import read_yaml

_SAME_SETTINGS_ERROR = 0.1  # of a fake's level: another processor stays below it, and another bitrate does not


class _Fate(Enum):
    """What has become of an excerpt since 0.1.0."""

    SAME = auto()
    NARROW = auto()  # its genuine audio is the same, but its fakes now keep to its band
    CHANGED = auto()


class Adoption:
    def __init__(self, config: Config, memos: Memos) -> None:
        self._layout, self._records = Layout(config.results), Records(config.results)
        # Things may have moved since. Their content is checked.
        paths = {key: getattr(config, key) for key in ("results", "weights", "speech", "scenes")}
        self._old = load_config(read_yaml(self._layout.settings) | paths)
        self._recipes, self._wiring = Recipes(self._old), Wiring(self._old, self._layout)
        self._foresight = Foresight(self._old, memos)
        self._adopted: dict[Path, Record] = {}
        self._fates: dict[tuple[str, Excerpt], _Fate] = {}

    def records(self) -> dict[str, Record]:
        if self._old.custom_codecs:  # 0.1.0 had none, and a config that the user did not name must run no code
            return {}
        if self._is_finished_with_same_plan(self._old.codec_task):
            self._codec_task()
        return {self._records.name_of(path): record for path, record in self._adopted.items()}

    def _is_finished_with_same_plan(self, task: Task) -> bool:
        plan = self._layout.plan(task)
        files = [plan, self._layout.manifest(task), *map(self._old_table, task.corpora)]
        if not all(file.exists() for file in files) or self._records.get(self._records.name_of(plan)):
            return False
        for role in task.corpora:
            if self._foresight.is_out_of_reach(self._records.name_of(self._layout.recordings(role))):
                raise SascfError(
                    f"{self._layout.results} is from sascf 0.1.0, and must be checked once against its recordings. "
                    f"Set {role}.path to them, or set results elsewhere."
                )
        then = list(csv.reader(io.StringIO(plan.read_text(encoding="utf-8"))))
        now = list(csv.reader(io.StringIO(self._foresight.text(plan) or "")))
        return _unmarked(then) == _unmarked(row[: len(then[0])] for row in now)  # the later columns are new

    def _codec_task(self) -> None:
        task = self._old.codec_task
        portions = {name: self._portion(name) for name in task.portions}
        self._examine(SPEECH, {each for clips in portions.values() for each in clips.speech})
        self._examine(SCENES, {each for clips in portions.values() for each in clips.scenes})
        needed = {(codec, part) for group in task.groups for part, codec in passes_of(*group).items()}
        needed |= {(REAL, SPEECH), (REAL, SCENES)} if any(part == MIXTURE for _, part in needed) else set()
        for codec in (REAL, *task.codecs):
            parts = [part for part in (SPEECH, SCENES, MIXTURE) if (codec, part) in needed]
            if codec == REAL or self._is_as_configured(task.codecs[codec], parts):
                for part in parts:
                    for name, clips in portions.items():
                        self._pass(codec, part, name, clips)
        for shard in task.shards:
            condition, codec, name = shard.condition, shard.codec, shard.portion.name
            if all(self._keeps(each, part, portions[name]) for part, each in passes_of(condition, codec).items()):
                files = self._wiring.mix_inputs(condition, codec, name)
                inputs = [path for what in ("planned", SPEECH, SCENES, "mixtures") for path in files[what]]
                self._shard(task, shard, "mix", inputs, condition=condition)

    def _portion(self, name: str) -> passes.Portioned:
        task, kinds = self._old.codec_task, get_type_hints(passes.Portioned)
        return passes.Portioned(
            **{what: self._planned(self._layout.planned(task, what, name), kind) for what, kind in kinds.items()}
        )

    def _keeps(self, codec: str, part: str, clips: passes.Portioned) -> bool:
        """Whether this part of all the clips still sounds the same."""
        if part != MIXTURE:
            return self._sound_the_same(part, clips.speech if part == SPEECH else clips.scenes, faked=codec != REAL)
        pairs = (
            {self._fates[SPEECH, s], self._fates[SCENES, e]} for s, e in zip(clips.speech, clips.scenes, strict=True)
        )
        return all(_Fate.SAME in fates and _Fate.CHANGED not in fates for fates in pairs)  # one wide part is enough

    def _pass(self, codec: str, part: str, name: str, clips: passes.Portioned) -> None:
        path = self._layout.codec_pass(codec, part, name)
        if part == MIXTURE:
            entries, same = [str(labels.id) for labels in clips.labels], self._keeps(codec, part, clips)
        else:
            excerpts = self._planned(self._wiring.new_excerpts(part, name)[0], list[Excerpt])
            entries, same = [each.name for each in excerpts], self._sound_the_same(part, excerpts, faked=codec != REAL)
        if not same or (path.exists() and _names_in(path) != entries):
            return
        if codec == REAL:
            self._vouch(path, "genuine_pass", self._wiring.new_excerpts(part, name), part=part, name=name)
        else:
            files = self._wiring.pass_inputs(codec, part, name)
            inputs = [path for what in ("planned", SPEECH, SCENES, "weights") for path in files[what]]
            self._vouch(path, "codec_pass", inputs, codec=codec, part=part, name=name)

    def _is_as_configured(self, codec: Variant, parts: Sequence[str]) -> bool:
        """Also notes which weights it ran on, from what its files say."""
        task = self._old.codec_task
        stores = [self._layout.codec_pass(codec.name, part, name) for part in parts for name in task.portions]
        shards = [self._shard_path(shard) for shard in task.shards if shard.codec == codec.name]
        if len(weights := _weights_behind(stores, shards)) != 1:
            return False
        for survey in self._wiring.weights(codec.name):
            self._vouch_for_survey(survey, weights.pop(), "download_weights", model=codec.model)
        folder = self._old.weights / codec.model
        if not codec.options or not all((folder / remote.name).exists() for remote in codec.spec.files):
            return True
        # 0.1.0 could write a new bitrate into its settings and keep the old audio, so one clip per part is made again.
        loaded = codec.load(self._old.weights, "cpu")
        return all(
            rms(then - now) <= _SAME_SETTINGS_ERROR * rms(then) for then, now in self._redone(loaded, codec, parts)
        )

    def _redone(self, loaded: Codec, codec: Variant, parts: Sequence[str]) -> Iterator[tuple[Audio, Audio]]:
        """For each part, a stored fake and the same made now."""
        layout, mix, first = self._layout, self._old.mix, next(iter(self._old.codec_task.portions))
        singles = [
            passes.Portioned._make([field] for field in clip) for clip in zip(*self._portion(first), strict=True)
        ]
        genuine = [layout.codec_pass(REAL, part, first) for part in (SPEECH, SCENES)]
        for part in parts:
            clip = next((clip for clip in singles if self._keeps(codec.name, part, clip)), None)
            files = [layout.codec_pass(codec.name, part, first), *(genuine if part == MIXTURE else [])]
            if clip is None or not all(file.exists() for file in files):
                continue
            with Store(files[:1]) as stored, Store(files[1:2]) as speech, Store(files[2:]) as scenes:
                if part == MIXTURE:
                    [(entry, fake)] = passes.mixture_pass(loaded, clip, speech, scenes, mix)
                else:
                    reader, excerpts = (
                        self._foresight.scanned(part).reader(),
                        clip.speech if part == SPEECH else clip.scenes,
                    )
                    [(entry, fake)] = passes.codec_pass(loaded, reader, excerpts, mix.sample_rate)
                if entry in stored.names() and len(stored[entry]) == len(fake):
                    yield stored[entry], fake
                else:
                    yield 0 * fake, fake

    # Recordings

    def _old_table(self, role: str) -> Path:
        return self._layout.work / "recordings" / f"{role}.json"

    def _examine(self, role: str, excerpts: set[Excerpt]) -> None:
        """0.1.0 used all of a recording, whatever its length."""
        if not excerpts:
            return
        reader = self._foresight.scanned(role).reader()
        then = {row[0]: (row[3], row[5]) for row in read_json(self._old_table(role))["recordings"]}
        is_unchanged: dict[str, bool] = {}

        def fate(excerpt: Excerpt) -> _Fate:
            frames, checksum = then.get(excerpt.file, (None, None))
            if (excerpt.start, excerpt.stop, excerpt.looped_to) != (0, frames, 0):
                return _Fate.CHANGED
            if excerpt.file not in is_unchanged:
                path = reader.root / excerpt.file
                with open_audio(path) as file:  # another decoder rounds lossy audio differently
                    is_unchanged[excerpt.file] = not file.lossy and _crc32(path) == checksum
            if not is_unchanged[excerpt.file]:
                return _Fate.CHANGED
            return _Fate.NARROW if band_of(*reader.read(excerpt), self._old.mix.sample_rate) else _Fate.SAME

        with ThreadPoolExecutor(thread_count()) as pool:
            self._fates.update(zip(((role, each) for each in excerpts), pool.map(fate, excerpts), strict=True))

    def _sound_the_same(self, role: str, excerpts: Iterable[Excerpt], *, faked: bool) -> bool:
        harmless = {_Fate.SAME} if faked else {_Fate.SAME, _Fate.NARROW}
        return all(self._fates[role, excerpt] in harmless for excerpt in excerpts)

    # Records

    def _planned[Value](self, path: Path, kind: type[Value]) -> Value:
        return parse_document(self._foresight.text(path) or "", kind)

    def _shard_path(self, shard: Shard) -> Path:
        return self._layout.shard(shard.condition, shard.codec, shard.portion.name)

    def _shard(self, task: Task, shard: Shard, stage: str, inputs: list[Path], **subject: str) -> None:
        path, name = self._shard_path(shard), shard.portion.name
        listed = _listed_digests(self._layout.manifest(task), task.name).get(
            shard_file(shard.condition, shard.codec, name)
        )
        with suppress(SascfError):  # a missing or damaged shard is made again
            if read_footer(path).digest == listed:
                self._vouch(path, stage, inputs, **subject, codec=shard.codec, name=name)

    def _vouch(self, path: Path, stage: str, inputs: Sequence[Path], **subject: str) -> None:
        """Only if its inputs are adopted or planned. A pass that was deleted to free space is adopted too."""
        identities = {}
        for source in inputs:
            name = self._records.name_of(source)
            identity = self._adopted[source].identity if source in self._adopted else self._foresight.stamp(name)
            if identity is None:
                return
            identities[name] = identity
        upstream = upstream_of(self._adopted[source] for source in inputs if source in self._adopted)
        stamp = stamp_of(path) if path.exists() else ""
        self._adopted[path] = Record(self._recipes.of(stage, **subject), identities, upstream, stamp)

    def _vouch_for_survey(self, path: Path, files: tuple[WeightFile, ...], stage: str, **subject: str) -> None:
        self._adopted[path] = Record(self._recipes.of(stage, **subject), {}, (), stamp_of_text(document_text(files)))


@cache
def _listed_digests(manifest: Path, task: str) -> dict[str, str]:
    return {file: shard.digest for file, shard in read_manifest(manifest, task).shards.items()}


def _weights_behind(stores: Sequence[Path], shards: Sequence[Path]) -> set[tuple[WeightFile, ...]]:
    """The different sets of weights that these files name. Missing and damaged files name none."""
    named = set()
    for path in stores:
        with suppress(SascfError, OSError), Store([path]) as store:
            named.add(origin_of(store).weights)
    for path in shards:
        with suppress(SascfError):
            named.add(read_footer(path).weights)
    return named


def _names_in(path: Path) -> list[str] | None:
    with suppress(SascfError), Store([path]) as store:
        return store.names()
    return None


def _unmarked(rows: Iterable[list[str]]) -> list[list[str]]:
    """0.1.0 did not yet mark names that a spreadsheet would take for formulas."""
    return [[cell.lstrip("'") for cell in row] for row in rows]


def _crc32(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while chunk := file.read(1 << 20):
            checksum = zlib.crc32(chunk, checksum)
    return checksum
