"""The one decoder for users' files and streams. The content decides the format, and decoding decides the length."""

import io
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import av
import numpy as np

from sascf.audio.containers import Block, ContainerSource, Damaged, NoAudioTrack, Unrecognised
from sascf.audio.pcm import PcmLayout, PcmSource, read_wav_head
from sascf.audio.signal import HIGHEST_RATE, LOWEST_RATE, Audio, UnusableAudio, average_channels
from sascf.storage.listing import NOT_AUDIO, is_named_as_audio

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

_CANCELLED = 0.01  # of the power that the average of unrelated channels would have
_POWER_STEP = 37  # every so many samples are enough to compare two powers
_NOTHING = np.zeros(0, np.float32)


class NotAudio(UnusableAudio):
    """A transcript, picture, table or silent video: not a damaged recording, since it never was one.

    Catch it before `UnusableAudio`. A file that is named as audio, but holds something else, counts as damaged.
    """

    def __init__(self, name: object) -> None:
        super().__init__(name, NOT_AUDIO, "Give a recording, such as a WAV, FLAC, MP3, Ogg or M4A file.")


class AudioFile:
    """An open recording, from `open_audio` or `open_stream`. Its channels are averaged.

    `rate` is in Hz, `lossy` says whether its codec is, and `seeks_exactly` whether `read` can jump. Faults raise
    `UnusableAudio`, whenever they come to light.
    """

    def __init__(self, source: PcmSource | ContainerSource, name: object) -> None:
        self._source, self._name = source, name
        self.rate, self.lossy, self.seeks_exactly = source.rate, source.lossy, source.seeks_exactly
        # Where `read` stands: `_held` begins at sample `_position`, and `_ahead` follows it.
        self._ahead: Iterator[Block] | None = None
        self._held, self._position = _NOTHING, 0

    def chunks(self) -> Iterator[Audio]:
        """The whole recording, in pieces of any size but 0. A stream's pieces come as soon as they arrive."""
        self._ahead = None
        samples, mono_energy, unrelated_energy = 0, 0.0, 0.0
        with _faults_named(self._name):
            for block in self._source.blocks(0):
                channels = _as_floats(block)
                chunk = average_channels(channels)
                if channels.shape[1] > 1:
                    mono_energy += _energy(chunk[::_POWER_STEP])
                    unrelated_energy += _energy(channels[::_POWER_STEP]) / channels.shape[1] ** 2
                samples += len(chunk)
                yield chunk
        if not samples:
            raise UnusableAudio(self._name, "empty")
        if mono_energy < _CANCELLED * unrelated_energy and samples > self.rate // 10:
            remedy = "Keep one channel, as in: ffmpeg -i INPUT -af 'pan=mono|c0=c0' OUTPUT.wav"
            raise UnusableAudio(self._name, "made of channels that cancel each other (one is inverted)", remedy)

    def read(self, start: int, stop: int) -> Audio:
        """Exactly samples `[start, stop)` of what `chunks` gives, or fewer if the recording ends first.

        PCM and FLAC jump to `start`. Other codecs carry state, so they are decoded from the beginning, or from the
        last window if that lay earlier: keep such a file open, and read its windows in order.
        """
        with _faults_named(self._name):
            if self._ahead is None or self._source.seeks_exactly or start < self._position:
                self._position = start if self._source.seeks_exactly else 0
                self._ahead, self._held = self._source.blocks(self._position), _NOTHING
            parts = [_NOTHING]
            while True:
                parts.append(self._held[max(start - self._position, 0) : max(stop - self._position, 0)].copy())
                if self._position + len(self._held) >= stop or (block := next(self._ahead, None)) is None:
                    return np.concatenate(parts)
                self._position += len(self._held)
                self._held = average_channels(_as_floats(block))


@contextmanager
def open_audio(path: Path) -> Iterator[AudioFile]:
    """Open a file of any format that FFmpeg reads. No other file, and no URL, is ever opened on its behalf.

    Raises `NotAudio` for other kinds of file, and `UnusableAudio` for a recording that is missing or damaged.
    """
    with _faults_named(path):
        file = path.open("rb")
    with file, _opened(file, path, None, expect_audio=is_named_as_audio(path.name)) as recording:
        yield recording


@contextmanager
def open_bytes(data: bytes, name: object) -> Iterator[AudioFile]:
    """Open a recording that is held in memory. `name` is for messages."""
    with _opened(io.BytesIO(data), name, None, expect_audio=True) as recording:
        yield recording


