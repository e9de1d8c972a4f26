"""Audio as it arrives: from a pipe, as WAV or raw PCM, or from a microphone."""

from __future__ import annotations

import queue
import struct
import sys
from collections.abc import Iterator
from io import BufferedIOBase
from typing import Any, NamedTuple

import numpy as np

from sascf.audio.signal import Audio, as_mono, check_rate
from sascf.errors import SascfError

SAMPLE_BYTES = {"u8": 1, "s16le": 2, "s24le": 3, "s32le": 4, "f32le": 4, "f64le": 8}  # by FFmpeg's names
_WAV_ENCODINGS = {(3 if name[0] == "f" else 1, 8 * size): name for name, size in SAMPLE_BYTES.items()}
_EXTENSIBLE = 0xFFFE
_UNKNOWN_SIZE = 0x7FFF0000  # a program that writes WAV to a pipe states this size or more
_READ_BYTES = 1 << 18
_PIPE_IT = "Pipe it in as WAV, with: ffmpeg -i INPUT -f wav -"


class Format(NamedTuple):
    rate: int
    channels: int
    encoding: str
    size_bytes: int | None = None  # None: until the pipe closes


def read_wav_header(pipe: BufferedIOBase) -> Format:
    """libsndfile would stop a stream at 4 GB, and wait through Ctrl-C."""
    start, form = pipe.read(12), None
    if start[:4] not in (b"RIFF", b"RF64") or start[8:] != b"WAVE":
        raise SascfError(
            f"The stream is {'not WAV' if start else 'empty'}. For raw PCM give --rate. Otherwise: {_PIPE_IT}"
        )
    try:
        while (chunk := struct.unpack("<4sI", pipe.read(8)))[0] != b"data":
            size = chunk[1] + chunk[1] % 2
            body = pipe.read(min(size, _READ_BYTES))
            for done in range(len(body), size, _READ_BYTES):
                pipe.read(min(size - done, _READ_BYTES))
            if chunk[0] == b"fmt ":
                tag, channels, rate, bits = struct.unpack_from("<HHI6xH", body)
                tag = struct.unpack_from("<H", body, 24)[0] if tag == _EXTENSIBLE else tag
                form = Format(check_rate(rate), channels, _WAV_ENCODINGS[tag, bits])
    except (struct.error, KeyError):
        form = None
    if form is None or not form.channels:
        raise SascfError(f"The stream's WAV header is cut short, or it is not plain PCM. {_PIPE_IT}")
    return form._replace(size_bytes=chunk[1] if 0 < chunk[1] < _UNKNOWN_SIZE else None)


def pcm_chunks(pipe: BufferedIOBase, form: Format) -> Iterator[Audio]:
    """Whatever has arrived, at once."""
    frame_bytes, held = form.channels * SAMPLE_BYTES[form.encoding], b""
    left = form.size_bytes or sys.maxsize
    while left and (data := pipe.read1(min(_READ_BYTES, left))):
        left, held = left - len(data), held + data
        whole = len(held) - len(held) % frame_bytes
        samples, held = _decode(held[:whole], form.encoding), held[whole:]
        yield as_mono(samples.reshape(-1, form.channels).mean(axis=1), name="The stream")


def _decode(data: bytes, encoding: str) -> Audio:
    if encoding[0] == "f":
        return np.frombuffer(data, f"<f{SAMPLE_BYTES[encoding]}").astype(np.float32)
    size = SAMPLE_BYTES[encoding]
    widened = np.zeros((len(data) // size, 4), np.uint8)
    widened[:, -size:] = np.frombuffer(data, np.uint8).reshape(-1, size) ^ (0x80 if encoding == "u8" else 0)
    return widened.view("<i4")[:, 0].astype(np.float32) / np.float32(2**31)


def microphone() -> tuple[int, Iterator[Audio]]:
    """The default input device's rate, and its audio without end."""
    try:
        import sounddevice
    except ImportError as error:
        raise SascfError("--mic needs the mic extra. Install it with: pip install sounddevice") from error
    except OSError as error:
        raise SascfError("--mic needs the PortAudio library. On Debian: apt install libportaudio2") from error
    arrived: queue.SimpleQueue[Any] = queue.SimpleQueue()
    try:
        stream = sounddevice.InputStream(
            channels=1, dtype="float32", callback=lambda data, *_: arrived.put(data.copy())
        )
    except (sounddevice.PortAudioError, ValueError) as error:
        raise SascfError(
            f"No microphone could be opened ({error}). Connect one, and make it the default input."
        ) from error

    def chunks() -> Iterator[Audio]:
        with stream:
            while True:
                try:
                    yield as_mono(arrived.get(timeout=5))
                except queue.Empty:
                    raise SascfError("The microphone has stopped sending audio. Check its connection.") from None

    return round(stream.samplerate), chunks()
