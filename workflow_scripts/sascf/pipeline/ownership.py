"""The workflow replaces only files that it wrote, so a results folder may hold the user's own beside them."""

import shutil
from collections.abc import Iterable, Sequence
from itertools import count
from pathlib import Path

from sascf.errors import SascfError
from sascf.pipeline.layout import Layout
from sascf.pipeline.records import Records, stamp_of
from sascf.storage.documents import document_text, read_document
from sascf.storage.files import write_text
from sascf.storage.ownership import not_ours


class Ownership:
    """A file is ours if it has a record, or if a run claimed its path while that was free, as it does for logs."""

    def __init__(self, layout: Layout, records: Records) -> None:
        self._layout, self._records = layout, records
        self._claimed = set(read_document(layout.owned, list[str])) if layout.owned.exists() else set()

    def owns(self, path: Path) -> bool:
        name = self._records.name_of(path)
        return name in self._claimed or self._records.get(name) is not None

    def adopt(self, paths: Iterable[Path]) -> None:
        self._claimed.update(map(self._records.name_of, paths))

    def require_free(self, paths: Sequence[Path], *, inputs: Sequence[Path], overwrite: bool) -> None:
        """`inputs` are files and folders that the run reads. Even `overwrite` spares what lies there."""
        foreign = [path for path in paths if (path.exists() or path.is_symlink()) and not self.owns(path)]
        for path in foreign:
            if path.is_dir() or any(path.resolve().is_relative_to(each.resolve()) for each in inputs):
                raise SascfError(
                    f"{path} is an input or a folder, and the run would replace it. Set results elsewhere."
                )
        if foreign and not overwrite:
            raise not_ours(foreign, "Set results to another folder, or replace them with: --config overwrite=true")

    def claim(self, paths: Sequence[Path]) -> None:
        """Claims on files that never came, or are gone, lapse."""
        self._claimed = {name for name in self._claimed if (self._layout.results / name).exists()}
        self.adopt(paths)
        write_text(self._layout.owned, document_text(sorted(self._claimed)))

    def keep_edits(self, paths: Iterable[Path]) -> list[Path]:
        """Copy to `retired/` those that were changed after their job wrote them. Returns the copies."""
        copies = []
        for path in paths:
            record = self._records.get(self._records.name_of(path))
            may_differ = record is not None or path == self._layout.card  # 0.1.0 kept no record of its card
            if may_differ and path.is_file() and (record is None or stamp_of(path) != record.stamp):
                copies.append(Path(shutil.copy2(path, self._free_place_for(path))))
        return copies

    def retire(self, path: Path) -> None:
        shutil.move(path, self._free_place_for(path))

    def _free_place_for(self, path: Path) -> Path:
        home = self._layout.dataset if path.is_relative_to(self._layout.dataset) else self._layout.results
        first = self._layout.retired / path.relative_to(home)
        first.parent.mkdir(parents=True, exist_ok=True)
        places = (first.with_stem(f"{first.stem}.{number}") if number else first for number in count())
        return next(place for place in places if not place.exists())
