"""The recipes of the codec task, and of the card."""

from pydantic_core import to_jsonable_python

from sascf.dataset.conditions import CONDITIONS, MIXTURE
from sascf.pipeline.recipes.base import RecipeBase, Settings


class CodecRecipes(RecipeBase):
    def _codec(self, name: str) -> Settings:
        try:
            return self._config.codec(name).recipe
        except ValueError:
            raise KeyError(name) from None  # an earlier config defined it

    def _plan(self) -> Settings:
        task = self._config.codec_task
        return self._keys("seed", "clips", "splits", "shard_size") | {
            "seconds": self._config.mix.seconds,
            "roles": list(task.corpora),
            "dealt_snrs": to_jsonable_python(self._config.mix.snrs) if task.has_scenes else None,
        }

    def _health(self, codec: str) -> Settings:
        return self._codec(codec)

    def _genuine_pass(self, part: str, name: str) -> Settings:
        return {"mix": self._keys("sample_rate", of="mix")}

    def _codec_pass(self, codec: str, part: str, name: str) -> Settings:
        mix = self._values["mix"] if part == MIXTURE else self._keys("sample_rate", of="mix")
        return self._codec(codec) | {"mix": mix}

    def _gpu_passes(self, codec: str, lane: str) -> Settings:
        return self._codec(codec)

    def _repeats(self, codec: str, part: str, split: str) -> Settings:
        return {"portions": len(self._config.codec_task.portions_in(split))}

    def _mix(self, condition: str, codec: str, name: str) -> Settings:
        mix = self._values["mix"] if CONDITIONS[condition].is_mixed else self._keys("sample_rate", "seconds", of="mix")
        return {"mix": mix, "split": self._config.codec_task.portions[name].split}

    def _manifest(self) -> Settings:
        task = self._config.codec_task
        credits = {name: [codec.spec.name, codec.spec.licence] for name, codec in task.codecs.items()}
        return self._listed(task) | self._keys("health_check") | {"credits": credits}

    def _card(self, *, tasks: str) -> Settings:
        return {}
