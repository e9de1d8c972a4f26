"""Filling the page's template."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import jinja2

from sascf.dataset.tasks.base import Manifest
from sascf.report import figures, findings
from sascf.report.dataset_view import view_of
from sascf.report.findings import ReportedTask
from sascf.report.timings import Timing, by_stage
from sascf.storage.files import write_text
from sascf.study.transfer import TransferRow


def write_report(
    out: Path,
    *,
    dataset: Path,
    manifests: Sequence[Manifest],
    tasks: Sequence[ReportedTask],
    transfer: Sequence[TransferRow],
    timings: Sequence[Timing],
) -> None:
    """One HTML file that needs no other. `tasks` are those that were studied."""
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"percent": findings.percent, "eer": findings.eer_text, "number": _number}
    page = environment.get_template("page.html").render(
        findings=findings.findings(tasks),
        caution=findings.caution(tasks),
        dataset=view_of(dataset, manifests),
        tasks=tasks,
        transfer=transfer,
        stages=by_stage(timings),
        figures=figures,
    )
    write_text(out, page)


def _number(value: float | None) -> str:
    return "–" if value is None else f"{value:.3f}"
