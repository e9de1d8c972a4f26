"""`sascf detect`."""

from __future__ import annotations

import argparse
import json
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedIOBase
from pathlib import Path
from typing import cast

import numpy as np

from sascf.audio import decoding, streams
from sascf.audio.signal import Audio, UnusableAudio
from sascf.cli.printing import printable
from sascf.detectors.detector import Detector, p_fake
from sascf.detectors.file import load_detector
from sascf.detectors.live import BlockScore
from sascf.errors import SascfError
from sascf.storage.listing import AUDIO_SUFFIXES, list_audio

_NEED_FFMPEG = frozenset(
    (".3gp", ".aac", ".ac3", ".amr", ".m4a", ".m4b", ".mka", ".mkv", ".mov", ".mp4", ".webm", ".wma")
)
_MICROPHONE = "<microphone>"
_METER_CELLS = 30


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="*", metavar="INPUT", help="files, folders, or - for standard input")
    parser.add_argument("--detector", type=Path, required=True, metavar="FILE")
    parser.add_argument("--json", action="store_true", help="write a line per block, then one per input")
    parser.add_argument("--mic", action="store_true", help="listen to the microphone until Ctrl-C")
    raw = parser.add_argument_group("raw PCM on standard input")
    raw.add_argument("--rate", type=int, metavar="HZ")
    raw.add_argument("--channels", type=int, default=1)
    raw.add_argument("--format", choices=streams.SAMPLE_BYTES, default="s16le")


def run(arguments: argparse.Namespace) -> int:
    if bool(arguments.inputs) == arguments.mic:
        raise SascfError("Give files, folders or - for a stream, or else --mic.")
    if not 1 <= arguments.channels <= 1024:
        raise SascfError("--channels must be 1 to 1024.")
    detector = load_detector(arguments.detector)
    model = f"{detector.classifier} on the {detector.feature_set.name} features"
    warning = "" if detector.for_real_use else " It is a demonstration, not for real use."
    print(printable(f"Detector: {model}, trained on {detector.trained_on}.") + warning, file=sys.stderr)
    failed = False
    for name in _expanded(arguments.inputs or [_MICROPHONE]):
        display = (_Json if arguments.json else _Meter)(detector, name)
        stream = None
        try:
            with _opened(name, arguments) as (rate, chunks):
                stream = detector.stream(rate)
                for chunk in chunks:
                    display.blocks(stream.push(chunk))
                display.blocks(stream.push(np.zeros(0, np.float32), last=True))
            display.verdict(stream.score, stream.blocks)
        except SascfError as error:
            display.failure(str(error))
            failed = True
        except KeyboardInterrupt:
            if stream is None or name not in ("-", _MICROPHONE):
                raise
            display.verdict(stream.score, stream.blocks)  # the usual end of listening
            break
    return int(failed)


def _expanded(inputs: list[str]) -> Iterator[str]:
    for name in inputs:
        files = list_audio(Path(name), AUDIO_SUFFIXES | _NEED_FFMPEG) if name != "-" and Path(name).is_dir() else []
        yield from [str(Path(name, file)) for file in files] or [name]


@contextmanager
def _opened(name: str, arguments: argparse.Namespace) -> Iterator[tuple[int, Iterator[Audio]]]:
    if arguments.mic:
        yield streams.microphone()
    elif name == "-":
        pipe = cast(BufferedIOBase, sys.stdin.buffer)
        raw = arguments.rate is not None and streams.Format(arguments.rate, arguments.channels, arguments.format)
        form = raw or streams.read_wav_header(pipe)
        yield form.rate, streams.pcm_chunks(pipe, form)
    elif Path(name).is_dir():
        raise SascfError(f"{name} holds no audio files. Check the path.")
    else:
        try:
            file = decoding.open_audio(Path(name))
        except UnusableAudio as error:
            if error.reason == "missing":
                raise
            detect = shlex.join(["sascf", "detect", "--detector", str(arguments.detector), "-"])
            command = f"ffmpeg -i {shlex.quote(name)} -f wav - | {detect}"
            raise SascfError(f"{name} is {error.reason}. If FFmpeg reads it, run: {command}") from error
        with file:
            yield file.samplerate, decoding.chunks(file, name)


class _Meter:
    def __init__(self, detector: Detector, name: str) -> None:
        self._detector, self._name = detector, name

    def blocks(self, blocks: list[BlockScore]) -> None:
        if blocks and sys.stderr.isatty():
            now, so_far = p_fake(blocks[-1].score), p_fake(blocks[-1].running)
            bar = (
                "silence".center(_METER_CELLS) if now is None else ("#" * round(now * _METER_CELLS)).ljust(_METER_CELLS)
            )
            total = "" if so_far is None else f"  so far {so_far:.0%} fake"
            print(
                f"\r\x1b[K{blocks[-1].start_s + 1:7.1f} s  genuine [{bar}] fake{total}",
                end="",
                file=sys.stderr,
                flush=True,
            )

    def verdict(self, score: float | None, blocks: int) -> None:
        reason = "silence" if blocks else "shorter than one second"
        detail = reason if score is None else f"{p_fake(score):.0%} likely fake, score {score:+.2f}"
        self._clear()
        print(f"{printable(self._name)}: {self._detector.verdict(score)} ({detail})", flush=True)

    def failure(self, message: str) -> None:
        self._clear()
        print(f"Error: {printable(message)}", file=sys.stderr)

    def _clear(self) -> None:
        print("\r\x1b[K" * sys.stderr.isatty(), end="", file=sys.stderr, flush=True)


class _Json(_Meter):
    def blocks(self, blocks: list[BlockScore]) -> None:
        for block in blocks:
            self._line(block.score, start=block.start_s, running_score=block.running)

    def verdict(self, score: float | None, blocks: int) -> None:
        self._line(score, verdict=self._detector.verdict(score), blocks=blocks)

    def failure(self, message: str) -> None:
        super().failure(message)
        self._line(None, verdict=self._detector.verdict(None), error=message)

    def _line(self, score: float | None, **others: object) -> None:
        print(json.dumps({"file": self._name, "score": score, "p_fake": p_fake(score), **others}), flush=True)
