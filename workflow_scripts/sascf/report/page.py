"""Filling the page's templates."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.axes import Axes

from sascf.dataset.card import CONTENTS_HEADER, contents_of
from sascf.dataset.manifest import Entry, entries_of
from sascf.dataset.tasks.base import Manifest
from sascf.dataset.tasks.codec.manifest import CodecFacts, CodecManifest
from sascf.dataset.tasks.conversion.manifest import ConversionManifest
from sascf.evaluation.formatting import ABSENT, eer_text, percent
from sascf.report import figures, findings, listening
from sascf.report.files import ATTRIBUTION, FigureFile
from sascf.report.findings import ReportedTask
from sascf.report.quality import Pair, Quality, quality_of
from sascf.report.sounds import embed
from sascf.report.timings import Timing, by_stage
from sascf.study.transfer import TransferRow


@dataclass(frozen=True, kw_only=True)
class Build:
    """What a report is about."""

    dataset: Path
    manifests: Sequence[Manifest]
    tasks: Sequence[ReportedTask]  # those that were studied
    codec_trials: Mapping[str, Sequence[Pair]]  # the same utterances through each codec
    transfer: Sequence[TransferRow]
    timings: Sequence[Timing]


class Report:
    def __init__(self, build: Build) -> None:
        self._build = build
        self.quality: list[Quality] = [quality_of(codec, pairs) for codec, pairs in build.codec_trials.items()]
        self._plots = {task.name: figures.plots_of(task.summary) for task in build.tasks}

    def figure(self, wanted: FigureFile) -> Axes:
        if wanted.kind == ATTRIBUTION:  # the page shows these as tables
            summary = next(task.summary for task in self._build.tasks if task.name == wanted.task)
            return figures.confusion_matrices(summary.attribution)
        return self._plots[wanted.task][wanted.kind]

    def html(self) -> str:
        """One page that needs no other file."""
        build, codecs = self._build, self._codecs()
        examples = listening.of_each_condition(self._test_shards())
        versions = listening.through_every_codec(build.codec_trials, {name: codecs[name].title for name in codecs})
        errors = {task.name: listening.worst_errors(self._test_shards(task.name), task.scores) for task in build.tasks}
        page = _environment().get_template("page.html")
        return page.render(
            findings=findings.findings(build.tasks),
            cautions=findings.cautions(build.tasks, build.manifests),
            contents_header=CONTENTS_HEADER,
            contents=[condition.cells for condition in contents_of(build.manifests)],
            codecs=codecs,
            quality=self.quality,
            conversions=[each for each in build.manifests if isinstance(each, ConversionManifest)],
            examples=examples,
            versions=versions,
            errors=errors,
            embedded=embed([*examples, *versions, *(sound for sounds in errors.values() for sound in sounds)]),
            tasks=build.tasks,
            plots=self._plots,
            transfer=build.transfer,
            stages=by_stage(build.timings),
        )

    def _codecs(self) -> dict[str, CodecFacts]:
        manifests = (each for each in self._build.manifests if isinstance(each, CodecManifest))
        return {name: facts for manifest in manifests for name, facts in manifest.codecs.items()}

    def _test_shards(self, task: str | None = None) -> list[Entry]:
        entries = (entry for manifest in self._build.manifests for entry in entries_of(self._build.dataset, manifest))
        return [entry for entry in entries if entry.split == "test" and task in (None, entry.task)]


def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,  # a renamed field must not become an empty cell
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "percent": percent,
        "eer": eer_text,
        "number": _number,
        "grid": _grid,
        "svg": figures.svg_uri,
        "shares": figures.shares_of,
    }
    return environment


def _number(value: float | None, decimals: int = 3) -> str:
    return ABSENT if value is None else f"{value:z,.{decimals}f}".replace("-", "−")


def _grid(records: Iterable[Any], down: str, across: str) -> tuple[list[Any], dict[Any, list[Any]]]:
    """The values of the attribute `across`, and for each value of `down` the record, or None, under each of them."""
    cells = {(getattr(record, down), getattr(record, across)): record for record in records}
    rows, columns = dict.fromkeys(row for row, _ in cells), list(dict.fromkeys(column for _, column in cells))
    return columns, {row: [cells.get((row, column)) for column in columns] for row in rows}
