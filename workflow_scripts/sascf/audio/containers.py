"""The first audio track of any file that FFmpeg reads, through PyAV."""

import io
import struct
from collections.abc import Iterator
from itertools import chain
from types import SimpleNamespace
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray

Block = NDArray[Any]  # [samples, channels], as the decoder gives them: integers or floats

# FFmpeg's readers for files that hold their own audio. Playlists and scripts name other files or URLs, and are absent.
_FORMATS = (
    "aac,ac3,aiff,amr,ape,asf,au,avi,avr,caf,dsf,dss,dts,eac3,epaf,flac,flv,iff,ircam,loas,matroska,mov,mp3,mpc,mpc8,"
    "mpeg,mpegts,mxf,nistsphere,nut,ogg,pvf,qcp,rm,sds,shn,sox,tak,tta,voc,w64,wav,wv,wve"
)
_OPTIONS = {"format_whitelist": _FORMATS, "protocol_whitelist": "none"}
_DECODER_OPTIONS = {  # by format and codec
    ("flac", "flac"): {"err_detect": "crccheck+explode"},
    ("caf", "alac"): {"flags2": "+skip_manual"},  # its last frame has no padding, though the file states some
}
_WEAK_GUESS = 25  # of 100: FFmpeg gives this much to any bytes in which it finds a few MP3 frame marks
_SEEKABLE_PCM = ("aiff", "au", "caf", "nistsphere", "w64", "wav")
_BLOCK_SAMPLES = 1 << 16
# Joined MP3 files have tags between their frames, which fail to decode. More failures than that are damage.
_GOOD_PACKETS_PER_TAG = 10

USE_THE_PARTS = "Use the files that it was made from."


class Damaged(Exception):
    """The audio cannot be read whole. `reason` completes "FILE is ..."."""

    def __init__(self, reason: str, remedy: str = "Replace or remove it.") -> None:
        self.reason, self.remedy = reason, remedy


class Unrecognised(Exception):
    """The content is of no known audio format."""


class NoAudioTrack(Exception):
    """A video or picture without sound."""


class _Pipe:
    """PyAV would swallow a Ctrl-C that comes while it waits here. So that ends the pipe, and is raised afterwards."""

    def __init__(self, pipe: io.BufferedIOBase) -> None:
        self._pipe, self._interrupted = pipe, False

    def read(self, size: int) -> bytes:
        try:
            return b"" if self._interrupted else self._pipe.read1(size)
        except KeyboardInterrupt:
            self._interrupted = True
            return b""

    def raise_interrupt(self) -> None:
        if self._interrupted:
            raise KeyboardInterrupt


def open_container(file: io.BufferedIOBase | _Pipe, format_name: str | None = None, **options: str) -> InputContainer:
    """FFmpeg is not told the file's name, so the content alone decides how it is read."""
    nameless = file if isinstance(file, _Pipe) else SimpleNamespace(read=file.read1, seek=file.seek, tell=file.tell)
    return av.open(nameless, "r", format_name, container_options=_OPTIONS | options)


def samples_of(frame: av.AudioFrame) -> Block:
    array = frame.to_ndarray(copy=None)
    return array.T if len(array) > 1 else array.reshape(frame.samples, -1)  # one plane per channel, or one for all


