"""Filling the page's template."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2

from sascf.audio.encoding import decode
from sascf.dataset.card import contents_of, health_text
from sascf.dataset.conditions import CONDITIONS, REAL
from sascf.dataset.manifest import listed_shards, require_manifests
from sascf.dataset.plan import grouped
from sascf.dataset.shards import read_rows
from sascf.report import figures, findings

Rows = Sequence[Mapping[str, Any]]


def page(dataset: Path, summaries: findings.Summaries, transfer: Rows, timings: Rows) -> str:
    manifests = require_manifests(dataset)
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"percent": findings.percent, "eer": findings.eer_text, "health": health_text}
    environment.filters["number"] = lambda value: "–" if value is None else f"{value:.3f}"
    return environment.get_template("page.html").render(
        findings=findings.findings(summaries),
        caution=findings.caution(summaries),
        contents=contents_of(manifests),
        examples=_examples(dataset),
        manifests=manifests,
        summaries=summaries,
        transfer=transfer,
        stages=_stages(timings),
        figures=figures,
    )


def _examples(dataset: Path) -> list[dict[str, str]]:
    """One clip in every condition with the first codec, then a converted clip beside its source."""
    examples: list[dict[str, str]] = []
    shards = grouped((entry.condition, entry) for entry in listed_shards(dataset) if entry.split == "test")
    for condition, entries in shards.items():
        rows = [next(read_rows(next((e for e in entries if e.codec != REAL), entries[0]).path))]
        if condition == "rvc":
            genuine = (row for entry in entries if entry.codec == REAL for row in read_rows(entry.path))
            rows.insert(0, next(row for row in genuine if row["id"] == rows[0]["id"]))
        examples += map(_example, rows)
    return examples


def _example(row: Mapping[str, Any]) -> dict[str, str]:
    voice = f"{row['speaker']} as {row['target']}" if row.get("target") else row["speaker"]
    return {
        "title": f"{row['condition']} · {row['codec']}",
        "about": CONDITIONS[row["condition"]].formula if row["condition"] in CONDITIONS else voice,
        "label": "genuine" if row["label"] else "spoof",
        "sound": figures.data_uri("audio/flac", row["audio"]),
        "picture": figures.spectrogram(decode(row["audio"])[0]),
    }


def _stages(timings: Rows) -> list[dict[str, Any]]:
    stages = [
        {
            "job": job,
            "jobs": len(own),
            "seconds": sum(t["seconds"] for t in own),
            "megabytes": max(t["megabytes"] for t in own),
        }
        for job, own in grouped((timing["job"], timing) for timing in timings).items()
    ]
    total = sum(stage["seconds"] for stage in stages) or 1
    return sorted((stage | {"share": stage["seconds"] / total} for stage in stages), key=lambda stage: -stage["share"])
