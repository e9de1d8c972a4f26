"""What the plan of the codec task would hold."""

from sascf.pipeline.foresight.base import ForesightBase
from sascf.pipeline.planning.base import Documents
from sascf.pipeline.planning.codec import plan_documents


class CodecForesight(ForesightBase):
    def _expect_codec_task(self) -> None:
        self._expect(self._wiring.plan_outputs(), self._plan)

    def _plan(self) -> Documents:
        config, task = self._config, self._config.codec_task
        return plan_documents(
            *map(self.scanned, task.corpora),
            seed=config.seed,
            clips=config.clips,
            splits=config.splits,
            shard_size=config.shard_size,
            seconds=config.mix.seconds,
            snrs=config.mix.snrs if task.has_scenes else None,
        )
