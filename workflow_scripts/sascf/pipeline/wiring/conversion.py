"""The files of the conversion task."""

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
            "references": [self._layout.references],
            "sources": self._slices(task, "sources", range(task.analysis_jobs)),
            "targets": self._slices(task, "targets", range(task.target_count)),
            "genuine": self._slices(task, "genuine", task.portions),
            "fakes": self._slices(task, "fakes", task.portions),
        }

    def shared_weights(self) -> list[Path]:
        converter = self._conversion_task.converter
        return [self._layout.weights(converter.codec)] if converter.files else []

    def voice(self, slot: str) -> list[Path]:
        """The survey of that target's voice: its own files, or the base model."""
        task = self._conversion_task
        if task.base:
            return [self._layout.weights(task.converter.base_model)]
        return [self._layout.voice(slot)] if task.settings.voice_folder else []

    def voices_place(self) -> dict[str, Path] | None:
        """Where the files of those surveys lie."""
        task = self._conversion_task
        if task.base:
            folder, subject = self._config.weights / task.converter.codec, task.converter.base_model
            return {"folder": folder, "checksums": self._layout.checksums(subject)}
        if voices := task.settings.voice_folder:
            return {"folder": voices, "checksums": self._layout.checksums("voices")}
        return None

    def id_distances(self) -> list[Path]:
        return [self._layout.id_distances(slot) for slot in self._conversion_task.id_shares]

    def matches(self) -> list[Path]:
        return [self._layout.speaker_ids] if self._conversion_task.base else []

    def voice_inputs(self, slot: str) -> Files:
        """What it takes to convert into one voice."""
        return {
            "planned": self._slices(self._conversion_task, "targets", [slot]),
            "analyses": self.analyses(),
            "voice": self.voice(slot),
            "matches": self.matches(),
        }

    def voice_health(self, *slots: int | str) -> list[Path]:
        """knn has no weights, and so nothing to prove."""
        return list(map(self._layout.voice_health, slots)) if self._conversion_task.converter.is_checked else []

    def analyses(self) -> list[Path]:
        return [self._layout.analysis(slot) for slot in range(self._conversion_task.analysis_jobs)]

    def rvc_shard_inputs(self, codec: str, name: str) -> Files:
        task = self._conversion_task
        conversions = [self._layout.conversion(slot) for slot in range(task.target_count)]
        return {
            "planned": self._slices(task, "genuine" if codec == REAL else "fakes", [name]),
            "speech": self.analyses() if codec == REAL else conversions,
            "root": self.readable(SCENES) if task.settings.mix_scenes else [],
        }
