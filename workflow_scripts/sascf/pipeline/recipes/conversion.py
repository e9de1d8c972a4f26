"""The recipes of the conversion task."""

from __future__ import annotations

from sascf.dataset.tasks.conversion.task import LONGEST_ROW_S
from sascf.pipeline.recipes.base import RecipeBase, Settings
from sascf.voices.catalogue import ConversionSettings


class ConversionRecipes(RecipeBase):
    def _list_voices(self) -> Settings:
        return self._keys("seed") | self._keys("targets", of="rvc")

    def _rvc_plan(self) -> Settings:
        task, seconds = self._config.conversion_task, self._config.mix.seconds
        return self._keys("seed", "splits", "shard_size") | {
            "rvc": self._keys("converter", "targets", "clips", "mix_scenes", of="rvc"),
            "split_sizes": dict(task.split_sizes),
            "seconds": seconds if task.settings.mix_scenes else min(seconds, LONGEST_ROW_S),
        }

    def _rvc_analyse(self, slot: str) -> Settings:
        return self._keys("converter", of="rvc")

    def _rvc_convert(self, slot: str) -> Settings:
        conversion = self._keys(*ConversionSettings.model_fields, of="rvc")
        return self._keys("seed") | self._keys("converter", of="rvc") | {"conversion": conversion}

    def _rvc_shard(self, codec: str, name: str) -> Settings:
        task = self._config.conversion_task
        mix = self._values["mix"] if task.settings.mix_scenes else self._keys("sample_rate", of="mix")
        return {"mix": mix, "split": task.portions[name].split}

    def _rvc_manifest(self) -> Settings:
        return self._keys("max_unusable_share") | {"extent": self._extents[self._config.conversion_task.name]}
