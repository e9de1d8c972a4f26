"""The two converters by name. Only `rvc` imports torch."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from sascf.errors import SascfError
from sascf.voices.base import Analyser, Analysis, Converter, median_pitch_hz
from sascf.voices.catalogue import ConversionSettings, VoiceFiles
from sascf.voices.knn import KnnAnalyser, KnnConverter


def load_analyser(converter: str, weights: Path, device: str) -> Analyser:
    """RVC's shared weights are downloaded into `weights` if they are missing."""
    if converter == "knn":
        return KnnAnalyser()
    from sascf.voices.rvc.pipeline import RvcAnalyser

    return RvcAnalyser(weights, device)


def load_converter(
    converter: str,
    voice_files: VoiceFiles | None,
    target_analyses: Sequence[Analysis],
    settings: ConversionSettings,
    device: str,
) -> Converter:
    """`target_analyses` is genuine speech of the target. RVC needs it only to shift the pitch automatically."""
    if converter == "knn":
        return KnnConverter(target_analyses, settings)
    if voice_files is None:
        raise SascfError("The rvc converter needs a voice. Set rvc.voices to a folder of voices.")
    from sascf.voices.rvc.pipeline import RvcConverter

    return RvcConverter(voice_files, settings, median_pitch_hz(target_analyses), device)
