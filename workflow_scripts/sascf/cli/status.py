"""`sascf status`: how far a build is. It reads the results folder alone, so it needs no config and runs no codec."""

import argparse
import time
from collections import Counter
from pathlib import Path

from sascf.errors import SascfError
from sascf.pipeline.layout import Layout
from sascf.pipeline.progress import wording
from sascf.pipeline.progress.folder import is_alive, latest_run, mark_deleted
from sascf.pipeline.progress.forecast import seconds_left
from sascf.pipeline.progress.journal import State
from sascf.pipeline.progress.logs import last_line
from sascf.pipeline.progress.tally import Tally
from sascf.pipeline.progress.wording import counted, duration
from sascf.seeding import grouped
from sascf.storage.text import printable
from sascf.study.files import BEST_DETECTOR

_MOST_RUNNING_SHOWN = 10
_LONGEST_LOG_LINE = 100


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "results",
        nargs="?",
        type=Path,
        default=Path("results"),
        metavar="RESULTS",
        help="the folder that the config's `results` names (default: results)",
    )


def run(arguments: argparse.Namespace) -> None:
    layout = Layout(arguments.results)
    if tally := latest_run(layout):
        sections = _run_sections(tally, layout, time.time())
    elif _is_results_folder(layout):
        why = "No run is on record there, as in a folder from sascf 0.1.0. A dry run shows what is left."
        sections = [[f"{layout.results}: not running. {why}"]]
    else:
        problem = "is not a results folder" if layout.results.exists() else "does not exist"
        raise SascfError(f"{layout.results} {problem}. Name the folder that the config's `results` names.")
    text = "\n\n".join("\n".join(lines) for lines in (*sections, _contents(layout)) if lines)
    print("\n".join(map(printable, text.split("\n"))))


def _is_results_folder(layout: Layout) -> bool:
    return any(path.exists() for path in (layout.owned, layout.settings, layout.card)) or (
        layout.logs.is_dir() and layout.timings.is_dir()
    )


def _run_sections(tally: Tally, layout: Layout, now: float) -> list[list[str]]:
    if is_alive(tally, layout, now):
        heading = [
            f"{layout.results}: running on {tally.outline.host} for {duration(now - tally.outline.started)}.",
            f"{wording.progress_line(tally, now)}.",
        ]
        return [
            heading + _targets(tally),
            _table(tally),
            _running(tally, layout, now),
            wording.faults(tally, layout.results),
        ]
    ending = _ending(tally)
    for job in tally.having(State.RUNNING, State.QUEUED):
        job.state = State.LEFT
    deleted = mark_deleted(tally, layout.results)
    heading = [f"{layout.results}: {ending}.", f"{wording.jobs_built(tally)}."]
    if deleted:
        others = f" and {counted(len(deleted) - 1, 'other file')}" if len(deleted) > 1 else ""
        heading.append(f"Deleted since: {deleted[0]}{others}.")
    if not tally.is_complete:
        heading.append(f"The rest takes about {duration(seconds_left(tally, now))}. {wording.way_on(tally)}")
    return [heading + _targets(tally), _table(tally), wording.faults(tally, layout.results)]


def _ending(tally: Tally) -> str:
    when = time.strftime("%Y-%m-%d %H:%M", time.localtime(tally.last_heard))
    if tally.is_complete:
        how = "finished"
    elif not tally.has_ended:
        how = "killed, last heard from"
    else:
        how = "failed" if tally.having(State.FAILED) else "interrupted"
    return f"{how} at {when}, after {duration(tally.last_heard - tally.outline.started)}"


def _targets(tally: Tally) -> list[str]:
    first, *others = tally.outline.targets
    if first == "all":
        return []
    named = f"{first} and {counted(len(others), 'other')}" if len(others) > 4 else ", ".join([first, *others])
    return [f"These are the jobs of the target {named} alone."]


def _table(tally: Tally) -> list[str]:
    """Only the states that some job is in get a column."""
    order = (State.BUILT, State.RUNNING, State.QUEUED, State.FAILED, State.LEFT)
    states = [state for state in order if tally.having(state)]
    rows = [["rule", *states]]
    for rule, own in grouped((job.planned.rule, job.state) for job in tally.jobs).items():
        counts = Counter(own)
        rows.append([rule, *(f"{counts[state]:,}" if counts[state] else "-" for state in states)])
    width = max(len(rule) for rule, *_ in rows)
    return [rule.ljust(width) + "".join(cell.rjust(9) for cell in cells) for rule, *cells in rows]


def _running(tally: Tally, layout: Layout, now: float) -> list[str]:
    """The longest-running jobs, each with the last line of its log."""
    jobs = sorted(tally.having(State.RUNNING), key=lambda job: job.since)
    lines = ["Running:"] if jobs else []
    for job in jobs[:_MOST_RUNNING_SHOWN]:
        lines.append(f"  {job.planned.name}, for {duration(now - job.since)}")
        if latest := last_line(layout.results / job.planned.log):
            lines.append(f"    {latest[:_LONGEST_LOG_LINE]}")
    if len(jobs) > _MOST_RUNNING_SHOWN:
        lines.append(f"  and {len(jobs) - _MOST_RUNNING_SHOWN:,} more")
    return lines


def _contents(layout: Layout) -> list[str]:
    """What lies in the folder, whichever run made it."""
    shards = sum(1 for _ in layout.dataset.glob("*/*/*.parquet"))
    tables = sum(1 for _ in layout.features.glob("*/*/*/*.parquet"))
    tasks = sorted(path.parent.name for path in layout.detectors.glob(f"*/{BEST_DETECTOR}"))
    card = "and their card" if layout.card.exists() else "but no card yet"
    found = {
        "Dataset:": shards and f"{layout.dataset} ({counted(shards, 'shard')}, {card})",
        "Features:": tables and f"{layout.features} ({counted(tables, 'table')})",
        "Detectors:": tasks and f"{layout.detectors} ({', '.join(tasks)})",
        "Report:": layout.report.exists() and str(layout.report),
    }
    return ["In the folder:", *(f"  {name:<11}{what or 'none'}" for name, what in found.items())]
