"""Retrieval-based Voice Conversion, as its WebUI runs it. `analyser` and `converter` are its two halves."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from sascf.errors import SascfError
from sascf.voices.base import Analyser, Analysis, Converter, median_pitch_hz
from sascf.voices.catalogue import ConversionSettings, VoiceFiles
from sascf.voices.rvc.analyser import RvcAnalyser
from sascf.voices.rvc.converter import RvcConverter


def load_analyser(weights: Path, device: str) -> Analyser:
    return RvcAnalyser.load(weights, device)


def load_converter(
    voice: VoiceFiles | None, target_speech: Sequence[Analysis], settings: ConversionSettings, device: str
) -> Converter:
    """The target's speech serves only to shift the pitch automatically."""
    if voice is None:
        raise SascfError("The rvc converter needs a voice. Set rvc.voices to a folder of voices.")
    return RvcConverter.load(voice, settings, median_pitch_hz(target_speech), device)
