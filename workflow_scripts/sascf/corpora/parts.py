"""What Kaldi folders and lhotse manifests have in common: parts that are named as splits, and a working directory."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from sascf.corpora.described import Row
from sascf.corpora.listing import folder_of
from sascf.corpora.official import splits_named


def rows_of_parts(parts: Mapping[Path, Iterator[Row]], *, official_splits: bool) -> Iterator[Row]:
    """`parts` are folders or manifests. If there are several, a name such as `dev_clean` gives a part its split."""
    splits = splits_named([part.name for part in parts]) if len(parts) > 1 and official_splits else {}
    for part, rows in parts.items():
        for row in _with_absolute_paths(rows, part):
            if part.name in splits and not row.cells.get("split"):
                row.cells["split"] = splits[part.name]
            yield row


def _with_absolute_paths(rows: Iterator[Row], part: Path) -> Iterator[Row]:
    """Both tools start relative paths at their recipe's folder. It is the nearest one around that holds the files."""
    own_folder = folder_of(part).resolve()
    around, base = (own_folder, *own_folder.parents), None
    for row in rows:
        if row.path.startswith(("/", "~")) or "://" in row.path:
            yield row
            continue
        if base is None:
            base = next((folder for folder in around if os.path.exists(folder / row.path)), None)  # noqa: PTH110
        yield row._replace(path=f"{base or own_folder}/{row.path}")
