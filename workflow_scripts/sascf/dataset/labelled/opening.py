"""Telling which kind of DATA a path is, and choosing among its rows."""

from collections.abc import Sequence
from pathlib import Path

from sascf.dataset.labelled.collection import LabelledAudio
from sascf.dataset.labelled.columns import Hints, split_named_in
from sascf.dataset.labelled.exports import RECORD_FILE, open_export
from sascf.dataset.labelled.folders import class_folders, open_folders
from sascf.dataset.labelled.parquet import open_entries, open_parquet
from sascf.dataset.labelled.protocols import open_protocol, protocol_layout
from sascf.dataset.labelled.tables import names_clips, open_table, read_cells, read_json_cells, table_header
from sascf.dataset.manifest import MANIFESTS, Entry, choose_shards, listed_shards, manifest_file
from sascf.errors import SascfError
from sascf.storage.listing import is_litter, is_named_as_audio
from sascf.storage.table_files import JSON_SUFFIXES, PARQUET_SUFFIXES

KINDS = (
    "a sascf dataset or its export, Parquet files with audio and label, a table with path and label, an ASVspoof "
    "protocol, In-the-Wild's meta.csv, or a folder with real/ and fake/"
)
_TABLES = ("meta.csv", "metadata.csv", "labels.csv", "metadata.jsonl")  # a folder that holds one stands for it
_SHARD_DEPTH = 3  # condition, codec, file


def open_labelled(
    data: Path,
    *,
    audio: Path | None = None,
    split: str | None = None,
    conditions: Sequence[str] | None = None,
    genuine: str | None = None,
    labels_only: bool = False,
) -> LabelledAudio:
    """Read the labels of any kind of DATA, and find its audio. Show the result's `notes` to the user.

    Args:
        data: A file or folder, of one of the `KINDS`.
        audio: The folder with the files that a protocol or table names. By default they lie beside it.
        split: Only this split. It is an error if `data` has none of that name.
        conditions: Only these. By default a sascf dataset gives all but `rvc`, which splits its speakers differently.
        genuine: The label of genuine clips, if it is neither 1 nor a word such as `bonafide`.
        labels_only: Do not look for the audio, which need not exist.
    """
    if not data.exists():
        raise SascfError(f"{data} does not exist. Check the path.")
    if audio and not audio.is_dir():
        raise SascfError(f"{audio} is not a folder. Give --audio the folder that holds the clips.")
    if entries := entries_under(data):
        entries = choose_shards(entries, conditions)
        wanted = [entry for entry in entries if split and entry.split == split_named_in(split)]
        opened = open_entries(wanted or entries, data)  # the others' labels need not be read
    else:
        hints = Hints(audio, genuine, labels_only)
        opened = _open_folder(data, hints) if data.is_dir() else _open_file(data, hints)
        if conditions:
            opened = with_values(opened, "condition", conditions)
    return in_split(opened, split) if split else opened


def in_split(data: LabelledAudio, split: str) -> LabelledAudio:
    """`dev` is `validation` and `eval` is `test`. ASVspoof 2021's subsets count as splits."""
    column = next((name for name in ("split", "subset") if name in data.rows), None)
    meaning = split_named_in(split)
    if column is None:
        if meaning and meaning == split_named_in(Path(data.name).name):  # as in ASVspoof2019.LA.cm.train.trn.txt
            return data
        raise SascfError(f"{data.name} is not divided into splits, so it has no '{split}'. Name no split.")
    present = list(data.rows[column].dropna().unique())
    names = [name for name in present if str(name).lower() == split.strip().lower()]
    if not names and meaning:
        is_plain_word = split.strip().isalpha()  # `test` gives test-seen too, but test-unseen does not
        names = [name for name in present if is_plain_word and split_named_in(str(name)) == meaning]
    if not names:
        raise SascfError(f"{data.name} has no split '{split}'. Choose from {', '.join(map(str, present))}.")
    return data.only(data.rows[column].isin(names))


def with_values(data: LabelledAudio, column: str, wanted: Sequence[str]) -> LabelledAudio:
    """The rows that have one of these values, in any letter case."""
    cells = data.column(column)
    present = {str(value).lower(): value for value in cells.dropna().unique()}
    if absent := [name for name in wanted if name.lower() not in present]:
        choices = ", ".join(map(str, present.values()))
        raise SascfError(f"{data.name} has no {column} {absent[0]}. Choose from {choices}.")
    return data.only(cells.isin([present[name.lower()] for name in wanted]))


def entries_under(data: Path) -> list[Entry]:
    """If `data` is a sascf dataset, a part of one or the results that hold one: the shards that its manifests list."""
    for folder in (data, data / "dataset"):
        if _is_dataset(folder):
            return listed_shards(folder)
    place = data.absolute()
    dataset = next(filter(_is_dataset, place.parents[:_SHARD_DEPTH]), None)
    return [entry for entry in listed_shards(dataset) if entry.path.is_relative_to(place)] if dataset else []


def _is_dataset(folder: Path) -> bool:
    return any(manifest_file(folder, task).is_file() for task in MANIFESTS)


def _open_folder(folder: Path, hints: Hints) -> LabelledAudio:
    if (folder / RECORD_FILE).is_file():
        return open_export(folder, hints)
    folders = class_folders(folder)
    if folders and not any(folders[0].glob("*.parquet")):  # SAS-CF has a codec named `real`
        return open_folders(folder, folders)
    for table in (folder / name for name in _TABLES):
        if table.is_file() and (opened := _open_as_table(table, hints)):
            return opened
    found = sorted(folder.rglob("*.parquet"))
    if files := [file for file in found if not any(map(is_litter, file.relative_to(folder).parts))]:
        return open_parquet(folder, files, hints)
    raise _unknown(folder)


def _open_file(path: Path, hints: Hints) -> LabelledAudio:
    if not path.is_file() or is_named_as_audio(path.name):
        raise _unknown(path)
    if path.suffix.lower() in PARQUET_SUFFIXES:
        return open_parquet(path, [path], hints)
    if opened := _open_as_table(path, hints):
        return opened
    if not _is_json(path) and (layout := protocol_layout(path)):
        return open_protocol(path, layout, hints)
    raise SascfError(
        f"{path} has no header with the columns path and label, and is no ASVspoof protocol. Name those two columns, "
        "or other DATA."
    )


def _open_as_table(path: Path, hints: Hints) -> LabelledAudio | None:
    if _is_json(path):
        rows = read_json_cells(path)
        return open_table(rows, path, hints) if names_clips(list(rows)) else None
    header = table_header(path)
    return open_table(read_cells(path, header), path, hints) if header else None


def _is_json(path: Path) -> bool:
    return path.name.lower().endswith(JSON_SUFFIXES)


def _unknown(path: Path) -> SascfError:
    return SascfError(f"{path} is no labelled audio that sascf knows. Name {KINDS}.")
