"""`sascf convert`."""

from __future__ import annotations

import argparse
import math
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import IO, TYPE_CHECKING

import numpy as np
import soxr
from pydantic import ValidationError
from tqdm import tqdm

from sascf.audio import decoding
from sascf.audio.signal import Audio, UnusableAudio, in_pieces, peak
from sascf.cli.batch import Batch, add_model_arguments, add_path_arguments, find_inputs
from sascf.errors import SascfError
from sascf.storage.listing import files_under
from sascf.voices.base import RATE, median_pitch_hz
from sascf.voices.catalogue import SHARED_FOLDER, ConversionSettings, locate_voice

if TYPE_CHECKING:
    from sascf.voices.rvc import RvcAnalyser, RvcConverter

_INPUT_PEAK, _OUTPUT_PEAK = 0.95, 0.99  # anything louder is scaled down to these
_CHUNK_S = 10
_REFERENCE_CHUNKS = 12  # of the target's speech, for its pitch


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--voice", type=Path, required=True, help="a .pth file, or a folder or zip that holds one")
    parser.add_argument(
        "--target-speech", type=Path, metavar="PATH", help="the voice's real speaker, whose pitch is then matched"
    )
    defaults = ConversionSettings()
    for name in ConversionSettings.model_fields:
        parser.add_argument(_option(name), default=getattr(defaults, name), help="default: %(default)s")
    parser.add_argument("--seed", type=int, default=0, help="of the noise")
    add_model_arguments(parser)
    add_path_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    settings = _settings(arguments)
    voice = locate_voice(arguments.voice)
    target_speech = []
    if arguments.target_speech:
        target_speech = find_inputs(arguments.target_speech, output=arguments.target).files
    also_read = [*voice.files, *target_speech, *files_under(arguments.weights / SHARED_FOLDER)]
    batch = Batch(arguments.source, arguments.target, also_read=also_read, overwrite=arguments.overwrite)

    from sascf.voices.rvc import RvcAnalyser, RvcConverter

    converter = RvcConverter.load(voice, settings, None, arguments.device)
    analyser = RvcAnalyser.load(arguments.weights, arguments.device)
    if target_speech:
        converter.target_median_hz = _median_pitch_hz(target_speech, analyser, arguments.target_speech)
    for source, target in batch.pairs:
        with batch.attempt(source), tempfile.TemporaryFile() as scratch:
            parts = _converted(source, analyser, converter, abs(arguments.seed))
            batch.write(target, _below_peak(parts, scratch), converter.sample_rate)
    return batch.finish()


def _option(setting: str) -> str:
    return "--" + setting.replace("_", "-")


def _settings(arguments: argparse.Namespace) -> ConversionSettings:
    given = {name: getattr(arguments, name) for name in ConversionSettings.model_fields}
    try:
        return ConversionSettings(**given)
    except ValidationError as error:
        fault = error.errors()[0]
        cause = fault["msg"].removeprefix("Value error, ")
        raise SascfError(f"{_option(str(fault['loc'][0]))}: {cause}.") from error


def _converted(source: Path, analyser: RvcAnalyser, converter: RvcConverter, seed: int) -> Iterator[Audio]:
    """The file is read twice: first for its peak, which also shows any damage before the slow work starts."""
    from sascf.voices.rvc.recordings import convert_stream

    loudest, samples = _INPUT_PEAK, 0
    for chunk in _chunks(source):
        loudest, samples = max(loudest, peak(chunk)), samples + len(chunk)
    if not samples:
        raise UnusableAudio(source, "empty")
    gain = np.float32(_INPUT_PEAK / loudest)
    total = math.ceil(samples / (_CHUNK_S * RATE))
    chunks = tqdm(_chunks(source), desc=source.name, total=total, leave=False, delay=20, mininterval=10)
    return convert_stream((gain * chunk for chunk in chunks), analyser, converter, seed)


def _below_peak(parts: Iterator[Audio], scratch: IO[bytes]) -> Iterator[Audio]:
    """The peak is known only at the end, so the audio waits on disk, not in memory."""
    loudest = _OUTPUT_PEAK
    for part in parts:
        scratch.write(part.tobytes())
        loudest = max(loudest, peak(part))
    gain = np.float32(_OUTPUT_PEAK / loudest)
    scratch.seek(0)
    while data := scratch.read(1 << 20):
        yield np.frombuffer(data, np.float32) * gain


def _chunks(path: Path) -> Iterator[Audio]:
    """The file at 16 kHz, about ten seconds at a time."""
    with decoding.open_audio(path) as recording:
        resampler = soxr.ResampleStream(recording.rate, RATE, 1)
        pieces = in_pieces(recording.chunks(), _CHUNK_S * recording.rate)
        piece = next(pieces, None)
        while piece is not None:
            following = next(pieces, None)
            resampled = resampler.resample_chunk(piece, last=following is None)
            if len(resampled):
                yield resampled
            piece = following


def _median_pitch_hz(files: list[Path], analyser: RvcAnalyser, given: Path) -> float:
    def chunks() -> Iterator[Audio]:
        for file in files:
            with suppress(decoding.NotAudio):
                yield from _chunks(file)

    analyses = map(analyser.analyse_target, islice(chunks(), _REFERENCE_CHUNKS))
    if pitch_hz := median_pitch_hz(analyses):
        return pitch_hz
    raise SascfError(f"--target-speech: {given} holds no voiced speech. Name other recordings, or give --semitones.")
