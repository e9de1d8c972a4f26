"""What the foresight of all parts shares."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

from sascf.corpora.listing import root_of
from sascf.corpora.recordings import RecordingTable
from sascf.errors import SascfError
from sascf.pipeline.config import Config
from sascf.pipeline.layout import Layout
from sascf.pipeline.planning.base import Documents, Scanned
from sascf.pipeline.records import Records, stamp_of_text
from sascf.pipeline.wiring import Wiring
from sascf.pipeline.wiring.base import Files
from sascf.storage.checksums import Checksums, Memos
from sascf.storage.documents import parse_document


class OutOfReach(Exception):
    """A corpus is not mounted, or weights were deleted. That outdates nothing."""


class ForesightBase:
    def __init__(self, config: Config, memos: Memos) -> None:
        self._config, self._memos, self._layout = config, memos, Layout(config.results)
        self._name_of = Records(config.results).name_of
        self._texts: dict[str, Callable[[], str | OutOfReach | None]] = {}
        self._wiring = Wiring(config, self._layout)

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
        root = root_of(self._layout.corpus_folder(self._config.corpora[role]), way_to_root)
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
            except SascfError, OSError:  # the job itself will say what is wrong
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
