"""A window of a FLAC file in memory, by handing FFmpeg's decoder only the frames that it spans.

Opening a container and seeking in it would take as long as decoding 4 s does. But where blocks have one size, a frame
begins with the same four bytes as the first, and then its number, so a search finds it. Its checksum confirms the find.
"""

from typing import NamedTuple

import av
import numpy as np

from sascf.audio.signal import HIGHEST_RATE, LOWEST_RATE, Audio

_STREAM_INFO = slice(8, 42)
_MONO_16_BIT = 15  # the count of channels less one, and the bits less one
_FIXED_SIZE_SYNC = b"\xff\xf8"
_HIGHEST_FRAME_NUMBER = 0x10FFFF  # frames are numbered in UTF-8


class _Stream(NamedTuple):
    rate: int
    samples: int
    block_samples: int
    first_frame_byte: int


def flac_window(data: bytes, start_s: float, seconds: float) -> tuple[Audio, int] | None:
    """Samples and their rate in Hz. None for anything but undamaged 16-bit mono FLAC: that needs `open_bytes`."""
    if (stream := _stream_in(data)) is None:
        return None
    start = round(start_s * stream.rate)
    stop = min(start + round(seconds * stream.rate), stream.samples)
    if not 0 <= start < stop:
        return None
    first_frame, surplus = divmod(start, stream.block_samples)
    stop_frame = -(-stop // stream.block_samples)  # rounded up
    start_byte, stop_byte = _frame_byte(data, stream, first_frame), _frame_byte(data, stream, stop_frame)
    if start_byte is None:
        return None
    decoder = av.CodecContext.create("flac", "r")
    decoder.extradata, decoder.thread_count = data[_STREAM_INFO], 1
    decoder.options = {"err_detect": "crccheck+explode"}
    try:
        frames = decoder.decode(av.Packet(data[start_byte:stop_byte]))
    except av.FFmpegError:
        return None
    decoded_stop = start - surplus + sum(frame.samples for frame in frames)
    if decoded_stop != (stream.samples if stop_byte is None else stop_frame * stream.block_samples):  # a frame is lost
        return None
    pcm = np.concatenate([np.frombuffer(frame.planes[0], np.int16, frame.samples) for frame in frames])
    return pcm[surplus:][: stop - start] * np.float32(2**-15), stream.rate


def _stream_in(data: bytes) -> _Stream | None:
    info = data[_STREAM_INFO]
    smallest_block, largest_block = int.from_bytes(info[:2]), int.from_bytes(info[2:4])
    rate_and_format, samples = divmod(int.from_bytes(info[10:18]), 1 << 36)
    rate, sample_format = divmod(rate_and_format, 1 << 8)
    if not data.startswith(b"fLaC") or sample_format != _MONO_16_BIT or not LOWEST_RATE <= rate <= HIGHEST_RATE:
        return None
    if smallest_block != largest_block or samples >= _HIGHEST_FRAME_NUMBER * largest_block:
        return None
    position, is_last = 4, False
    while not is_last and position < len(data):  # metadata blocks: a flag and a type, then three bytes of length
        is_last = data[position] >= 128
        position += 4 + int.from_bytes(data[position + 1 : position + 4])
    return _Stream(rate, samples, largest_block, position) if data.startswith(_FIXED_SIZE_SYNC, position) else None


def _frame_byte(data: bytes, stream: _Stream, number: int) -> int | None:
    """None past the end, and for a shorter last frame, which begins otherwise. The search starts at a guess."""
    first = stream.first_frame_byte
    header = data[first : first + 4] + chr(number).encode("utf-8", "surrogatepass")
    guess = first + (len(data) - first) * number * stream.block_samples // stream.samples
    margin = 4 * stream.block_samples
    for start, stop in ((max(guess - margin, first), guess + margin), (first, len(data))):
        if (found := data.find(header, start, stop)) >= 0:
            return found
    return None
