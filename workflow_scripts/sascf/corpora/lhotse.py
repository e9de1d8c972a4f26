"""lhotse's manifests: cut sets, or recordings with their supervisions. Nothing is run or fetched."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, ConfigDict, ValidationError

from sascf.corpora.described import GROUP_COLUMN, Row, listing_of
from sascf.corpora.kind import CorpusKind
from sascf.corpora.listing import Listing
from sascf.corpora.parts import rows_of_parts
from sascf.errors import SascfError
from sascf.storage.listing import is_litter
from sascf.storage.table_files import JSON_SUFFIXES, Line, json_objects, text_cells

if TYPE_CHECKING:
    from sascf.corpora.settings import Corpus

_CUTS, _RECORDINGS, _SUPERVISIONS = "cuts", "recordings", "supervisions"
_PLAIN_CUTS = ("MonoCut", "MultiCut", "Cut")
_AUGMENTED = "mixed, padded or augmented by lhotse"


class _Item(BaseModel):
    """The fields that we read, of one of lhotse's classes."""

    model_config = ConfigDict(defer_build=True, coerce_numbers_to_str=True, allow_inf_nan=False)


class _Source(_Item):
    type: str
    channels: list[int]
    source: str


class _Transform(_Item):
    name: str


class _Recording(_Item):
    id: str
    sources: list[_Source]
    transforms: list[_Transform] | None = None


class _Supervision(_Item):
    id: str
    recording_id: str
    start: float
    duration: float
    channel: int | list[int] = 0
    speaker: str | None = None
    text: str | None = None
    language: str | None = None
    gender: str | None = None
    custom: dict[str, Any] | None = None


class _Cut(_Item):
    id: str
    start: float
    duration: float
    channel: int | list[int]
    recording: _Recording
    supervisions: list[_Supervision] = []
    custom: dict[str, Any] | None = None


def list_lhotse(path: Path, corpus: Corpus) -> Listing:
    """`path` is one manifest, or a folder of them. A folder's cut sets win over its other manifests."""
    manifests = [path] if path.is_file() else _manifests_in(path)
    skipped: Counter[str] = Counter()
    parts = {manifest: _rows(manifest, skipped) for manifest in manifests}
    return listing_of(rows_of_parts(parts, official_splits=corpus.official_splits), path, corpus, skipped)


def _manifests_in(folder: Path) -> list[Path]:
    files = sorted(file for file in folder.iterdir() if file.name.endswith(JSON_SUFFIXES) and not is_litter(file.name))
    for word in (_CUTS, _SUPERVISIONS):
        if named := [file for file in files if word in file.name]:
            return named
    raise SascfError(f"{folder} has no .jsonl or .jsonl.gz file with '{_CUTS}' or '{_SUPERVISIONS}' in its name.")


def _rows(manifest: Path, skipped: Counter[str]) -> Iterator[Row]:
    """The first line tells what a manifest holds."""
    _, first = next(json_objects(manifest), (None, {}))
    if "sources" in first:
        return _supervised_rows(manifest, _partner(manifest, _RECORDINGS, _SUPERVISIONS), skipped)
    if "recording_id" in first:
        return _supervised_rows(_partner(manifest, _SUPERVISIONS, _RECORDINGS), manifest, skipped)
    return _cut_rows(manifest, skipped)


def _partner(manifest: Path, own_word: str, other_word: str) -> Path:
    partner = manifest.with_name(manifest.name.replace(own_word, other_word))
    if partner == manifest or not partner.is_file():
        raise SascfError(
            f"{manifest} holds {own_word}, and needs its {other_word} beside it, named alike: as in "
            f"{own_word}_train.jsonl.gz and {other_word}_train.jsonl.gz."
        )
    return partner


