"""Who speaks in each file of a folder corpus, as far as names can tell.

The first folder level names the speaker, unless it is plainly something else: a subset, a dialect or a session. Taking
those for speakers would put one person into several splits.
"""

import re
from collections import Counter
from collections.abc import Collection
from pathlib import Path

from sascf.errors import SascfError
from sascf.storage.listing import is_named_as_audio

_SPLIT = r"(?:train(?:ing)?|dev(?:elopment)?|test(?:ing)?|val(?:id(?:ation)?)?|eval(?:uation)?)"
_SUBSET = rf"{_SPLIT}(?:[-_ ]?(?:clean|other|set|data|split)(?:[-_]\d+)?)?"
_GENERIC = r"(?:aac|audio|clip|corpus|data|file|flac|mp3|recording|sample|speech|talk|utterance|voice|wav)s?"
_DATE = r"(?:\d{4}[-_.]\d\d[-_.]\d\d|\d\d[-_.]\d\d[-_.]\d{4})(?:[-_ T][-_.:\d]+)?"
_NUMBERED = r"(?:session|sess?|sitting|visit|day|week|take|part|chapter|episode|recording)[-_ ]?(?:\d+|(?<=[-_ ])[a-z])"
_TIME = r"(?:mon|tues|wednes|thurs|fri|satur|sun)day|morning|afternoon|evening"
_SESSION = rf"(?:{_NUMBERED}|{_DATE}|{_TIME})"


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE)


# LibriSpeech: train-clean-100/19/198/19-198-0001.flac. LibriTTS: dev-clean/84/121123/84_121123_000007_000001.wav.
# The second form is one reader's own folder, which holds chapters.
_LIBRI_FILE = r"(?P<chapter>\d\d+)/{speaker}[-_](?P=chapter)[-_]\d{{4,}}(?:_\d+)?\.[^/]+"
_NOT_YEAR_AND_MONTH = r"(?!\d{4}/\d\d/)"
_PUBLISHED_LAYOUTS = (
    _pattern(rf"(?:.*/)?{_NOT_YEAR_AND_MONTH}(?P<speaker>\d+)/" + _LIBRI_FILE.format(speaker="(?P=speaker)")),
    _pattern(_LIBRI_FILE.format(speaker=r"(?P<speaker>\d+)")),
    _pattern(r"(?:.*/)?dr[1-8]/(?P<speaker>[fm][a-z]{3}\d)/[^/]+"),  # TIMIT: TRAIN/DR1/FCJF0/SA1.WAV
)
_IN_SUBSET = _pattern(rf"{_SUBSET}/(?:{_GENERIC}/)*+(?P<speaker>[^/]+)/")
_SPEAKER_AND_SESSION = _pattern(rf"(?P<speaker>.+?)[-_ ]+{_SESSION}")
_SPEAKER_ID = _pattern(r"(?:id|spk|speaker|talker|subject|participant)[-_ ]?\d+|p\d{3}")
_COMPACT_DATE = _pattern(r"20[0-3]\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])")


def speakers_of(files: list[str], root: Path) -> dict[str, str]:
    """The speaker of each file that lies in a speaker's folder. `files` are POSIX paths, relative to `root`."""
    published = {file: speaker for file in files if (speaker := _published_speaker(file))}
    others = [file for file in files if file not in published and "/" in file]
    recordings = [file for file in others if is_named_as_audio(file)]
    folders = {file: _first_folder(file) for file in others}
    subsets = set(filter(_pattern(_SUBSET).fullmatch, {folders[file] for file in recordings}))
    if len(subsets) > 1 and any(name.lower().startswith(("train", "test")) for name in subsets):  # not Dev and Val
        folders = _looking_into(subsets, folders, root)
    names = {folders[file] for file in recordings if file in folders}
    _refuse_sessions(names, root)
    if len(names) > 1 and _is_one_speakers_folder(root, recordings):
        raise SascfError(
            f"{root} is named as one speaker, so its folders ({_few(names)}) may be that person's sessions. Name the "
            f"folder that holds a folder per speaker. If they are different people, rename {root}."
        )
    joined = _sessions_joined(names)
    return published | {file: joined.get(folder, folder) for file, folder in folders.items()}


def _published_speaker(file: str) -> str | None:
    for layout in _PUBLISHED_LAYOUTS:
        if match := layout.fullmatch(file):
            return match["speaker"]
    return None


def _first_folder(file: str) -> str:
    return file.partition("/")[0]


def _looking_into(subsets: set[str], folders: dict[str, str], root: Path) -> dict[str, str]:
    """`train/ann/1.wav` and `test/wav/ann/2.wav` are both Ann's."""
    inside = {file: match["speaker"] for file in folders if (match := _IN_SUBSET.match(file))}
    if not inside:
        raise SascfError(
            f"The folders in {root} ({_few(subsets)}) are subsets, and nothing says who speaks in them. Sort the "
            "recordings into a folder per speaker."
        )
    return {file: folder for file, folder in folders.items() if folder not in subsets} | inside


def _refuse_sessions(names: set[str], root: Path) -> None:
    sessions = set(filter(_pattern(_SESSION).fullmatch, names))
    if all(map(_COMPACT_DATE.fullmatch, names)):  # among other numbers, 20240105 is only an ID
        sessions = names
    if len(sessions) > 1:
        raise SascfError(
            f"The folders in {root} ({_few(sessions)}) are named as sessions, so one person may speak in several, and "
            "would land in several splits. Put each speaker's sessions into a folder named after them. If each "
            "session has its own speaker, rename it after that speaker."
        )


def _is_one_speakers_folder(root: Path, recordings: list[str]) -> bool:
    """As `id10001/` is, or `ann/` if it holds only files like `kitchen/ann_01.wav`."""
    name = root.resolve().name
    if _SPEAKER_ID.fullmatch(name):
        return True
    if not name or _pattern(f"{_GENERIC}|{_SUBSET}").fullmatch(name):
        return False
    starts_with_name = _pattern(rf"{re.escape(name)}[-_ ]").match
    for file in recordings:
        file_name = file.rpartition("/")[2]
        if not starts_with_name(file_name) or _first_folder(file).lower() in file_name.lower():
            return False
    return True


def _sessions_joined(names: set[str]) -> dict[str, str]:
    """`ann_day1`, `ann_day2` and `Ann` are one speaker. A folder that has no such fellow keeps its name."""
    stems = {name: match["speaker"] if (match := _SPEAKER_AND_SESSION.fullmatch(name)) else name for name in names}
    folder_counts = Counter(stem.lower() for stem in stems.values())
    spellings = {stem.lower(): stem for stem in sorted(stems.values())}
    return {name: spellings[stem.lower()] for name, stem in stems.items() if folder_counts[stem.lower()] > 1}


def _few(names: Collection[str]) -> str:
    return ", ".join(sorted(names)[:3]) + (", ..." if len(names) > 3 else "")
