"""What the survey of voices and the plan of the conversion task would hold."""

from sascf.dataset.conditions import SCENES
from sascf.pipeline.foresight.base import ForesightBase, OutOfReach
from sascf.pipeline.planning.base import Documents
from sascf.pipeline.planning.conversion import rvc_plan_documents, voice_documents
from sascf.storage.documents import parse_document
from sascf.voices.catalogue import choose_voices


class ConversionForesight(ForesightBase):
    def _expect_conversion_task(self) -> None:
        self._expect(self._wiring.voice_outputs(), self._voices)
        self._expect(self._wiring.rvc_plan_outputs(), self._rvc_plan)

    def _voices(self) -> Documents:
        rvc = self._config.rvc
        if not rvc.voice_folder or not rvc.voice_folder.is_dir():
            raise OutOfReach
        voices = choose_voices(rvc.voice_folder, rvc.targets, self._config.seed)
        return voice_documents(voices, self._checksums("voices"))

    def _rvc_plan(self) -> Documents:
        config, task = self._config, self._config.conversion_task
        names = self._layout.voice_names
        return rvc_plan_documents(
            self.scanned(task.speech_role),
            self.scanned(SCENES) if config.rvc.mix_scenes else None,
            parse_document(self._survey(names), list[str]) if config.rvc.voice_folder else None,
            sources=config.rvc.sources,
            targets=config.rvc.targets,
            seed=config.seed,
            splits=config.splits,
            split_sizes=task.split_sizes,
            shard_size=config.shard_size,
            seconds=config.mix.seconds,
            snrs=config.mix.snrs if config.rvc.mix_scenes else None,
        )
