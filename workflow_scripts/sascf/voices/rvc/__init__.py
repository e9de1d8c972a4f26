"""Retrieval-based Voice Conversion, as its WebUI runs it. `analyser` and `converter` are its two halves."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from sascf.engine.devices import choose_device
from sascf.errors import SascfError
from sascf.voices.base import Analyser, Converter, Target, median_pitch_hz
from sascf.voices.catalogue import ConversionSettings
from sascf.voices.rvc.analyser import RvcAnalyser, own_content
from sascf.voices.rvc.converter import RvcConverter
from sascf.voices.rvc.index import Index
from sascf.voices.rvc.speaker_ids import id_distances
from sascf.voices.rvc.voice_file import read_voice

__all__ = ["id_distances", "load_analyser", "load_converter"]


def load_analyser(weights: Path, device: str) -> Analyser:
    return RvcAnalyser.load(weights, device)


def load_converter(target: Target, settings: ConversionSettings, weights: Path, device: str) -> Converter:
    """The target's speech sets the automatic pitch shift. For a voice of the base model it is also the index."""
    if target.voice is None:
        raise SascfError("The rvc converter needs a voice. Set rvc.voices to base, or to a folder of voices.")
    target_hz = median_pitch_hz(target.speech)
    if target.speaker_id is None:
        return RvcConverter.load(target.voice, settings, target_hz, device)
    voice = replace(read_voice(target.voice.model, choose_device(device)), speaker_id=target.speaker_id)
    vectors = [own_content(analysis, voice.design.version) for analysis in target.speech]
    index = Index.exact(np.concatenate(vectors)) if vectors and settings.index_rate else None
    return RvcConverter(voice, index, settings, target_hz)
