"""`sascf convert`."""

from __future__ import annotations

import argparse
import tempfile
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import soxr
from pydantic import ValidationError
from tqdm import tqdm

from sascf.audio import decoding
from sascf.audio.signal import Audio, UnusableAudio, check_rate, peak
from sascf.cli.batch import Batch, add_model_arguments, add_path_arguments, audio_files
from sascf.errors import SascfError
from sascf.voices.base import RATE, median_pitch_hz
from sascf.voices.catalogue import ConversionSettings, locate_voice

if TYPE_CHECKING:
    from sascf.voices.rvc import RvcAnalyser

_INPUT_PEAK, _OUTPUT_PEAK = 0.95, 0.99  # anything louder is scaled down to these
_CHUNK_S, _REFERENCE_CHUNKS = 10, 12


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--voice", type=Path, required=True, help="a .pth file, or a folder or zip that holds one")
    parser.add_argument(
        "--target-speech", type=Path, metavar="PATH", help="the voice's real speaker, whose pitch is then matched"
    )
    defaults = ConversionSettings()
    for name in ConversionSettings.model_fields:
        parser.add_argument(f"--{name.replace('_', '-')}", default=getattr(defaults, name), help="default: %(default)s")
    parser.add_argument("--seed", type=int, default=0, help="of the noise")
    add_model_arguments(parser)
    add_path_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    try:
        settings = ConversionSettings(**{name: getattr(arguments, name) for name in ConversionSettings.model_fields})
    except ValidationError as error:
        fault = error.errors()[0]
        raise SascfError(
            f"--{str(fault['loc'][0]).replace('_', '-')}: {fault['msg'].removeprefix('Value error, ')}."
        ) from error
    voice, batch = locate_voice(arguments.voice), Batch(arguments.source, arguments.target)
    from sascf.voices.rvc import RvcAnalyser, RvcConverter
    from sascf.voices.rvc.recordings import convert_stream

    converter = RvcConverter.load(voice, settings, None, arguments.device)
    analyser = RvcAnalyser.load(arguments.weights, arguments.device)
    if arguments.target_speech:
        converter.target_median_hz = _median_pitch(arguments.target_speech, analyser)
    for source, target in batch.pairs:
        with batch.attempt(source), tempfile.TemporaryFile() as unscaled:
            peaks = [peak(chunk) for chunk in _chunks(source) if len(chunk)]
            if not peaks:
                raise UnusableAudio(source, "empty")
            gain, loudest = np.float32(_INPUT_PEAK / max(*peaks, _INPUT_PEAK)), _OUTPUT_PEAK
            chunks = tqdm(_chunks(source), source.name, len(peaks), leave=False, delay=20, mininterval=10)
            for part in convert_stream((gain * chunk for chunk in chunks), analyser, converter, abs(arguments.seed)):
                unscaled.write(part.tobytes())
                loudest = max(loudest, peak(part))
            unscaled.seek(0)
            parts = (np.frombuffer(data, np.float32) for data in iter(partial(unscaled.read, 1 << 20), b""))
            batch.write(target, (part * np.float32(_OUTPUT_PEAK / loudest) for part in parts), converter.sample_rate)
    return batch.finish()


def _chunks(path: Path) -> Iterator[Audio]:
    with decoding.open_audio(path) as file:
        resampler = soxr.ResampleStream(check_rate(file.samplerate), RATE, 1)
        for chunk in decoding.chunks(file, path, _CHUNK_S * file.samplerate):
            yield resampler.resample_chunk(np.ascontiguousarray(chunk), last=file.tell() >= file.frames)


def _median_pitch(path: Path, analyser: RvcAnalyser) -> float:
    chunks = (chunk for file in audio_files(path) for chunk in _chunks(file) if len(chunk))
    if hz := median_pitch_hz(map(analyser.analyse_target, islice(chunks, _REFERENCE_CHUNKS))):
        return hz
    raise SascfError(f"--target-speech: {path} holds no voiced speech. Name other recordings, or give --semitones.")
