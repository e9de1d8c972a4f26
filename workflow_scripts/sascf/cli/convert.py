"""`sascf convert`."""

import argparse
import math
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import IO

import numpy as np
import soxr
from pydantic import ValidationError
from tqdm import tqdm

from sascf.audio import decoding
from sascf.audio.signal import Audio, UnusableAudio, in_pieces, peak, resample
from sascf.cli.batch import Batch, add_model_arguments, add_path_arguments, find_inputs
from sascf.errors import SascfError
from sascf.storage.download import fetch_missing
from sascf.storage.listing import files_under
from sascf.voices import health
from sascf.voices.base import RATE, Analyser, Converter, Heard, Target, high_pass, median_pitch_hz
from sascf.voices.catalogue import BASE, ConversionSettings, VoiceFiles, base_voice, locate_voice, names_base
from sascf.voices.matching import assign_ids
from sascf.voices.registry import (
    DEFAULT_CONVERTER,
    DEFAULT_FOR_VOICES,
    BaseVoices,
    ConverterSpec,
    converter_names,
    find_converter,
)

_INPUT_PEAK, _OUTPUT_PEAK = 0.95, 0.99  # anything louder is scaled down to these
_CHUNK_S = 10
_MOST_TARGET_S = 120


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--voice",
        help=f"a .pth file, or a folder or zip that holds one; {BASE}, the base model's voice that is closest to "
        f"--target-speech; or {DEFAULT_CONVERTER}, which needs no weights and learns from --target-speech",
    )
    parser.add_argument("--target-speech", type=Path, metavar="PATH", help="recordings of the speaker to imitate")
    parser.add_argument("--speaker-id", type=int, metavar="N", help=f"with --voice {BASE}: skips the search for one")
    parser.add_argument(
        "--converter",
        metavar="NAME",
        help=f"default: {DEFAULT_FOR_VOICES} with a voice, and {DEFAULT_CONVERTER} without. Packages can add others",
    )
    defaults = ConversionSettings()
    for name in ConversionSettings.model_fields:
        parser.add_argument(_option(name), default=getattr(defaults, name), help="default: %(default)s")
    parser.add_argument("--seed", type=int, default=0, help="of the noise")
    add_model_arguments(parser)
    add_path_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    settings = _settings(arguments)
    spec, voice, base = _choice(arguments)
    recordings = find_inputs(arguments.target_speech, output=arguments.target).files if arguments.target_speech else []
    also_read = [*(voice.files if voice else ()), *recordings, *files_under(arguments.weights / spec.codec)]
    batch = Batch(arguments.source, arguments.target, also_read=also_read, overwrite=arguments.overwrite)

    if base:
        fetch_missing((base.file,), arguments.weights / spec.codec)
    analyser, converter = _load(arguments, spec, voice, base, recordings, settings)
    for source, target in batch.pairs:
        with batch.attempt(source), tempfile.TemporaryFile() as scratch:
            parts = _converted(source, analyser, converter, abs(arguments.seed))
            if spec.is_checked:
                parts = _checked(source, parts, converter.sample_rate)
            batch.write(target, _below_peak(parts, scratch), converter.sample_rate)
    return batch.finish()


def _choice(arguments: argparse.Namespace) -> tuple[ConverterSpec, VoiceFiles | None, BaseVoices | None]:
    """The converter, its voice, and the base model if that is the voice."""
    name, written = arguments.converter, arguments.voice
    if written and not name and written.lower() in converter_names() and not Path(written).exists():
        name, written = written, None
    name = (name or (DEFAULT_FOR_VOICES if written else DEFAULT_CONVERTER)).strip().lower()
    spec, wants_base = find_converter(name), names_base(written)
    if written and not (spec.base if wants_base else spec.takes_voices):
        raise SascfError(f"--voice: the {name} converter cannot use {written}. Leave out --voice or --converter.")
    if arguments.speaker_id is not None and not wants_base:
        raise SascfError(f"--speaker-id chooses a voice of the base model. Give it with --voice {BASE}.")
    if wants_base and spec.base:
        if arguments.speaker_id is None and not arguments.target_speech:
            raise SascfError(f"--voice {BASE} has many voices. Choose one with --target-speech or --speaker-id.")
        return spec, base_voice(arguments.weights / spec.codec / spec.base.file.name), spec.base
    if written:
        return spec, locate_voice(Path(written)), None
    if spec.needs_voices:
        raise SascfError(f"The {name} converter needs --voice: a voice's file, or {BASE}.")
    if not arguments.target_speech:
        raise SascfError(f"Say whom to imitate: --target-speech for the {name} converter, or a file with --voice.")
    return spec, None, None


