"""How well the time left was foreseen, by replaying a finished run's journal.

python -m benchmarks.forecast RESULTS
"""

import argparse
from pathlib import Path

from sascf.pipeline.layout import Layout
from sascf.pipeline.progress.forecast import seconds_left
from sascf.pipeline.progress.journal import read_journal
from sascf.pipeline.progress.tally import Tally
from sascf.seeding import grouped


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    if not (journal := read_journal(Layout(parser.parse_args().results).journal)):
        parser.error("no run is on record in that folder")
    outline, events = journal
    whole = Tally(outline, events)
    print(f"{'elapsed':>8}{'foreseen s':>12}{'true s':>8}")
    for percent in (0, 10, 25, 50, 75, 90):
        now = outline.started + percent / 100 * (whole.last_heard - outline.started)
        tally = Tally(outline, (event for event in events if event.time <= now))
        print(f"{percent:>6} %{seconds_left(tally, now):>12.0f}{whole.last_heard - now:>8.0f}")
    print(f"\n{'kind of job':<44}{'jobs':>6}{'guessed s':>11}{'took s':>8}")
    for kind, jobs in grouped((job.planned.kind, job) for job in whole.jobs if job.took_s).items():
        guessed_s, took_s = sum(job.planned.guess_s for job in jobs), sum(job.took_s or 0 for job in jobs)
        print(f"{kind:<44}{len(jobs):>6}{guessed_s:>11.1f}{took_s:>8.1f}")


if __name__ == "__main__":
    main()
