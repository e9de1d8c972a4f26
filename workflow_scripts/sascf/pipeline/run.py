"""One run of the workflow, as its main process sees it: what it checks first, and what it tidies afterwards."""

from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from sascf.dataset.tasks.base import Task
from sascf.errors import or_exit
from sascf.pipeline import upgrade
from sascf.pipeline.config import Config
from sascf.pipeline.estimate import require_room
from sascf.pipeline.freshness import Freshness
from sascf.pipeline.layout import Layout, queue_of
from sascf.pipeline.ownership import Ownership
from sascf.pipeline.records import Records
from sascf.pipeline.wiring import Wiring
from sascf.storage.files import PARTIAL_SUFFIX, write_json
from sascf.storage.locks import locked
from sascf.storage.tables import read_csv


class Scheduled(NamedTuple):
    """The files of the jobs that are about to run."""

    outputs: list[Path]
    wanted: list[Path]  # those, and the outputs that the targets need and that were current already
    logs: list[Path]
    timings: list[Path]
    gpu_queues: dict[Path, list[list[str]]]  # the commands of the passes that wait for each GPU job's marker


class Run:
    def __init__(self, config: Config, config_files: Sequence[Path], targets: Callable[[], Collection[str]]) -> None:
        """`targets` is a function because Snakemake learns them only after it has read the rules."""
        self._config, self._config_files, self._targets = config, config_files, targets
        self._layout = Layout(config.results)
        self._wiring = Wiring(config, self._layout)
        self._scheduled = Scheduled(outputs=[], wanted=[], logs=[], timings=[], gpu_queues={})
        self._held = ExitStack()  # the lock, which a kill releases too

    @cached_property
    def freshness(self) -> Freshness:
        """As the run found things."""
        freshness = Freshness(self._config)
        freshness.records.add(upgrade.records_for_release(self._config, freshness.memos))
        return freshness

    @cached_property
    def tasks_on_card(self) -> list[Task]:
        """A target such as `dataset` builds one task. Another stays on the card for as long as it is current."""
        tasks, targets = list(self._config.tasks.values()), set(self._targets())
        if not targets or not targets <= {task.target for task in tasks}:
            return tasks
        return or_exit(lambda: [task for task in tasks if task.target in targets or self._is_finished(task)])

    def _is_finished(self, task: Task) -> bool:
        shards = self._wiring.shards(task)
        is_there = all(path.exists() for path in (self._layout.manifest(task), *shards))
        return is_there and all(map(self.freshness.is_current, shards))

    def unchecked_corpora(self) -> list[str]:
        """A corpus that is not mounted outdates nothing, so a mistyped path would otherwise go unnoticed."""
        lines, records = [], Records(self._config.results)
        for role, corpus in self._config.corpora.items():
            was_scanned = records.get(records.name_of(self._layout.recordings(role)))
            if was_scanned and corpus.path and not corpus.path.exists():
                key = f"{role.replace('_', '.')}.path"
                lines.append(f"{key}: {corpus.path} does not exist. The results stay those of the corpus last scanned.")
        return lines

    def start(self, scheduled: Scheduled) -> None:
        """Nothing has been changed yet if this refuses."""
        layout, self._scheduled = self._layout, scheduled
        written = [*scheduled.outputs, *scheduled.logs, *scheduled.timings]
        ownership = Ownership(layout, self.freshness.records)
        ownership.adopt(upgrade.files_of_release(layout))
        inputs = [*self._config_files, *self._config.input_folders]
        ownership.require_free(written, inputs=inputs, overwrite=self._config.overwrite)
        if_busy = f"Another run is writing to {layout.results}. Wait for it, or set results elsewhere."
        self._held.enter_context(locked(layout.lock, if_busy=if_busy))
        if self._config.check_disk_space:
            require_room(self._config)

        ownership.claim(written)
        self.freshness.save()
        self._remove_leftovers()
        self._keep_edits(ownership, scheduled.outputs)
        self._withdraw_false_card(ownership)
        for marker, commands in scheduled.gpu_queues.items():
            write_json(queue_of(marker), commands)

    def succeed(self) -> str:
        """Returns what to tell the user."""
        freshness = Freshness(self._config)
        with self._held:
            ownership = self._close(freshness)
            notes = self._retire_outdated(freshness, ownership)
        places = self._places(freshness, ownership)
        heading = "Finished. The results are in:" if places else "Finished."
        return "\n".join([heading, *places, *notes, *self._omissions()])

    def fail(self) -> list[str]:
        """Returns notes for the user."""
        freshness = Freshness(self._config)
        with self._held:
            return self._retire_outdated(freshness, self._close(freshness))

    def _remove_leftovers(self) -> None:
        """Half-written files of a killed run, and old logs whose errors would be taken for new ones."""
        layout = self._layout
        for folder in (layout.dataset, layout.features, layout.work):
            for leftover in folder.rglob(f".{'[0-9a-f]' * 12}{PARTIAL_SUFFIX}"):
                leftover.unlink(missing_ok=True)
        for log in self._scheduled.logs:
            log.unlink(missing_ok=True)

    def _keep_edits(self, ownership: Ownership, paths: Sequence[Path]) -> None:
        for copy in ownership.keep_edits(paths):
            print(f"A file that will be made again is not as sascf left it. A copy is kept as {copy}.")

    def _withdraw_false_card(self, ownership: Ownership) -> None:
        """Until its own job runs, no card is better than one that lists old and new shards as a dataset."""
        layout, outputs = self._layout, set(self._scheduled.outputs)
        withdrawn = []
        for task in self._config.tasks.values():
            replaced = (shard for shard in outputs.intersection(self._wiring.shards(task)) if shard.exists())
            if not all(map(self.freshness.is_current, replaced)):
                withdrawn += [layout.manifest(task), layout.card]
        withdrawn = [path for path in dict.fromkeys(withdrawn) if ownership.owns(path)]
        self._keep_edits(ownership, [path for path in withdrawn if path not in outputs])
        for path in withdrawn:
            path.unlink(missing_ok=True)

    def _close(self, freshness: Freshness) -> Ownership:
        """Let unused claims lapse, and remove the manifest of a task that has left the card."""
        layout, records = self._layout, freshness.records
        ownership = Ownership(layout, records)
        ownership.claim([])
        if layout.card in self._scheduled.wanted and freshness.is_current(layout.card):
            card = records.get(records.name_of(layout.card))
            for manifest in map(layout.manifest, self._config.all_tasks):
                if card and records.name_of(manifest) not in card.inputs and ownership.owns(manifest):
                    manifest.unlink(missing_ok=True)
        return ownership

    def _retire_outdated(self, freshness: Freshness, ownership: Ownership) -> list[str]:
        """Once a folder holds all that this run wants there, it keeps no table from other settings.

        Such a table could mix up the splits. The run that filled the folder may have been an earlier, killed one.
        """
        layout, notes = self._layout, []
        patterns = {
            layout.dataset: "*/*/*.parquet",
            layout.features: "*/*/*/*.parquet",
            layout.detectors: "*/neural.detector",
            layout.figures: "*.pdf",
        }
        for folder, pattern in patterns.items():
            wanted = [path for path in self._scheduled.wanted if path.is_relative_to(folder)]
            if wanted and all(map(freshness.is_current, wanted)):
                outdated = [path for path in folder.glob(pattern) if not freshness.is_current(path)]
                if ours := [path for path in outdated if ownership.owns(path) or _is_copy_of_ours(path)]:
                    notes.append(f"  Moved from {folder} to {layout.retired}: {len(ours)} files from other settings")
                for path in ours:
                    ownership.retire(path)
        return notes

    def _places(self, freshness: Freshness, ownership: Ownership) -> list[str]:
        layout, tasks = self._layout, self._config.tasks.values()
        tables = self._config.detection.feature_tables
        places = [
            ("Dataset", layout.dataset, [layout.card]),
            (
                "Features",
                layout.features,
                [file for task in tasks for file in self._wiring.feature_tables(task, tables)],
            ),
            ("Detectors", layout.detectors, [layout.study_files(task.name)[0] for task in tasks]),
            ("Report", layout.report, [layout.report]),
        ]
        lines = []
        for name, place, files in places:
            if present := [file for file in files if file.exists() and ownership.owns(file)]:
                note = "" if all(map(freshness.is_current, present)) else " (out of date: run its target)"
                lines.append(f"  {name + ':':<11}{place}{note}")
        return lines

    def _omissions(self) -> list[str]:
        lines = []
        for file in map(self._layout.unusable, self._config.corpora):
            if file.exists() and (count := len(read_csv(file))):
                lines.append(f"  Left out as unusable: {count} recordings, listed in {file}")
        if not self._config.codec_task.is_studied:
            lines.append(
                "  The codec task has no detector: conditions needs M_rr or M_rf with M_ff or M_fr, "
                "or speech_real with speech_fake."
            )
        return lines


def _is_copy_of_ours(path: Path) -> bool:
    from sascf.dataset.shards import is_stamped  # pyarrow is slow to import, and seldom needed here

    return is_stamped(path)