def _load(
    arguments: argparse.Namespace,
    spec: ConverterSpec,
    voice: VoiceFiles | None,
    base: BaseVoices | None,
    recordings: list[Path],
    settings: ConversionSettings,
) -> tuple[Analyser, Converter]:
    weights, device, speaker_id = arguments.weights, arguments.device, arguments.speaker_id
    if not recordings:  # the voice comes first, so that a bad one costs no download
        converter = spec.load_converter(Target([], voice, speaker_id), settings, weights, device)
        return spec.load_analyser(weights, device), converter
    analyser, clips = spec.load_analyser(weights, device), _target_clips(recordings)
    analyses = list(analyser.analyse_many(clips) if base else analyser.analyse_targets(clips))
    if not median_pitch_hz(analyses):
        raise SascfError(f"--target-speech: {arguments.target_speech} holds no voiced speech. Name other recordings.")
    if base and voice and speaker_id is None:
        heard = (Heard(high_pass(clip), analysis) for clip, analysis in zip(clips, analyses, strict=True))
        most_voiced_first = sorted(heard, key=lambda each: -np.count_nonzero(each.analysis["pitch_hz"]))
        ids = tqdm(base.ids, "speaker ids", leave=False, delay=2, mininterval=2)
        match = assign_ids(spec.id_distances(voice.model.path, ids, {BASE: most_voiced_first}, device))[BASE]
        speaker_id = match.speaker_id
        print(
            f"The closest voice is {match}. Unless the speaker is one of {base.corpus.upper()}'s, it only resembles "
            f"them. To skip this search next time, add: --speaker-id {speaker_id}",
            file=sys.stderr,
        )
    return analyser, spec.load_converter(Target(analyses, voice, speaker_id), settings, weights, device)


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


def _converted(source: Path, analyser: Analyser, converter: Converter, seed: int) -> Iterator[Audio]:
    """The file is read twice: first for its peak, which also shows any damage before the slow work starts."""
    loudest, samples = _INPUT_PEAK, 0
    for chunk in _chunks(source):
        loudest, samples = max(loudest, peak(chunk)), samples + len(chunk)
    if not samples:
        raise UnusableAudio(source, "empty")
    gain = np.float32(_INPUT_PEAK / loudest)
    total = math.ceil(samples / (_CHUNK_S * RATE))
    chunks = tqdm(_chunks(source), desc=source.name, total=total, leave=False, delay=20, mininterval=10)
    return converter.convert_recording((gain * chunk for chunk in chunks), analyser, seed)


def _checked(source: Path, parts: Iterator[Audio], rate: int) -> Iterator[Audio]:
    """The health check, on the first seconds. It only warns, since the input need not be speech."""
    first, said = next(parts), next(_chunks(source))
    if (score := health.similarity(said, resample(first, rate, RATE))) < health.PASS_MARK:
        tqdm.write(
            f"Warning: the conversion of {source} resembles it by {score:.2f}, and with speech a working voice "
            f"reaches {health.PASS_MARK}. Listen to it, and check the voice and the weights.",
            sys.stderr,
        )
    return chain([first], parts)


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


def _target_clips(files: list[Path]) -> list[Audio]:
    """The first `_MOST_TARGET_S` of these recordings."""
    clips, samples = [], 0
    for file in files:
        with suppress(decoding.NotAudio):
            for chunk in _chunks(file):
                clips.append(chunk)
                if (samples := samples + len(chunk)) >= _MOST_TARGET_S * RATE:
                    return clips
    return clips
