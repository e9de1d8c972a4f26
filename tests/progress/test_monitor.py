"""What a run prints."""

import io
import time

import pytest

from sascf.pipeline.layout import Layout
from sascf.pipeline.progress.console import Console
from sascf.pipeline.progress.journal import State
from sascf.pipeline.progress.monitor import Monitor, Shown
from tests.progress.outlines import job, outline


class Terminal(io.StringIO):
    def isatty(self):
        return True

    def screen(self):
        return [line.rpartition("\r\x1b[K")[2] for line in self.getvalue().split("\n")]


@pytest.fixture
def watched(tmp_path, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")

    def start(**changes):
        jobs = [job(name=f"mix {n}" + "x" * 99, log=f"{n}.log") for n in range(2)]
        terminal = Terminal()
        monitor = Monitor(
            Layout(tmp_path), outline(jobs, started=time.time(), **changes), Console(terminal), Shown.PROGRESS
        )
        for place in range(2):
            monitor.job_submitted(place)
        return monitor, terminal

    return start


def test_a_terminal_keeps_one_line_beneath_each_remark_once(watched, tmp_path):
    monitor, terminal = watched()
    monitor.tick()
    for name in ("0.log", "1.log"):
        (tmp_path / name).write_text("3 clips were clipped\n\r 10%|#\r 20%|##\nhalf a li")
    for _ in range(3):
        monitor.tick()
    remark, line = terminal.screen()
    assert (
        remark == "3 clips were clipped" and line.startswith("0 of 2 jobs built, 2 running, about") and len(line) < 80
    )
    monitor.stop()
    assert terminal.screen() == [remark, ""]


def test_a_log_gets_few_lines_even_over_days():
    console = Console(log := io.StringIO())
    for second in range(0, 2 * 86400, 5):
        if console.wants_line(second):
            console.show_line("line", second, detail="detail")
    assert 96 < len(log.getvalue().splitlines()) < 130 and set(log.getvalue().split("\n")) == {"line", ""}


def test_a_talkative_job_is_cut_short_and_controls_no_terminal(watched, tmp_path):
    monitor, terminal = watched()
    (tmp_path / "0.log").write_text("".join(f"\x1b[2Jclip {n}\n" for n in range(500)))
    monitor.job_finished(0)
    assert terminal.screen()[9:] == ["\\x1b[2Jclip 9", f"The rest is in {tmp_path / '0.log'}", ""]


def test_a_job_that_dies_without_a_word_gets_an_explanation(watched, tmp_path):
    monitor, _ = watched()
    (tmp_path / "0.log").write_text("Loading")
    monitor.job_failed(0, "")
    assert "want of memory" in monitor.tally.jobs[0].message and monitor.tally.jobs[0].message.endswith("Loading")


def test_a_clusters_job_is_queued_until_its_log_appears(watched, tmp_path):
    monitor, _ = watched(on_cluster=True)
    (tmp_path / "1.log").touch()
    monitor.tick()
    assert [each.state for each in monitor.tally.jobs] == [State.QUEUED, State.RUNNING]
