"""The files of the conversion task."""

from __future__ import annotations

from pathlib import Path

from sascf.dataset.conditions import REAL, SCENES
from sascf.pipeline.wiring.base import Files, WiringBase


class ConversionWiring(WiringBase):
    def voice_outputs(self) -> Files:
        slots = range(self._conversion_task.target_count)
        return {"names": [self._layout.voice_names], "voices": [self._layout.voice(slot) for slot in slots]}

    def rvc_plan_outputs(self) -> Files:
        task = self._conversion_task
        return self._whole_plan(task) | {
            "sources": self._slices(task, "sources", range(task.source_count)),
            "targets": self._slices(task, "targets", range(task.target_count)),
            "genuine": self._slices(task, "genuine", task.portions),
            "fakes": self._slices(task, "fakes", task.portions),
        }

    def shared_weights(self) -> list[Path]:
        converter = self._conversion_task.converter
        return [self._layout.weights(converter.codec)] if converter.files else []

    def voice(self, slot: str) -> list[Path]:
        return [self._layout.voice(slot)] if self._conversion_task.converter.needs_voices else []

    def analyses(self) -> list[Path]:
        return [self._layout.analysis(slot) for slot in range(self._conversion_task.source_count)]

    def rvc_shard_inputs(self, codec: str, name: str) -> Files:
        task = self._conversion_task
        conversions = [self._layout.conversion(slot) for slot in range(task.target_count)]
        return {
            "planned": self._slices(task, "genuine" if codec == REAL else "fakes", [name]),
            "speech": self.analyses() if codec == REAL else conversions,
            "root": self.readable(SCENES) if task.settings.mix_scenes else [],
        }
