"""The files of the report."""

from pathlib import Path

from sascf.pipeline.recipes.report import figure_files
from sascf.pipeline.wiring.base import Files, WiringBase
from sascf.study.files import SUMMARY, TEST_SCORES


class ReportWiring(WiringBase):
    def page_inputs(self) -> Files:
        """Codecs are measured on their health check's audio: users may have deleted the passes by now."""
        layout, tasks, studied = self._layout, self._config.tasks.values(), self._config.studied_tasks
        codecs = self._codec_task.codecs
        return {
            "manifests": [layout.manifest(task) for task in tasks],
            "examples": [shard for task in tasks for shard in self.shards(task, "test")],
            "sources": [file for codec in codecs for file in layout.health_audio(codec, "source")],
            "fakes": [file for codec in codecs for file in layout.health_audio(codec, codec)],
            "summaries": [file for task in studied for file in layout.study_files(task.name, [SUMMARY])],
            "scores": [file for task in studied for file in layout.study_files(task.name, [TEST_SCORES])],
            "transfer": [layout.transfer],
        }

    def figures(self) -> list[Path]:
        return [self._layout.figure(figure.name) for figure in figure_files(self._config)]