@contextmanager
def open_stream(pipe: io.BufferedIOBase, raw: PcmLayout | None = None) -> Iterator[AudioFile]:
    """Open audio that arrives through a pipe: in any format that can be streamed, or as `raw` PCM."""
    with _opened(io.BufferedReader(_Resumed(b"", pipe)), "The stream", raw, expect_audio=True) as recording:
        yield recording


def read(path: Path, *, longest_s: float) -> tuple[Audio, int]:
    """A whole file with its channels averaged, and its sample rate. Decoding stops once it passes `longest_s`."""
    with open_audio(path) as recording:
        chunks, samples = [], 0
        for chunk in recording.chunks():
            chunks.append(chunk)
            samples += len(chunk)
            if samples > longest_s * recording.rate:
                raise UnusableAudio(path, f"longer than the limit of {longest_s:g} s", "Cut it into shorter files.")
        return np.concatenate(chunks), recording.rate


@contextmanager
def _opened(file: io.BufferedIOBase, name: object, raw: PcmLayout | None, *, expect_audio: bool) -> Iterator[AudioFile]:
    with ExitStack() as stack:
        with _faults_named(name):
            layout, head = (raw, b"") if raw else read_wav_head(file)
            source: PcmSource | ContainerSource
            if layout:
                _check_rate(layout.rate)
                source = PcmSource(_back_at(layout.start_byte, file, head), layout)
            else:
                source = stack.enter_context(closing(_container(_back_at(0, file, head), name, head, expect_audio)))
                _check_rate(source.rate)
        yield AudioFile(source, name)


def _container(file: io.BufferedIOBase, name: object, head: bytes, expect_audio: bool) -> ContainerSource:
    try:
        return ContainerSource(file, accept_guess=expect_audio)
    except NoAudioTrack as error:
        raise NotAudio(name) from error
    except Unrecognised as error:
        if not expect_audio:
            raise NotAudio(name) from error
        if not head:
            raise Damaged("empty") from error
        remedy = "Replace it, or convert it to WAV or FLAC." if file.seekable() else "For raw PCM, give --rate."
        raise Damaged("unreadable (damaged, or of no known audio format)", remedy) from error


def _check_rate(rate: int) -> None:
    if not LOWEST_RATE <= rate <= HIGHEST_RATE:
        raise Damaged(f"sampled at {rate} Hz", f"The rate must be {LOWEST_RATE} to {HIGHEST_RATE} Hz.")


@contextmanager
def _faults_named(name: object) -> Iterator[None]:
    try:
        yield
    except Damaged as fault:
        raise UnusableAudio(name, fault.reason, fault.remedy) from fault
    except av.error.PatchWelcomeError as error:
        reason = "joined from parts that differ in rate, channels or codec, or else of a kind that FFmpeg lacks"
        raise UnusableAudio(name, reason, "Convert it, or its parts, to WAV or FLAC.") from error
    except av.FFmpegError as error:
        raise UnusableAudio(name, "unreadable (damaged or cut short)") from error
    except FileNotFoundError as error:
        raise UnusableAudio(name, "missing", "Check the path.") from error
    except OSError as error:
        raise UnusableAudio(name, f"unreadable ({error.strerror})", "Check the path and its permissions.") from error


def _as_floats(block: Block) -> Audio:
    """Full scale at 1."""
    if block.dtype.kind == "f":
        floats = block.astype(np.float32, copy=False)
        if not np.isfinite(floats).all():
            raise Damaged("not finite (it holds NaN or infinity)")
        return floats
    floats = block.astype(np.float32)
    half_range = 2 ** (8 * block.itemsize - 1)
    if block.dtype.kind == "u":
        floats -= half_range
    floats *= np.float32(1 / half_range)
    return floats


def _energy(samples: Audio) -> float:
    return float(np.square(samples, dtype=np.float64).sum())


def _back_at(byte: int, file: io.BufferedIOBase, head: bytes) -> io.BufferedIOBase:
    """The file, standing at a position within the `head` that has been read from it."""
    if not file.seekable():
        return io.BufferedReader(_Resumed(head[byte:], file))
    file.seek(byte)
    return file


class _Resumed(io.RawIOBase):
    """A pipe with some bytes put back. A read waits only while nothing at all has arrived."""

    def __init__(self, put_back: bytes, pipe: io.BufferedIOBase) -> None:
        self._put_back, self._pipe = io.BytesIO(put_back), pipe

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: WriteableBuffer) -> int:
        view = memoryview(buffer)
        data = self._put_back.read(len(view)) or self._pipe.read1(len(view))
        view[: len(data)] = data
        return len(data)
