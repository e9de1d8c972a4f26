"""Writing audio, and reading back what was written."""

import io
import os
from collections.abc import Iterable
from pathlib import Path
from typing import IO

import soundfile

from sascf.audio.signal import Audio, Pcm, to_pcm
from sascf.errors import SascfError
from sascf.storage.files import atomic
from sascf.storage.ownership import atomic_in_ledger


def encode_flac(pcm: Pcm, rate: int) -> bytes:
    buffer = io.BytesIO()
    soundfile.write(buffer, pcm, rate, format="FLAC", subtype="PCM_16")
    return buffer.getvalue()


def decode(data: bytes | IO[bytes]) -> tuple[Audio, int]:
    return soundfile.read(io.BytesIO(data) if isinstance(data, bytes) else data, dtype="float32")


def write(path: Path, parts: Iterable[Audio], rate: int, *, in_ledger: bool = False) -> int:
    """A 16-bit FLAC or WAV file, by the extension. Returns how many samples had to be clipped.

    With `in_ledger`, the file is recorded as one that sascf wrote, and may replace.
    """
    clipped = 0
    try:
        with (
            (atomic_in_ledger if in_ledger else atomic)(path) as partial,
            soundfile.SoundFile(os.fsencode(partial), "w", rate, 1, "PCM_16", format=path.suffix[1:]) as file,
        ):
            for part in parts:
                pcm, count = to_pcm(part)
                file.write(pcm)
                clipped += count
    except soundfile.SoundFileError as error:
        raise SascfError(f"{path} could not be written. Check the path, its permissions and the free space.") from error
    return clipped
