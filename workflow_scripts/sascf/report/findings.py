"""The few things that a reader of the report should know first."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from sascf.dataset.tasks.base import Manifest
from sascf.dataset.tasks.codec.manifest import CodecManifest
from sascf.dataset.tasks.conversion.manifest import ConversionManifest
from sascf.evaluation.clips import POOLED
from sascf.evaluation.figures import FEWEST_SPEAKERS, Figures
from sascf.evaluation.formatting import percent
from sascf.study.holding import Exposure
from sascf.study.summary import Finalist, Summary, row_of

_FEWEST_CLIPS = 30  # genuine ones in the test split


@dataclass(frozen=True)
class ReportedTask:
    name: str
    title: str  # its fakes, as a heading: "Codec fakes"
    summary: Summary
    scores: Mapping[str, float]  # of its best detector, by the key of each test clip


class Finding(NamedTuple):
    figure: str
    text: str  # reads on from the figure
    interval: str | None = None

    @classmethod
    def of_eer(cls, row: Figures | None, text: str) -> Finding:
        if row is None or row.eer_low is None or row.eer_high is None:
            return cls(percent(row.eer if row else None), text)
        return cls(percent(row.eer), text, f"95 % interval: {100 * row.eer_low:.1f} to {percent(row.eer_high)}")


def cautions(tasks: Sequence[ReportedTask], manifests: Sequence[Manifest]) -> list[str]:
    return [caution for caution in (_failed_health(manifests), _too_small(tasks)) if caution]


def _failed_health(manifests: Sequence[Manifest]) -> str | None:
    """Only a build with `health_check: false` gets this far."""
    failed = []
    for manifest in manifests:
        if isinstance(manifest, CodecManifest):
            failed += [name for name, codec in manifest.codecs.items() if codec.health and not codec.health.passed]
        elif isinstance(manifest, ConversionManifest):
            failed += [f"the voice {name}" for name, health in manifest.health.items() if not health.passed]
    return f"These failed their health check, so their fakes may be noise: {', '.join(failed)}." if failed else None


def _too_small(tasks: Sequence[ReportedTask]) -> str | None:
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
        found += [_main_finding(task), _unseen_codecs(task.summary), _unseen_condition(task.summary)]
        found += _attribution(task.summary)
    found.append(_shortcut([task.summary for task in tasks]))
    return [finding for finding in found if finding]


def _main_finding(task: ReportedTask) -> Finding:
    best, *others = task.summary.finalists
    fakes = task.title[:1].lower() + task.title[1:]
    if best.unheard and best.unheard.eer is not None:
        how = "where neither the source nor the target voice was heard before"
        return Finding.of_eer(best.unheard, f"EER on {fakes}, {how}, by {best.name}.")
    pooled = row_of(POOLED, best.conditions)
    if not task.summary.has_several_conditions:
        return Finding.of_eer(pooled, f"EER on {fakes}, on the test split, by {best.name}.")
    rest = "".join(f" It is {_pooled_eer(other)} by {other.name}." for other in others)
    return Finding.of_eer(pooled, f"pooled EER on {fakes} of unheard speakers, by {best.name}.{rest}")


def _unseen_codecs(summary: Summary) -> Finding | None:
    def eers(exposure: Exposure) -> dict[str, float]:
        rows = (row for row in summary.hold_out if row.best and row.exposure is exposure)
        return {row.codec: row.eer for row in rows if row.eer is not None}

    unseen, seen = eers(Exposure.UNSEEN), eers(Exposure.SEEN)
    if not unseen:
        return None
    if len(unseen) == 1:
        text = f"EER on {next(iter(unseen))}, a codec that was never trained on."
    else:
        text = f"mean EER on {len(unseen)} codecs, each unseen in training."
    if seen:
        text += f" On seen codecs the mean is {percent(fmean(seen.values()))}."
    return Finding(percent(fmean(unseen.values())), text)


def _attribution(summary: Summary) -> list[Finding]:
    return [
        Finding(percent(each.accuracy), f"right on {each.title.lower()}, where chance is {percent(each.chance)}.")
        for each in summary.attribution
    ]


def _unseen_condition(summary: Summary) -> Finding | None:
    unseen = row_of("m_f", summary.conditions)
    if unseen is None or unseen.eer is None:
        return None
    text = "EER on m_f, which was never trained on. "
    if faked_scene := row_of("M_rf", summary.conditions):
        text += f"{percent(faked_scene.false_alarm_rate)} of genuine speech over a faked scene is called fake."
    return Finding.of_eer(unseen, text)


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
