"""The report."""

from collections.abc import Sequence
from pathlib import Path

from sascf.dataset.manifest import read_manifest
from sascf.evaluation.drawing import rendered
from sascf.pipeline.job import Input, Inputs, Output, Outputs, Supports
from sascf.report.files import FigureFile
from sascf.report.findings import ReportedTask
from sascf.report.listening import read_test_scores
from sascf.report.page import Build, Report
from sascf.report.quality import Pair, Quality, read_pairs
from sascf.report.timings import Timing, read_timing
from sascf.storage.files import atomic, write_text
from sascf.storage.records import write_records
from sascf.study.summary import Summary
from sascf.study.transfer import read_transfer


def page(
    *,
    built: dict[str, str],
    titles: dict[str, str],
    codecs: list[str],
    drawn: list[FigureFile],
    timings: Path,
    manifests: Inputs,
    examples: Supports,
    sources: Inputs,
    fakes: Inputs,
    summaries: Inputs,
    scores: Inputs,
    transfer: Input,
    report: Output,
    quality: Output,
    figures: Outputs,
) -> None:
    """`built` names the tasks of `manifests`, and `titles` those of `summaries` and `scores`.

    `sources` and `fakes` hold equally many files for each of `codecs`. `drawn` says what each of `figures` shows.
    """
    tasks = [
        ReportedTask(name, title, Summary.load(summary), read_test_scores(score_file))
        for (name, title), summary, score_file in zip(titles.items(), summaries, scores, strict=True)
    ]
    build = Build(
        dataset=manifests[0].parent,
        manifests=[read_manifest(path, task) for task, path in zip(built, manifests, strict=True)],
        tasks=tasks,
        codec_trials=_codec_trials(codecs, sources, fakes),
        transfer=read_transfer(transfer),
        timings=_timings(timings),
    )
    content = Report(build)
    write_text(report, content.html())
    write_records(quality, Quality.columns(), content.quality)
    for figure, path in zip(drawn, figures, strict=True):
        with atomic(path) as partial:
            partial.write_bytes(rendered(content.figure(figure), "pdf"))


def _codec_trials(codecs: Sequence[str], sources: Sequence[Path], fakes: Sequence[Path]) -> dict[str, list[Pair]]:
    trials = {}
    for place, codec in enumerate(codecs):
        count = len(sources) // len(codecs)
        own = slice(place * count, (place + 1) * count)
        trials[codec] = read_pairs(sources[own], fakes[own])
    return trials


def _timings(folder: Path) -> list[Timing]:
    """The benchmark files are no inputs, since a missing one is no reason to repeat a job."""
    timings = (read_timing(file.relative_to(folder).parts[0], file) for file in sorted(folder.glob("*/**/*.tsv")))
    return [timing for timing in timings if timing]
