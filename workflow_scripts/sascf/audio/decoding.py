"""Reading users' audio files."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

import soundfile

from sascf.audio.signal import Audio, UnusableAudio, as_mono


def open_audio(path: Path) -> soundfile.SoundFile:
    try:
        return soundfile.SoundFile(os.fsencode(path) if os.name == "posix" else path)
    except (soundfile.SoundFileError, TypeError) as error:  # TypeError: a headerless .raw file
        if not path.exists():
            raise UnusableAudio(path, "missing", "Check the path.") from error
        raise unreadable(path, error) from error


def unreadable(path: object, error: Exception) -> UnusableAudio:
    cause = getattr(error, "error_string", str(error)).removeprefix("Error : ").rstrip(".")
    return UnusableAudio(path, f"unreadable ({cause})", "Replace it, or convert it to WAV or FLAC.")


def read(path: Path, *, longest_s: float) -> tuple[Audio, int]:
    """The file's channels averaged, and its sample rate."""
    with open_audio(path) as file:
        if file.frames > longest_s * file.samplerate:
            raise UnusableAudio(path, f"longer than the limit of {longest_s:g} s", "Cut it into shorter files.")
        if not len(audio := read_frames(file, path, file.frames)):
            raise UnusableAudio(path, "empty")
        return audio, file.samplerate


def chunks(file: soundfile.SoundFile, name: object, frames: int = 1 << 18) -> Iterator[Audio]:
    """The rest of an open file, a little at a time."""
    while len(chunk := read_frames(file, name, frames)):
        yield chunk


def read_frames(file: soundfile.SoundFile, name: object, frames: int) -> Audio:
    try:
        return as_mono(file.read(frames, dtype="float32", always_2d=True), name=name)
    except soundfile.SoundFileError as error:
        raise unreadable(name, error) from error
