"""Any folder of audio. The first level names the speaker or the scene, and a second level the location.

Speech may also be laid out as LibriSpeech, LibriTTS, TIMIT or Common Voice are.
"""

import posixpath
from collections import Counter
from pathlib import Path

from sascf.corpora import common_voice, speakers
from sascf.corpora.kind import CorpusKind
from sascf.corpora.listing import Entry, Listing
from sascf.storage.listing import NOT_AUDIO, is_named_as_audio, list_audio


def list_speech(path: Path) -> Listing:
    listing, files = _unwrapped(path, levels=1)
    speaker_of = common_voice.speakers_of(files, listing.root, listing.skipped)
    speaker_of |= speakers.speakers_of([file for file in files if file not in speaker_of], listing.root)
    for file in files:
        if speaker := speaker_of.get(file):
            listing.entries.append(Entry(file, speaker))
        else:
            _skip(listing, file, "not in validated.tsv" if file in speaker_of else "outside a speaker's folder")
    return listing


def list_scenes(path: Path) -> Listing:
    listing, files = _unwrapped(path, levels=2)
    for file in files:
        scene, *inside = file.split("/")
        if inside:
            listing.entries.append(Entry(file, scene, location=f"{scene}/{inside[0]}"))
        else:
            _skip(listing, file, "outside a scene's folder")
    return listing


def _unwrapped(path: Path, levels: int) -> tuple[Listing, list[str]]:
    """A listing without entries, at the corpus's true root, and the files relative to that."""
    found = list_audio(path)
    wrapper = _wrapper(found.named_as_audio().files, levels)
    files = [file.removeprefix(wrapper) for file in found.files if file.startswith(wrapper)]
    skipped = found.left_out + Counter({NOT_AUDIO: len(found.files) - len(files)})
    return Listing(path / wrapper, skipped=skipped), files


def _skip(listing: Listing, file: str, reason: str) -> None:
    listing.skipped[reason if is_named_as_audio(file) else NOT_AUDIO] += 1


def _wrapper(files: list[str], levels: int) -> str:
    """The lone folders around a corpus, such as `archive/data/`, that leave `levels` of folders inside.

    One speaker cannot fill three splits, so a lone folder is an archive's wrapper. One scene may well be meant.
    """
    if not files:
        return ""
    shared_folders = posixpath.commonpath([files[0], files[-1]]).split("/")  # they are sorted
    if shared_folders == [""]:
        return ""
    least_depth = min(file.count("/") for file in files)
    return "".join(f"{folder}/" for folder in shared_folders[: max(least_depth - levels, 0)])


SPEECH = CorpusKind("folder", "speech", lambda path, _: list_speech(path))
SCENES = CorpusKind("folder", "scenes", lambda path, _: list_scenes(path))
