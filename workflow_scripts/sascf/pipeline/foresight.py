"""Works out surveys and plans before a run, in memory, so that only the jobs that a change touches are scheduled."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

from sascf.corpora.recordings import RecordingTable
from sascf.corpora.registry import list_corpus
from sascf.corpora.scan import scan
from sascf.dataset.conditions import SCENES, SPEECH
from sascf.errors import SascfError
from sascf.pipeline import planning
from sascf.pipeline.config import Config, files_of_models
from sascf.pipeline.layout import Layout
from sascf.pipeline.planning import Documents, Scanned
from sascf.pipeline.records import Records, stamp_of_text
from sascf.pipeline.wiring import Wiring
from sascf.pipeline.wiring.base import Files
from sascf.storage.checksums import Checksums, Memos
from sascf.storage.documents import document_text, parse_document
from sascf.voices.catalogue import choose_voices


class OutOfReach(Exception):
    """A corpus is not mounted, or weights were deleted. That outdates nothing."""


class Foresight:
    def __init__(self, config: Config, memos: Memos) -> None:
        self._config, self._memos, self._layout = config, memos, Layout(config.results)
        self._name_of = Records(config.results).name_of
        self._texts: dict[str, Callable[[], str | OutOfReach | None]] = {}
        wiring = Wiring(config, self._layout)
        for role in config.corpora:
            self._expect(wiring.scan_outputs(role), partial(self._scan, role))
        for model in files_of_models():
            self._expect({"files": [self._layout.weights(model)]}, partial(self._weights, model))
        self._expect(wiring.voice_outputs(), self._voices)
        self._expect(wiring.plan_outputs(), self._plan)
        self._expect(wiring.rvc_plan_outputs(), self._rvc_plan)

    def text(self, path: Path) -> str | None:
        """What the file's job would write. None if it would fail, or if only running it can tell."""
        outcome = self._outcome(self._name_of(path))
        return outcome if isinstance(outcome, str) else None

    def stamp(self, name: str) -> str | None:
        outcome = self._outcome(name)
        return stamp_of_text(outcome) if isinstance(outcome, str) else None

    def is_out_of_reach(self, name: str) -> bool:
        return isinstance(self._outcome(name), OutOfReach)

    def scanned(self, role: str) -> Scanned:
        table = parse_document(self._survey(self._layout.recordings(role)), RecordingTable)
        way_to_root = parse_document(self._survey(self._layout.corpus_root(role)), str)
        root = self._layout.corpus_folder(self._config.corpora[role]) / way_to_root
        return Scanned(table.recordings, root, self._checksums(role))

    def _outcome(self, name: str) -> str | OutOfReach | None:
        return self._texts[name]() if name in self._texts else None

    def _expect(self, outputs: Files, job: Callable[[], Documents]) -> None:
        """The job is worked out once, when the first of its files is asked for."""

        @cache
        def documents() -> Documents | OutOfReach | None:
            try:
                return job()
            except OutOfReach as absence:
                return absence
            except (SascfError, OSError):  # the job itself will say what is wrong
                return None

        def text(output: str, index: int) -> str | OutOfReach | None:
            outcome = documents()
            return outcome[output][index] if isinstance(outcome, dict) else outcome

        for output, paths in outputs.items():
            for index, path in enumerate(paths):
                self._texts[self._name_of(path)] = partial(text, output, index)

    def _survey(self, path: Path) -> str:
        """As it would be now, or else as it last was."""
        if self.is_out_of_reach(self._name_of(path)):
            return path.read_text(encoding="utf-8")
        if (text := self.text(path)) is None:
            raise SascfError(f"{path} cannot be made.")
        return text

    def _checksums(self, subject: str) -> Checksums:
        return self._memos.checksums(self._layout.checksums(subject))

    def _scan(self, role: str) -> Documents:
        corpus = self._config.corpora[role]
        if not (folder := self._layout.corpus_folder(corpus)).is_dir() or not any(folder.iterdir()):
            raise OutOfReach
        listing = list_corpus(corpus, folder, role).without(self._config.results)
        found = scan(listing, self._checksums(role), self._memos.plain(self._layout.findings(role)))
        return planning.scan_documents(found, listing, folder)

    def _weights(self, model: str) -> Documents:
        folder = self._config.weights / model
        if not all((folder / remote.name).is_file() for remote in files_of_models()[model]):
            raise OutOfReach
        return {
            "files": [document_text(planning.weight_files(files_of_models()[model], folder, self._checksums(model)))]
        }

    def _voices(self) -> Documents:
        rvc = self._config.rvc
        if not rvc.voices or not rvc.voices.is_dir():
            raise OutOfReach
        voices = choose_voices(rvc.voices, rvc.targets, self._config.seed)
        return planning.voice_documents(voices, self._checksums("voices"))

    def _plan(self) -> Documents:
        config = self._config
        return planning.plan_documents(
            self.scanned(SPEECH),
            self.scanned(SCENES),
            seed=config.seed,
            clips=config.clips,
            splits=config.splits,
            shard_size=config.shard_size,
            seconds=config.mix.seconds,
        )

    def _rvc_plan(self) -> Documents:
        config, task = self._config, self._config.conversion_task
        names = self._layout.voice_names
        return planning.rvc_plan_documents(
            self.scanned(task.speech_role),
            self.scanned(SCENES) if config.rvc.mix_scenes else None,
            parse_document(self._survey(names), list[str]) if config.rvc.voices else None,
            targets=config.rvc.targets,
            seed=config.seed,
            splits=config.splits,
            split_sizes=task.split_sizes,
            shard_size=config.shard_size,
            seconds=config.mix.seconds,
        )
