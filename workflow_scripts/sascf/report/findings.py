"""The few things that a reader of the report should know first."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from sascf.evaluation.breakdown import FEWEST_SPEAKERS, POOLED

Summaries = Mapping[str, Mapping[str, Any]]
_FEWEST_CLIPS = 30  # genuine ones in the test split


def percent(value: float | None) -> str:
    return "–" if value is None else f"{100 * value:.1f} %"


def eer_text(row: Mapping[str, Any]) -> str:
    interval = f" ({100 * row['eer_low']:.1f} to {100 * row['eer_high']:.1f})" if row.get("eer_low") is not None else ""
    return percent(row.get("eer")) + interval


def by_condition(rows: Sequence[Mapping[str, Any]], condition: str) -> Mapping[str, Any]:
    return next((row for row in rows if row["condition"] == condition), {})


def caution(summaries: Summaries) -> str | None:
    reasons = []
    for task, summary in summaries.items():
        genuine = min((row["genuine"] for row in summary["conditions"] if row["genuine"]), default=0)
        if summary["test_speakers"] < FEWEST_SPEAKERS or genuine < _FEWEST_CLIPS:
            speakers = f"{summary['test_speakers']} speaker{'s' * (summary['test_speakers'] != 1)}"
            reasons.append(f"the {task} task is tested on {genuine} genuine clips from {speakers}")
    return f"The data is too small to support these findings: {', and '.join(reasons)}." if reasons else None


def findings(summaries: Summaries) -> list[tuple[str, str]]:
    """A headline figure and a sentence each."""
    found = _codec_findings(summaries["codec"]) if "codec" in summaries else []
    if "rvc" in summaries:
        best = summaries["rvc"]["finalists"][0]
        row = best.get("rotation") or by_condition(best["conditions"], POOLED)
        how = "with speakers held out as source and as target" if "rotation" in best else "on the test split"
        found.append((percent(row.get("eer")), f"EER on converted voices, {how}, by {_name(best)}."))
    if cues := [row for summary in summaries.values() for row in summary["audit"] if row["flagged"]]:
        worst = min(cues, key=lambda row: row["eer"])
        cue, place = worst["cue"].replace("_", " "), f"{worst['condition']} with {worst['codec']}"
        found.append(
            (percent(worst["eer"]), f"EER from one trivial cue alone: {cue}, in {place}. A detector may lean on it.")
        )
    elif any(summary["audit"] for summary in summaries.values()):
        found.append(("No shortcut", "was found: no trivial cue alone beats chance by more than luck would."))
    return found


def _name(finalist: Mapping[str, Any]) -> str:
    return (
        f"{finalist['model'].replace('_', ' ')} on the {'37' if finalist['features'] == 'study' else 'fine'} features"
    )


def _codec_findings(summary: Mapping[str, Any]) -> list[tuple[str, str]]:
    best, *others = summary["finalists"]
    rest = "".join(f" It is {percent(by_condition(o['conditions'], POOLED).get('eer'))} by {_name(o)}." for o in others)
    pooled, unseen, scene = (by_condition(summary["conditions"], name) for name in (POOLED, "m_f", "M_rf"))
    found = [(percent(pooled.get("eer")), f"pooled EER on codec fakes of unheard speakers, by {_name(best)}.{rest}")]
    alarms = f"{percent(scene.get('false_alarm_rate'))} of genuine speech over a faked scene is called fake."
    if unseen.get("eer") is not None:
        found.append((percent(unseen["eer"]), f"EER on m_f, which was never trained on. {alarms if scene else ''}"))
    return found