class ContainerSource:
    """Call `close` when done. With `accept_guess`, content that only faintly resembles audio is tried too."""

    def __init__(self, file: io.BufferedIOBase, *, accept_guess: bool) -> None:
        self._file, self._accept_guess = file, accept_guess
        self._pipe = None if file.seekable() else _Pipe(file)
        self._block_samples = 1 if self._pipe else _BLOCK_SAMPLES  # a live stream must not be held back
        self._open()
        self._is_flac = self._container.format.name == "flac"
        is_pcm = self._stream.codec_context.name.startswith("pcm_")
        self.seeks_exactly = self._is_flac or (is_pcm and self._container.format.name in _SEEKABLE_PCM)
        self.lossy = not self._stream.codec_context.codec.lossless
        try:
            frames = self._decoded()
            first = next(frames, None)
            if first is None:
                raise Damaged("empty")
        except BaseException:
            self.close()
            raise
        self.rate, self._first_pts = first.sample_rate, first.pts or 0
        self._unread: Iterator[av.AudioFrame] | None = chain([first], frames)

    def close(self) -> None:
        self._container.close()

    def blocks(self, start: int) -> Iterator[Block]:
        """The audio from sample `start` on, which must be 0 unless `seeks_exactly`."""
        frames, surplus = self._frames_from(start)
        for block in self._joined(frames):
            if surplus < len(block):
                yield block[surplus:]
            surplus = max(surplus - len(block), 0)

    def _open(self) -> None:
        try:
            self._container = open_container(self._pipe or self._file)
        except av.FFmpegError as error:
            raise Unrecognised from error
        finally:
            self._raise_interrupt()
        tracks = self._container.streams.audio
        if self._container.probe_score <= _WEAK_GUESS and not self._accept_guess:
            fault: Exception = Unrecognised()
        elif not tracks:
            fault = NoAudioTrack()
        elif tracks[0].codec_context is None:
            fault = Damaged("in a codec that FFmpeg lacks", "Convert it to WAV or FLAC.")
        else:
            self._stream = tracks[0]
            self._kind = (self._container.format.name, self._stream.codec_context.name)
            self._stream.codec_context.options = dict(_DECODER_OPTIONS.get(self._kind, {}))
            return
        self.close()
        raise fault

    def _frames_from(self, start: int) -> tuple[Iterator[av.AudioFrame], int]:
        """Frames that begin at or before sample `start`, and by how many samples they begin before it."""
        unread, self._unread = self._unread, None
        if unread is not None and not start:
            return unread, 0
        if start:
            try:
                self._container.seek(self._first_pts + start, stream=self._stream)  # these formats count in samples
                frames = self._decoded()
                first = next(frames, None)
            except av.FFmpegError:
                first = None
            if first is not None and first.pts is not None and first.pts <= self._first_pts + start:
                return chain([first], frames), self._first_pts + start - first.pts
        self.close()
        self._file.seek(0)
        self._open()
        return self._decoded(), start

    def _decoded(self) -> Iterator[av.AudioFrame]:
        try:
            yield from self._flac_frames() if self._is_flac else self._tolerated_frames()
        except av.FFmpegError, Damaged:
            self._raise_interrupt()  # it cut the last frame short
            raise
        self._raise_interrupt()

    def _raise_interrupt(self) -> None:
        if self._pipe:
            self._pipe.raise_interrupt()

    def _flac_frames(self) -> Iterator[av.AudioFrame]:
        """FFmpeg steps over damage without a word. The frames' numbers show the gap."""
        expected_pts = None
        for frame in self._container.decode(self._stream):
            if expected_pts is not None and frame.pts != expected_pts:
                raise Damaged("unreadable (it has a gap, or is several FLAC files joined end to end)")
            expected_pts = (frame.pts or 0) + frame.samples
            yield frame

    def _tolerated_frames(self) -> Iterator[av.AudioFrame]:
        """A recording that was cut off is read up to the cut, so its last packet may fail."""
        has_tags = self._container.format.name == "mp3"
        is_vorbis = self._kind == ("ogg", "vorbis")
        good, failures, fault = 0, 0, None
        for packet in self._container.demux(self._stream):
            if fault and packet.size and not has_tags:
                raise fault
            if is_vorbis and packet.has_sidedata("skip_samples"):
                _correct_padding(packet, self._stream.duration)
            try:
                frames = packet.decode()
            except av.FFmpegError as error:
                failures, fault = failures + 1, error
                continue
            good += len(frames)
            yield from frames
        if fault and failures * _GOOD_PACKETS_PER_TAG > good:
            raise fault

    def _joined(self, frames: Iterator[av.AudioFrame]) -> Iterator[Block]:
        """Frames are small, so runs of them are passed on together. Joined files may change their channel count."""
        run: list[Block] = []
        run_samples = 0
        for frame in frames:
            if frame.sample_rate != self.rate:
                raise Damaged(f"joined from parts at {self.rate} and {frame.sample_rate} Hz", USE_THE_PARTS)
            block = samples_of(frame)
            if run and block.shape[1] != run[0].shape[1]:
                yield np.concatenate(run)
                run, run_samples = [], 0
            run.append(block)
            run_samples += len(block)
            if run_samples >= self._block_samples:
                yield np.concatenate(run)
                run, run_samples = [], 0
        if run:
            yield np.concatenate(run)


def _correct_padding(packet: av.Packet[av.AudioStream], end_sample: int | None) -> None:
    """FFmpeg misjudges the last packet's padding in a Vorbis file that fits on one Ogg page, of about a second."""
    if end_sample is None or packet.pts is None or packet.duration is None:
        return
    padding = packet.pts + packet.duration - end_sample
    if 0 <= padding < packet.duration:
        skip = packet.get_sidedata("skip_samples")
        skip.update(struct.pack("<II2x", 0, padding))  # samples to drop at the start, and at the end
        packet.set_sidedata(skip)
