"""The files of the codec task."""

import math
from collections.abc import Sequence
from pathlib import Path

from sascf.dataset.conditions import MIXTURE, REAL, SCENES, SPEECH
from sascf.dataset.tasks.codec.task import EXTRAS, MIXTURE_SLICES, passes_of, slices_of
from sascf.pipeline.wiring.base import Files, WiringBase


class CodecWiring(WiringBase):
    def plan_outputs(self) -> Files:
        task = self._codec_task
        slices = (*MIXTURE_SLICES, EXTRAS, "new_speech", "new_scenes")
        return self._whole_plan(task) | {what: self._slices(task, what, task.portions) for what in slices}

    def weights(self, codec: str) -> list[Path]:
        variant = self._config.codec(codec)
        return [self._layout.weights(variant.model)] if variant.source.has_files else []

    def health(self, *codecs: str) -> list[Path]:
        """A built-in codec with no weights has nothing to prove."""
        return [self._layout.health(codec) for codec in codecs if self.weights(codec)]

    def new_excerpts(self, part: str, name: str) -> list[Path]:
        return self._slices(self._codec_task, f"new_{part}", [name])

    def pass_inputs(self, codec: str, part: str, name: str) -> Files:
        """A mixture is made from the genuine passes, and the other parts are read from their corpus."""
        files: Files
        if part == MIXTURE:
            files = self._portion(name, MIXTURE_SLICES, {SPEECH: REAL, SCENES: REAL}) | {"root": []}
        else:
            files = self._portion(name, (), {}) | {
                "planned": self.new_excerpts(part, name),
                "root": self.readable(part),
            }
        return files | {"weights": self.weights(codec), "health": self.health(codec)}

    def inputs_of_all_passes(self, codec: str) -> list[Path]:
        task = self._codec_task
        passes = [self.pass_inputs(codec, part, name) for part in task.coded_parts for name in task.portions]
        return list(dict.fromkeys(path for files in passes for paths in files.values() for path in paths))

    def gpu_marker(self, codec: str, part: str, name: str, *, cards: int) -> Path:
        """With more cards than codecs, a codec's passes are dealt out to several."""
        task = self._codec_task
        lanes = math.ceil(cards / len(task.engine_codecs))
        turn = task.coded_parts.index(part) + list(task.portions).index(name)
        return self._layout.gpu_marker(codec, turn % lanes)

    def mix_inputs(self, condition: str, codec: str, name: str) -> Files:
        passes = passes_of(condition, codec)
        mixtures = [self._layout.codec_pass(passes.pop(MIXTURE), MIXTURE, name)] if MIXTURE in passes else []
        return self._portion(name, slices_of(condition), passes) | {"mixtures": mixtures}

    def _portion(self, name: str, slices: Sequence[str], passes: dict[str, str]) -> Files:
        """These slices of a portion's plan, and the stores of these parts and codecs.

        An excerpt is stored once, with the first portion that uses it. Later ones find it among the split's repeats.
        """
        layout, portion = self._layout, self._codec_task.portions[name]
        files = {"planned": [layout.planned(self._codec_task, what, name) for what in slices]}
        for part in (SPEECH, SCENES):
            codec = passes.get(part)
            files[part] = [layout.codec_pass(codec, part, name)] if codec else []
            files[f"repeated_{part}"] = [layout.repeats(codec, part, portion.split)] if codec and portion.number else []
        return files

    def repeats_inputs(self, codec: str, part: str, split: str) -> Files:
        names = self._codec_task.portions_in(split)
        passes = [self._layout.codec_pass(codec, part, name) for name in names[:-1]]
        return {"planned": self._slices(self._codec_task, part, names), "passes": passes}
