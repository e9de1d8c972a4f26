"""Opening the inputs that jobs of several stages share."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from sascf.corpora.listing import root_of
from sascf.corpora.recordings import RecordingTable
from sascf.dataset.rows import WeightFile
from sascf.errors import SascfError
from sascf.storage.checksums import Checksums
from sascf.storage.documents import read_document

if TYPE_CHECKING:
    from sascf.corpora.reader import Reader


@dataclass(frozen=True)
class Place:
    """Where a corpus or a model's weights lie, and the memo of their checksums."""

    folder: Path  # or a corpus's table
    checksums: Path

    def root(self, root_file: Path) -> Path:
        return root_of(self.folder, read_document(root_file, str))

    def reader(self, root_file: Path) -> Reader:
        from sascf.corpora.reader import Reader  # most jobs read no recording

        return Reader(self.root(root_file), Checksums(self.checksums))

    def surveyed_weights(self, survey: Path | None, paths: Sequence[Path] = ()) -> tuple[WeightFile, ...]:
        """The files that `survey` describes, once it is sure that they are unchanged.

        `paths` is for files that need not lie in the folder.
        """
        files = read_weight_files(survey)
        require_unchanged(files, paths or [self.folder / file.file for file in files], Checksums(self.checksums))
        return files


def read_weight_files(survey: Path | None) -> tuple[WeightFile, ...]:
    """A model without weights has no survey."""
    return read_document(survey, tuple[WeightFile, ...]) if survey else ()


def require_unchanged(files: Sequence[WeightFile], paths: Sequence[Path], checksums: Checksums) -> None:
    if [file.sha256 for file in files] != [checksums.of(path) for path in paths]:
        raise SascfError(f"The model's files in {paths[0].parent} have changed since this run began. Run it again.")


def usable_table(table_file: Path, role: str, max_unusable_share: float) -> RecordingTable:
    table = read_document(table_file, RecordingTable)
    bad, total = len(table.unusable), len(table.unusable) + len(table.recordings)
    if bad > max_unusable_share * total:
        raise SascfError(
            f"{role}: {bad} of {total} recordings are unusable, which is over the limit of "
            f"{100 * max_unusable_share:g} %. The first, {table.unusable[0].file}, is {table.unusable[0].reason}, and "
            f"unusable/{role}.csv in the results lists them all. Replace or remove them, or raise max_unusable_share."
        )
    return table
