"""Clips that tell by their sound which they are, in other people's layouts."""

import io

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import soundfile

from tests.signals import save

RATE = 16000


def sound(number):
    return np.full(400 + number, (number + 1) / 128, np.float32)


def save_sounds(folder, names):
    for number, name in enumerate(names):
        save(folder / name, sound(number), RATE)


def numbers_heard(data):
    """Which `sound` each clip is."""
    numbers = [round(audio[0] * 128) - 1 for audio, _ in data]
    assert all(np.array_equal(audio, sound(number)) for (audio, _), number in zip(data, numbers, strict=True))
    return numbers


def flac(audio, rate=RATE):
    buffer = io.BytesIO()
    soundfile.write(buffer, audio, rate, format="FLAC")
    return buffer.getvalue()


def write_parquet(path, sounds, columns, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    audio = [{"bytes": flac(each), "path": None} for each in sounds]
    pq.write_table(pa.table({"audio": audio, **columns}), path, **options)
    return path


def write_lines(path, *lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines))
    return path
