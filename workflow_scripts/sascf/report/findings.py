"""The few things that a reader of the report should know first."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sascf.evaluation.clips import POOLED
from sascf.evaluation.figures import FEWEST_SPEAKERS, Figures
from sascf.features.sets import FEATURE_SETS
from sascf.study.summary import Finalist, Rotation, Summary, row_of

_FEWEST_CLIPS = 30  # genuine ones in the test split


@dataclass(frozen=True)
class ReportedTask:
    name: str
    title: str  # its fakes, as a heading: "Codec fakes"
    summary: Summary


class Finding(NamedTuple):
    figure: str
    text: str  # reads on from the figure


def percent(value: float | None) -> str:
    return "–" if value is None else f"{100 * value:.1f} %"


def eer_text(row: Figures | Rotation) -> str:
    if row.eer_low is None or row.eer_high is None:
        return percent(row.eer)
    return f"{percent(row.eer)} ({100 * row.eer_low:.1f} to {100 * row.eer_high:.1f})"


def caution(tasks: Sequence[ReportedTask]) -> str | None:
    reasons = []
    for task in tasks:
        genuine = min((row.genuine for row in task.summary.conditions if row.genuine), default=0)
        speakers = task.summary.test_speakers
        if speakers < FEWEST_SPEAKERS or genuine < _FEWEST_CLIPS:
            noun = "speaker" if speakers == 1 else "speakers"
            reasons.append(f"the {task.name} task is tested on {genuine} genuine clips from {speakers} {noun}")
    return f"The data is too small to support these findings: {', and '.join(reasons)}." if reasons else None


def findings(tasks: Sequence[ReportedTask]) -> list[Finding]:
    found: list[Finding | None] = []
    for task in tasks:
        found += [_main_finding(task), _unseen_condition(task.summary)]
    found.append(_shortcut([task.summary for task in tasks]))
    return [finding for finding in found if finding]


def _main_finding(task: ReportedTask) -> Finding:
    best, *others = task.summary.finalists
    fakes = task.title[:1].lower() + task.title[1:]
    if best.rotation:
        how = "with speakers held out as source and as target"
        return Finding(percent(best.rotation.eer), f"EER on {fakes}, {how}, by {_name(best)}.")
    if not task.summary.has_several_conditions:
        return Finding(_pooled_eer(best), f"EER on {fakes}, on the test split, by {_name(best)}.")
    rest = "".join(f" It is {_pooled_eer(other)} by {_name(other)}." for other in others)
    return Finding(_pooled_eer(best), f"pooled EER on {fakes} of unheard speakers, by {_name(best)}.{rest}")


def _unseen_condition(summary: Summary) -> Finding | None:
    unseen = row_of("m_f", summary.conditions)
    if unseen is None or unseen.eer is None:
        return None
    text = "EER on m_f, which was never trained on. "
    if faked_scene := row_of("M_rf", summary.conditions):
        text += f"{percent(faked_scene.false_alarm_rate)} of genuine speech over a faked scene is called fake."
    return Finding(percent(unseen.eer), text)


def _shortcut(summaries: Sequence[Summary]) -> Finding | None:
    audited = [row for summary in summaries for row in summary.audit]
    if not audited:
        return None
    worst = min((row for row in audited if row.flagged), key=lambda row: row.eer, default=None)
    if worst is None:
        return Finding("No shortcut", "was found: no trivial cue alone beats chance by more than luck would.")
    cue = f"{worst.cue.replace('_', ' ')}, in {worst.condition} with {worst.codec}"
    return Finding(percent(worst.eer), f"EER from one trivial cue alone: {cue}. A detector may lean on it.")


def _pooled_eer(finalist: Finalist) -> str:
    row = row_of(POOLED, finalist.conditions)
    return percent(row.eer if row else None)


def _name(finalist: Finalist) -> str:
    return f"{finalist.model.replace('_', ' ')} on {FEATURE_SETS[finalist.features].title}"
