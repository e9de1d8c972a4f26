"""Kaldi data folders: `wav.scp`, `utt2spk` and perhaps `segments`. Only plain paths are read, and nothing is run."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from sascf.corpora.described import GROUP_COLUMN, Row, listing_of
from sascf.corpora.kind import CorpusKind
from sascf.corpora.listing import Listing
from sascf.corpora.parts import rows_of_parts
from sascf.errors import SascfError
from sascf.storage.listing import subfolders
from sascf.storage.numbers import to_number
from sascf.storage.table_files import Line
from sascf.storage.tables import open_text

if TYPE_CHECKING:
    from sascf.corpora.settings import Corpus

_RECORDINGS = "wav.scp"
_MAPPING = re.compile(r"(utt|spk)2([a-z_]+)")  # such as utt2lang and spk2gender
_BOOKKEEPING = ("utt", "dur", "num_frames", "num_samples", "uniq")
_PLACE_IN_ARCHIVE = re.compile(r".*:\d+(\[.*\])?")
_TO_THE_END = -1


class _Value(NamedTuple):
    text: str
    number: int  # of its line


def list_kaldi(path: Path, corpus: Corpus) -> Listing:
    """`path` is one data folder, or holds several."""
    folders = [path] if (path / _RECORDINGS).is_file() else subfolders(path)
    skipped: Counter[str] = Counter()
    parts = {folder: _rows(folder, corpus, skipped) for folder in folders if (folder / _RECORDINGS).is_file()}
    if not parts:
        raise SascfError(f"Neither {path} nor a folder directly in it has a {_RECORDINGS}. Correct the path.")
    return listing_of(rows_of_parts(parts, official_splits=corpus.official_splits), path, corpus, skipped)


def _rows(folder: Path, corpus: Corpus, skipped: Counter[str]) -> Iterator[Row]:
    of_utterances, of_speakers = _columns(folder, "utt"), _columns(folder, "spk")
    if GROUP_COLUMN[corpus.content] not in of_utterances:
        needed = "utt2spk" if corpus.content == "speech" else "utt2scene"
        raise SascfError(f"{folder} has no {needed}. Add it: the splits depend on it.")
    without_audio = set(of_utterances[GROUP_COLUMN[corpus.content]])
    for utterance, row in _utterances(folder):
        row.cells.update({column: values.get(utterance, "") for column, values in of_utterances.items()})
        speaker = row.cells.get("speaker", "")
        row.cells.update({column: values.get(speaker, "") for column, values in of_speakers.items()})
        without_audio.discard(utterance)
        yield row
    skipped["an utterance without audio"] += len(without_audio)


def _utterances(folder: Path) -> Iterator[tuple[str, Row]]:
    """Without `segments`, each recording is an utterance."""
    recordings, segments = folder / _RECORDINGS, folder / "segments"
    paths = _read(recordings)
    for text, number in paths.values():
        _require_plain_path(text, Line(recordings, number))
    if not segments.is_file():
        for name, (text, number) in paths.items():
            yield name, Row(Line(recordings, number), text, {"id": name})
        return
    for name, (text, number) in _read(segments).items():
        line = Line(segments, number)
        recording, start_s, end_s = _segment(text, line)
        if recording not in paths:
            raise SascfError(f"{line}: {_RECORDINGS} has no recording {recording}. Add it, or remove the segment.")
        yield name, Row(line, paths[recording].text, {"id": name}, start_s, end_s)


def _require_plain_path(text: str, line: Line) -> None:
    if text.endswith("|") or text.startswith("|") or text == "-":
        raise SascfError(
            f"{line} is a command (a pipe), and sascf never runs one. Give the audio file's own path: FLAC, MP3 and "
            "most other formats need no converting."
        )
    if _PLACE_IN_ARCHIVE.fullmatch(text):
        raise SascfError(f"{line}: {text} lies inside an archive. Unpack it, and give the audio file's own path.")


def _segment(text: str, line: Line) -> tuple[str, float, float]:
    words = text.split()
    times = [to_number(word, ".", grouped=False) for word in words[1:]]
    if len(times) != 2 or not all(map(math.isfinite, times)):
        raise SascfError(f"{line} must hold an utterance, a recording, a start and an end in seconds, and no more.")
    return words[0], times[0], math.inf if times[1] == _TO_THE_END else times[1]


def _columns(folder: Path, owner: str) -> dict[str, dict[str, str]]:
    """What files such as `utt2lang` say about each utterance or speaker, by the name of its column."""
    files = {"text": folder / "text"} if owner == "utt" else {}
    for file in sorted(folder.iterdir()):
        if (match := _MAPPING.fullmatch(file.name)) and match[1] == owner and match[2] not in _BOOKKEEPING:
            files["speaker" if match[2] == "spk" else match[2]] = file
    return {
        column: {name: value.text for name, value in _read(file).items()}
        for column, file in files.items()
        if file.is_file()
    }


def _read(path: Path) -> dict[str, _Value]:
    """The rest of each line, by its first word."""
    values: dict[str, _Value] = {}
    with open_text(path) as file:
        for number, line in enumerate(file, 1):
            if words := line.split(maxsplit=1):
                value = _Value("".join(words[1:]).strip(), number)
                if values.setdefault(words[0], value).text != value.text:
                    raise SascfError(f"{Line(path, number)}: {words[0]} had another value further up. Keep one.")
    return values


KINDS = [CorpusKind("kaldi", content, list_kaldi) for content in GROUP_COLUMN]
