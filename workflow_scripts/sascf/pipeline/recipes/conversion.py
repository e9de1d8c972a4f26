"""The recipes of the conversion task."""

from pydantic_core import to_jsonable_python

from sascf.dataset.tasks.conversion.task import LONGEST_ROW_S
from sascf.pipeline.recipes.base import RecipeBase, Settings
from sascf.voices.catalogue import ConversionSettings


class ConversionRecipes(RecipeBase):
    def _converter(self) -> Settings:
        fingerprint = self._config.conversion_task.converter.fingerprint
        return self._keys("converter", of="rvc") | ({"code": fingerprint} if fingerprint else {})

    def _kind_of_voices(self) -> str | None:
        """Never the folder's path, since moving it changes nothing."""
        task = self._config.conversion_task
        return "base" if task.base else "files" if task.settings.voice_folder else None

    def _list_voices(self) -> Settings:
        return self._keys("seed") | self._keys("targets", of="rvc")

    def _rvc_plan(self) -> Settings:
        task, seconds = self._config.conversion_task, self._config.mix.seconds
        return self._keys("seed", "splits", "shard_size") | {
            "rvc": self._keys("converter", "sources", "targets", "clips", "mix_scenes", of="rvc"),
            "has_voice_files": task.settings.voice_folder is not None,
            "split_sizes": dict(task.split_sizes),
            "seconds": seconds if task.settings.mix_scenes else min(seconds, LONGEST_ROW_S),
            "dealt_snrs": to_jsonable_python(self._config.mix.snrs) if task.settings.mix_scenes else None,
        }

    def _rvc_analyse(self, slot: str) -> Settings:
        return self._converter() | {"indexes_references": self._config.conversion_task.base is not None}

    def _rvc_match(self, slot: str) -> Settings:
        task = self._config.conversion_task
        return self._converter() | {"ids": task.id_shares[slot], "targets": task.target_count}

    def _rvc_assign(self) -> Settings:
        return {"jobs": len(self._config.conversion_task.id_shares)}

    def _rvc_health(self, slot: str) -> Settings:
        return self._rvc_convert(slot)

    def _rvc_convert(self, slot: str) -> Settings:
        conversion = self._keys(*ConversionSettings.model_fields, of="rvc")
        return (
            self._keys("seed")
            | self._converter()
            | {"conversion": conversion, "kind_of_voices": self._kind_of_voices()}
        )

    def _rvc_shard(self, codec: str, name: str) -> Settings:
        task = self._config.conversion_task
        mix = self._values["mix"] if task.settings.mix_scenes else self._keys("sample_rate", of="mix")
        return {"mix": mix, "split": task.portions[name].split}

    def _rvc_manifest(self) -> Settings:
        task = self._config.conversion_task
        checked = self._keys("health_check") if task.converter.is_checked else {}
        return self._listed(task) | checked
