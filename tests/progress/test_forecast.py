"""The time left, against runs whose length is known."""

import heapq
import random

import pytest

from sascf.pipeline.progress.forecast import seconds_left
from sascf.pipeline.progress.journal import Event, State
from sascf.pipeline.progress.tally import Tally
from sascf.pipeline.progress.wording import duration, progress_line
from tests.progress.outlines import job, outline


def test_work_is_shared_among_the_cores_but_a_chain_is_not():
    assert seconds_left(Tally(outline([job(guess_s=10)] * 8, slots=4)), now=0) == 20
    chain = [job(guess_s=10, needs=[place - 1] if place else []) for place in range(8)]
    assert seconds_left(Tally(outline(chain, slots=4)), now=0) == 80


def test_one_gpu_takes_its_jobs_in_turn():
    assert seconds_left(Tally(outline([job(guess_s=10, gpus=1)] * 8, slots=64, gpus=1)), now=0) == 80


def test_a_cluster_that_keeps_jobs_waiting_grants_only_the_slots_in_use():
    events = [Event(0, 0, State.QUEUED), Event(100, 1, State.RUNNING), Event(100, 2, State.RUNNING)]
    assert seconds_left(Tally(outline([job(guess_s=10)] * 8, slots=500, on_cluster=True), events), now=100) == 40


@pytest.mark.parametrize("seed", range(3))
def test_wrong_guesses_are_corrected_by_the_first_fifth_of_a_run(seed):
    """One codec is five times slower than guessed, and one twice as quick."""
    chance, paces = random.Random(seed), {"A": 5, "B": 0.5, "C": 1}
    jobs = [job(kind=kind, guess_s=60) for _ in range(50) for kind in paces]
    free_at, events = [0.0] * 4, []
    for place, each in enumerate(jobs):
        start = free_at[0]
        end = start + each.guess_s * paces[each.kind] * chance.uniform(0.7, 1.3)
        heapq.heapreplace(free_at, end)
        events += [Event(start, place, State.RUNNING), Event(end, place, State.BUILT)]
    for share in (0.2, 0.5, 0.8):
        now = share * max(free_at)
        tally = Tally(outline(jobs, slots=4), sorted((e for e in events if e.time <= now), key=lambda e: e.time))
        assert seconds_left(tally, now) == pytest.approx(max(free_at) - now, rel=0.2)


def test_a_slow_download_says_nothing_of_other_jobs():
    jobs = [job(rule="download_corpus", kind="download_corpus", guess_s=10), job(guess_s=10)]
    assert seconds_left(Tally(outline(jobs), [Event(0, 0, State.RUNNING), Event(900, 0, State.BUILT)]), now=900) == 10


def test_an_overdue_job_still_has_time_left():
    assert seconds_left(Tally(outline([job(guess_s=1)]), [Event(0, 0, State.RUNNING)]), now=500) >= 50


def test_the_line_counts_no_time_for_what_a_fault_holds_up():
    jobs = [job(), job(guess_s=9999, needs=[0]), job(guess_s=9999, needs=[1]), job(guess_s=30), job(is_due=False)]
    tally = Tally(outline(jobs), [Event(0, 0, State.FAILED), Event(0, 3, State.RUNNING)])
    assert progress_line(tally, now=10) == "1 of 5 jobs built, 1 running, 1 failed, about 20 s left"


def test_durations_are_rounded_to_what_an_estimate_deserves():
    assert list(map(duration, (0.1, 99, 150.1, 9000, 300_000))) == ["1 s", "99 s", "3 min", "2.5 h", "3.5 days"]
