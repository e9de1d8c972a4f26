"""The voice converters by name. It imports none of them, so a dry run needs no NumPy or torch."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from sascf.storage.download import Remote
from sascf.voices.catalogue import SHARED_FILES, SHARED_FOLDER, ConversionSettings, VoiceFiles

if TYPE_CHECKING:
    from sascf.voices.base import Analyser, Analysis, Converter


@dataclass(frozen=True)
class ConverterSpec:
    codec: str  # what its rows say in their `codec` column, and the name of its folder of weights
    method: str  # for the card: "The fakes were made by ..."
    module: str  # it has a `load_analyser` and a `load_converter` that take what the methods here take
    files: tuple[Remote, ...] = ()  # the weights that all voices share
    needs_voices: bool = False  # if not, it learns each target from that speaker's recordings
    uses_engine: bool = False

    def load_analyser(self, weights: Path, device: str) -> Analyser:
        return import_module(self.module).load_analyser(weights, device)

    def load_converter(
        self, voice: VoiceFiles | None, target_speech: Sequence[Analysis], settings: ConversionSettings, device: str
    ) -> Converter:
        return import_module(self.module).load_converter(voice, target_speech, settings, device)


CONVERTERS = {
    "knn": ConverterSpec("KNN", "retrieval of spectral frames (knn), not RVC", "sascf.voices.knn"),
    "rvc": ConverterSpec(SHARED_FOLDER, "RVC", "sascf.voices.rvc", SHARED_FILES, needs_voices=True, uses_engine=True),
}