def _supervised_rows(recordings_file: Path, supervisions_file: Path, skipped: Counter[str]) -> Iterator[Row]:
    files_of: dict[str, dict[tuple[int, ...], str] | None] = {}
    for line, values in json_objects(recordings_file):
        recording = _parsed(values, _Recording, line)
        files_of[recording.id] = _files(recording, line)
    unsupervised = set(files_of)
    for line, values in json_objects(supervisions_file):
        supervision = _parsed(values, _Supervision, line)
        if supervision.recording_id not in files_of:
            raise SascfError(
                f"{line}: {recordings_file.name} has no recording {supervision.recording_id}. Run 'lhotse fix' on both."
            )
        unsupervised.discard(supervision.recording_id)
        if (files := files_of[supervision.recording_id]) is None:
            skipped[_AUGMENTED] += 1
        else:
            path, end_s = _file_with(supervision.channel, files, line), supervision.start + supervision.duration
            yield Row(line, path, _cells(supervision, line), supervision.start, end_s)
    skipped["a recording without a supervision"] += len(unsupervised)


def _cut_rows(manifest: Path, skipped: Counter[str]) -> Iterator[Row]:
    for line, values in json_objects(manifest):
        if values.get("type", "Cut") not in _PLAIN_CUTS:
            skipped[_AUGMENTED] += 1
            continue
        cut = _parsed(values, _Cut, line)
        if (files := _files(cut.recording, line)) is None:
            skipped[_AUGMENTED] += 1
        elif not (rows := list(_rows_of_cut(cut, files, line))):
            skipped["a cut without a supervision"] += 1
        else:
            yield from rows


def _rows_of_cut(cut: _Cut, files: dict[tuple[int, ...], str], line: Line) -> Iterator[Row]:
    """One for each supervision, as far as it lies within the cut. A cut may also name its speaker or scene itself."""
    own_cells = _custom_cells(cut.custom, line)
    if not cut.supervisions and own_cells.keys() & GROUP_COLUMN.values():
        path = _file_with(cut.channel, files, line)
        yield Row(line, path, own_cells | {"id": cut.id}, cut.start, cut.start + cut.duration)
    for supervision in cut.supervisions:
        start_s, end_s = max(supervision.start, 0), min(supervision.start + supervision.duration, cut.duration)
        if start_s < end_s:
            path = _file_with(supervision.channel, files, line)
            yield Row(line, path, own_cells | _cells(supervision, line), cut.start + start_s, cut.start + end_s)


def _files(recording: _Recording, line: Line) -> dict[tuple[int, ...], str] | None:
    """Its files, by the channels that each holds. None if lhotse would change more than their sample rate."""
    for source in recording.sources:
        if source.type != "file":
            raise SascfError(
                f"{line}: the source of {recording.id} is of type '{source.type}', and sascf reads only files: it "
                "runs no command and fetches no URL. Save the audio first, as CutSet.save_audios does."
            )
    if any(transform.name != "Resample" for transform in recording.transforms or ()):
        return None
    return {tuple(source.channels): source.source for source in recording.sources}


def _file_with(channel: int | list[int], files: dict[tuple[int, ...], str], line: Line) -> str:
    """A file's channels are averaged. Channel 0 is lhotse's default, so it is not taken for a choice among them."""
    wanted = set(channel) if isinstance(channel, list) else {channel}
    for channels, file in files.items():
        if wanted == set(channels) or (wanted == {0} and 0 in channels):
            return file
    raise SascfError(
        f"{line} asks for channel {channel}, but sascf reads one whole file, with its channels averaged. "
        "Save that audio as a file of its own, as CutSet.save_audios does."
    )


def _cells(supervision: _Supervision, line: Line) -> dict[str, str]:
    fields = supervision.model_dump(include={"id", "speaker", "text", "language", "gender"}, exclude_none=True)
    return _custom_cells(supervision.custom, line) | text_cells(fields, line)


def _custom_cells(custom: dict[str, Any] | None, line: Line) -> dict[str, str]:
    """Nested objects are lhotse's own: features, arrays and other recordings."""
    return text_cells({name: value for name, value in (custom or {}).items() if not isinstance(value, dict)}, line)


def _parsed[Item: _Item](values: dict[str, Any], kind: type[Item], line: Line) -> Item:
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        fault, noun = error.errors()[0], kind.__name__.strip("_").lower()
        raise SascfError(
            f"{line} is not a lhotse {noun} that sascf can read ({'.'.join(map(str, fault['loc']))}: "
            f"{fault['msg'].lower()}). Check that lhotse wrote it, and that it still names its audio."
        ) from error


KINDS = [CorpusKind("lhotse", content, list_lhotse, takes_file=True) for content in GROUP_COLUMN]
