"""Listing the files in users' folders, by name alone. Whether a file holds audio is for the decoder to say."""

import os
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

NOT_AUDIO = "not audio"
UNREADABLE_FOLDER = "a folder that cannot be read"

# A file with such a name is a recording, so one that cannot be decoded is damaged.
_AUDIO_SUFFIXES = (
    ".3gp .8svx .aac .ac3 .aif .aifc .aiff .amr .ape .au .avr .bwf .caf .flac .ircam .m4a .m4b .mka .mkv .mov .mp2 "
    ".mp3 .mp4 .nist .oga .ogg .opus .paf .pvf .rf64 .sds .sf .snd .sph .spx .svx .voc .w64 .wav .wave .webm .wma .wv "
    ".wve .xi"
)
# Corpora keep these beside their recordings by the thousand. They are counted without being opened.
_OTHER_SUFFIXES = (
    ".csv .cue .doc .docx .gif .gz .htm .html .ini .jpeg .jpg .json .jsonl .lab .log .m3u .m3u8 .md .md5 .npy .npz "
    ".parquet .pdf .phn .pkl .pls .png .pt .pth .py .rttm .sh .srt .tar .textgrid .tsv .txt .vtt .wrd .xls .xlsx .xml "
    ".yaml .yml .zip"
)
_AUDIO, _OTHER = frozenset(_AUDIO_SUFFIXES.split()), frozenset(_OTHER_SUFFIXES.split())


@dataclass
class FolderListing:
    files: list[str] = field(default_factory=list)  # all that may be audio, as sorted relative POSIX paths
    left_out: Counter[str] = field(default_factory=Counter)  # by reason

    def named_as_audio(self) -> FolderListing:
        """For published layouts, where any other file is an editor's or a tool's."""
        files = [file for file in self.files if is_named_as_audio(file)]
        return FolderListing(files, self.left_out + Counter({NOT_AUDIO: len(self.files) - len(files)}))


def is_litter(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"


def is_named_as_audio(name: str) -> bool:
    return _suffix(name) in _AUDIO


def subfolders(folder: Path) -> list[Path]:
    """A folder that cannot be read, such as `lost+found`, has none."""
    try:
        with os.scandir(folder) as entries:
            return sorted(Path(entry) for entry in entries if _is_folder(entry) and not is_litter(entry.name))
    except PermissionError:
        return []


def files_under(folder: Path) -> list[Path]:
    return [path for path in folder.rglob("*") if path.is_file()]


def list_audio(root: Path) -> FolderListing:
    """The files at any depth that may be audio. Linked folders are followed, each once, and hidden files ignored."""
    listing, seen = FolderListing(), set()
    waiting = [(root, "")]
    while waiting:
        folder, prefix = waiting.pop()
        real_path = os.path.realpath(folder)
        if real_path in seen:
            continue
        seen.add(real_path)
        try:
            with os.scandir(folder) as found:
                entries = [entry for entry in found if not is_litter(entry.name)]
        except OSError:
            if folder == root:
                raise
            listing.left_out[UNREADABLE_FOLDER] += 1
            continue
        folder_names = []
        for entry in entries:
            if _is_folder(entry):
                folder_names.append(entry.name)
            elif _may_be_audio(entry):
                listing.files.append(prefix + entry.name)
            else:
                listing.left_out[NOT_AUDIO] += 1
        waiting += [(folder / name, f"{prefix}{name}/") for name in sorted(folder_names, reverse=True)]
    listing.files.sort()
    return listing


def describe_left_out(left_out: Counter[str]) -> str:
    """Sentences to append to a summary, each with a space before it."""
    return "".join(f" Skipped as {reason}: {count}." for reason, count in left_out.items() if count)


def _suffix(name: str) -> str:
    return name[name.rfind(".") :].lower()


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # a link that loops, or that leads where we may not look
        return False


def _may_be_audio(entry: os.DirEntry[str]) -> bool:
    """A broken link that is named as audio stays, to be reported. A pipe or device would never end."""
    suffix = _suffix(entry.name)
    if suffix in _OTHER:
        return False
    try:
        return entry.is_file() or (suffix in _AUDIO and not Path(entry).exists())
    except OSError:
        return suffix in _AUDIO
