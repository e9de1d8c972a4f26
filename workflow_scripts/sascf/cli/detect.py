"""`sascf detect`."""

import argparse
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BufferedIOBase
from pathlib import Path
from typing import cast

import numpy as np
from threadpoolctl import threadpool_limits

from sascf.audio import decoding, pcm
from sascf.audio.microphone import microphone
from sascf.audio.signal import Audio
from sascf.cli.printing import printable
from sascf.detectors.detector import Detector, p_fake
from sascf.detectors.file import load_detector
from sascf.detectors.live import BlockScore, Stream
from sascf.errors import SascfError
from sascf.storage.listing import NOT_AUDIO, describe_left_out, list_audio

_MICROPHONE = "<microphone>"
_METER_CELLS = 30


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="*", metavar="INPUT", help="files, folders, or - for standard input")
    parser.add_argument("--detector", type=Path, required=True, metavar="FILE")
    parser.add_argument("--json", action="store_true", help="write a line per block, then one per input")
    parser.add_argument("--mic", action="store_true", help="listen to the microphone until Ctrl-C")
    parser.add_argument("--device", default="auto", help="for a neural detector: auto, cpu, cuda or cuda:N")
    raw = parser.add_argument_group("raw PCM on standard input")
    raw.add_argument("--rate", type=int, metavar="HZ")
    raw.add_argument("--channels", type=int, default=1)
    raw.add_argument("--format", choices=pcm.RAW_SAMPLE_BYTES, default="s16le")


def run(arguments: argparse.Namespace) -> int:
    if bool(arguments.inputs) == arguments.mic:
        raise SascfError("Give files, folders or - for a stream, or else --mic.")
    if not 1 <= arguments.channels <= 1024:
        raise SascfError("--channels must be 1 to 1024.")
    detector = load_detector(arguments.detector, device=arguments.device)
    print(printable(detector.description), file=sys.stderr)
    all_read = True
    # A block's products are too small to share between threads.
    with threadpool_limits(1, "blas"), suppress(_ListeningEnded):
        for name in arguments.inputs or [_MICROPHONE]:
            judge = _judge_folder if name != "-" and Path(name).is_dir() else _judge_one
            all_read &= judge(name, detector, arguments)
    return int(not all_read)


class _ListeningEnded(Exception):
    """Ctrl-C, the usual end of a stream."""


def _judge_folder(folder: str, detector: Detector, arguments: argparse.Namespace) -> bool:
    """Whether the folder holds recordings, and all could be read. Its other files are only counted."""
    listing, outcomes = list_audio(Path(folder)), []
    for file in listing.files:
        try:
            outcomes.append(_judge_one(str(Path(folder, file)), detector, arguments, in_folder=True))
        except decoding.NotAudio:
            listing.left_out[NOT_AUDIO] += 1
    left_out = describe_left_out(listing.left_out)
    if not outcomes:
        _display(folder, detector, arguments).failure(f"{folder} holds no audio files.{left_out} Check the path.")
    elif left_out:
        print(f"{printable(folder)}:{left_out}", file=sys.stderr)
    return bool(outcomes) and all(outcomes)


def _judge_one(name: str, detector: Detector, arguments: argparse.Namespace, *, in_folder: bool = False) -> bool:
    """Show one file's or stream's verdict, or else its fault. Returns whether it could be read."""
    display, stream = _display(name, detector, arguments), None
    try:
        with _opened(name, arguments) as (rate, chunks):
            stream = detector.stream(rate)
            for chunk in chunks:
                display.blocks(stream.push(chunk))
            display.blocks(stream.push(np.zeros(0, np.float32), last=True))
        display.verdict(stream)
    except SascfError as error:
        if in_folder and isinstance(error, decoding.NotAudio):
            raise
        display.failure(str(error))
        return False
    except KeyboardInterrupt:
        if stream is None or name not in ("-", _MICROPHONE):
            raise
        display.verdict(stream)
        raise _ListeningEnded from None
    return True


def _display(name: str, detector: Detector, arguments: argparse.Namespace) -> _Meter:
    return _Json(detector, name) if arguments.json else _Meter(detector, name)


@contextmanager
def _opened(name: str, arguments: argparse.Namespace) -> Iterator[tuple[int, Iterator[Audio]]]:
    """The input's rate and audio."""
    if arguments.mic:
        yield microphone()
    elif name == "-":
        raw = None if arguments.rate is None else pcm.raw_layout(arguments.format, arguments.rate, arguments.channels)
        with decoding.open_stream(cast(BufferedIOBase, sys.stdin.buffer), raw) as recording:
            yield recording.rate, recording.chunks()
    else:
        with decoding.open_audio(Path(name)) as recording:
            yield recording.rate, recording.chunks()


class _Meter:
    def __init__(self, detector: Detector, name: str) -> None:
        self._detector, self._name = detector, name

    def blocks(self, blocks: list[BlockScore]) -> None:
        if blocks and sys.stderr.isatty():
            now, so_far = self._p_fake(blocks[-1].score), self._p_fake(blocks[-1].running)
            bar = "no verdict".center(_METER_CELLS) if now is None else "#" * round(now * _METER_CELLS)
            total = "" if so_far is None else f"  so far {so_far:.0%} fake"
            print(
                f"\r\x1b[K{blocks[-1].start_s + 1:7.1f} s  genuine [{bar:{_METER_CELLS}}] fake{total}",
                end="",
                file=sys.stderr,
                flush=True,
            )

    def verdict(self, stream: Stream) -> None:
        score, chance = stream.score, self._p_fake(stream.score)
        if chance is None:
            detail = stream.why_no_score or "this detector did no better than chance when it was calibrated"
        else:
            detail = f"{chance:.0%} likely fake, score {score:+.2f}"
        self._clear()
        print(f"{printable(self._name)}: {self._detector.verdict(score)} ({detail})", flush=True)

    def failure(self, message: str) -> None:
        self._clear()
        print(f"Error: {printable(message)}", file=sys.stderr)

    def _p_fake(self, score: float | None) -> float | None:
        return p_fake(score) if self._detector.can_judge(score) else None

    def _clear(self) -> None:
        print("\r\x1b[K" * sys.stderr.isatty(), end="", file=sys.stderr, flush=True)


class _Json(_Meter):
    def blocks(self, blocks: list[BlockScore]) -> None:
        for block in blocks:
            self._line(block.score, start=block.start_s, running_score=block.running)

    def verdict(self, stream: Stream) -> None:
        self._line(stream.score, verdict=self._detector.verdict(stream.score), blocks=stream.blocks)

    def failure(self, message: str) -> None:
        super().failure(message)
        self._line(None, verdict=self._detector.verdict(None), error=message)

    def _line(self, score: float | None, **others: object) -> None:
        print(json.dumps({"file": self._name, "score": score, "p_fake": self._p_fake(score), **others}), flush=True)
