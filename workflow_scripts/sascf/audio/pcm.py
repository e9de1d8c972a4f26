"""Plain PCM, raw or in a WAV file, decoded straight from its bytes.

FFmpeg's own WAV reader trusts the stated size, holds back the first 64 KB of a stream, and searches 16-bit audio for
hidden codecs, which takes far longer than decoding it. So it is shown only the header.
"""

import io
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import cast

import av

from sascf.audio.containers import USE_THE_PARTS, Block, Damaged, open_container, samples_of

RAW_SAMPLE_BYTES = {"u8": 1, "s16le": 2, "s24le": 3, "s32le": 4, "f32le": 4, "f64le": 8}  # by FFmpeg's names

_READ_BYTES = 1 << 18
_FIRST_HEAD_BYTES, _LONGEST_HEAD_BYTES = 1 << 9, 1 << 26
_WAV_START = re.compile(rb"(RIFF|RIFX|RF64|BW64)....WAVE", re.DOTALL)
_EXTENSIBLE_PCM = bytes.fromhex("0100000000001000800000aa00389b71")  # the format whose samples may have unused bits
_DS64_DATA_SIZE = slice(28, 36)  # where RF64 states a size that may not fit in 32 bits
# What may follow the audio: a tag, or a chunk's name and a size below 128 MB. An odd size is padded by one byte.
_METADATA = re.compile(rb"\0?(ID3[\2-\4]|TAG|APETAGEX|[\w ]{4}...[\0-\7])", re.DOTALL)
_PADDING_BYTES = 4096  # a tail shorter than this is filler, whatever it holds


@dataclass(frozen=True)
class PcmLayout:
    """`codec` is FFmpeg's name. A frame is one sample of every channel."""

    codec: str
    rate: int
    channels: int
    frame_bytes: int
    start_byte: int = 0
    stated_bytes: int = sys.maxsize


def raw_layout(encoding: str, rate: int, channels: int) -> PcmLayout:
    return PcmLayout(f"pcm_{encoding}", rate, channels, frame_bytes=channels * RAW_SAMPLE_BYTES[encoding])


def read_wav_head(file: io.BufferedIOBase) -> tuple[PcmLayout | None, bytes]:
    """The layout if the file is PCM in WAV, and the bytes that were read to learn that."""
    head = file.read(_FIRST_HEAD_BYTES)
    while _WAV_START.match(head) and len(head) < _LONGEST_HEAD_BYTES:
        try:
            return _wav_layout(head), head
        except av.FFmpegError, EOFError:
            more = file.read(len(head))
            if not more:
                break
            head += more
    return None, head


def _wav_layout(head: bytes) -> PcmLayout | None:
    """Raises an error if `head` ends before the audio starts."""
    with open_container(io.BytesIO(head), "wav", ignore_length="1") as container:
        first_packet = next(container.demux(), None)
        if first_packet is None or first_packet.pos is None:
            raise EOFError
        context = container.streams.audio[0].codec_context
        if context is None or not context.name.startswith("pcm_") or not context.channels:
            return None
        header = head[: first_packet.pos]
        codec, sample_bytes = _stored_codec(context, header)
        return PcmLayout(
            codec=codec,
            rate=context.sample_rate,
            channels=context.channels,
            frame_bytes=context.channels * sample_bytes,
            start_byte=len(header),
            stated_bytes=_stated_bytes(header),
        )


def _stored_codec(context: av.AudioCodecContext, header: bytes) -> tuple[str, int]:
    """The codec, and the bytes of one sample. FFmpeg misjudges padded samples, and ignores RIFX's byte order."""
    codec = context.name
    bits = re.search(r"\d+", codec)  # A-law and µ-law name none
    sample_bytes = int(bits[0]) // 8 if bits else 1
    stored_bytes = context.block_align // context.channels
    may_be_padded = _EXTENSIBLE_PCM in header or codec in ("pcm_f16le", "pcm_f24le")
    if may_be_padded and sample_bytes < stored_bytes <= 4:
        codec, sample_bytes = f"pcm_s{8 * stored_bytes}le", stored_bytes
    if header.startswith(b"RIFX"):
        codec = codec.replace("le", "be")
    return codec, sample_bytes


def _stated_bytes(header: bytes) -> int:
    if header.startswith((b"RF64", b"BW64")):
        return int.from_bytes(header[_DS64_DATA_SIZE], "little")
    return int.from_bytes(header[-4:], "big" if header.startswith(b"RIFX") else "little")


class PcmSource:
    """A pipe must stand at the first sample."""

    seeks_exactly = True

    def __init__(self, file: io.BufferedIOBase, layout: PcmLayout) -> None:
        self._file, self._layout = file, layout
        self._decoder = cast(av.AudioCodecContext, av.CodecContext.create(layout.codec, "r"))
        self._decoder.sample_rate = self.rate = layout.rate
        self._decoder.layout = "mono"  # the channels take turns, so any number of them decode as one
        self.lossy = self._decoder.codec.lossy

    def blocks(self, start: int) -> Iterator[Block]:
        """Whatever has arrived, at once, from sample `start` on."""
        frame_bytes, held = self._layout.frame_bytes, b""
        for data in self._audio_bytes(start * frame_bytes):
            held += data
            whole = len(held) - len(held) % frame_bytes
            if whole:
                for frame in self._decoder.decode(av.Packet(held[:whole])):
                    yield samples_of(frame).reshape(-1, self._layout.channels)
            held = held[whole:]

    def _audio_bytes(self, skipped: int) -> Iterator[bytes]:
        """A recorder that was stopped, or that wrote to a pipe, states a size of 0 or that of its first buffer."""
        stated = self._layout.stated_bytes
        if self._file.seekable():
            self._file.seek(self._layout.start_byte + min(skipped, stated))
        yield from self._up_to(stated - skipped)
        tail = self._file.read(_PADDING_BYTES)
        if _WAV_START.search(tail[:13]):
            raise Damaged("several WAV files joined end to end", USE_THE_PARTS)
        if _METADATA.match(tail) or (stated and len(tail) < _PADDING_BYTES):
            return
        if skipped > stated:
            self._file.seek(self._layout.start_byte + skipped)
        else:
            yield tail
        yield from self._up_to(sys.maxsize)

    def _up_to(self, size_bytes: int) -> Iterator[bytes]:
        while size_bytes > 0 and (data := self._file.read1(min(size_bytes, _READ_BYTES))):
            size_bytes -= len(data)
            yield data
