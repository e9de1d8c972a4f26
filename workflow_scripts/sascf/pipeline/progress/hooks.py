"""Connects the monitor to Snakemake, whose log records say what each job does.

Like `pipeline/scheduling.py`, this relies on Snakemake's internals.
"""

import logging
import socket
import sys
import time
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any

from snakemake.io import is_flagged
from snakemake.logging import logger
from snakemake.settings.enums import Quietness
from snakemake_interface_logger_plugins.common import LogEvent

from sascf.pipeline.config import Config
from sascf.pipeline.layout import Layout
from sascf.pipeline.progress import wording
from sascf.pipeline.progress.console import Console
from sascf.pipeline.progress.folder import is_alive, latest_run
from sascf.pipeline.progress.guesses import guess_seconds, kind_of
from sascf.pipeline.progress.journal import Outline, PlannedJob
from sascf.pipeline.progress.monitor import Monitor, Shown
from sascf.report.timings import read_timing

_NOTHING_TO_DO = "Nothing to be done"
_INTERRUPTED = ("Terminating processes on user request", "Will exit after finishing currently running jobs")
_ROUTINE_EVENTS = (LogEvent.WORKFLOW_STARTED, LogEvent.RESOURCES_INFO, LogEvent.RUN_INFO, LogEvent.JOB_ERROR)
_ROUTINE_STARTS = (
    "Assuming unrestricted",
    "Building DAG",
    "Using shell",
    "Conda environments: ignored",
    "Elapsed time",
)
# The summary of a failed run says these better.
_ECHOES_OF_A_FAULT = ("CalledProcessError", "Exiting because a job", "At least one job did not complete")


class Watcher(logging.Handler):
    """Make one while the Snakefile is read. It also keeps Snakemake's routine messages off the screen."""

    def __init__(self, workflow: Any, config: Config) -> None:
        super().__init__()
        self._workflow, self._config, self._layout = workflow, config, Layout(config.results)
        self._monitor: Monitor | None = None
        self._places: dict[int, int] = {}  # in the outline, by Snakemake's job id
        self._is_interrupted = False
        if workflow.is_main_process:
            for handler in logger.handlers:
                if handler.name == "DefaultStreamHandler":  # the log under .snakemake/ keeps everything
                    handler.addFilter(self._is_for_the_screen)
            logger.addHandler(self)

    def start(self) -> None:
        """Call this once the run holds the results folder."""
        self._workflow.scheduler.print_progress = True  # or `--quiet` would hide from us that jobs finish
        self._monitor = Monitor(self._layout, self._outline(), Console(sys.stderr), self._shown)
        self._monitor.start()

    def stop(self) -> str:
        """Returns how the run ended, for the user."""
        assert self._monitor
        monitor, self._monitor = self._monitor, None
        monitor.stop()
        tally = monitor.tally
        took = wording.duration(tally.last_heard - tally.outline.started)
        if tally.is_complete:
            return f"Ran {wording.counted(sum(job.is_due for job in tally.outline.jobs), 'job')} in {took}."
        how = "Interrupted" if self._is_interrupted else "Stopped"
        heading = f"{how} after {took}, with {wording.jobs_built(tally)}."
        return "\n".join([heading, *wording.faults(tally, self._layout.results), wording.way_on(tally)])

    def close(self) -> None:
        if self._monitor:  # Snakemake is ending with an exception, and so without a hook
            self._monitor.stop()
        super().close()

    def emit(self, record: logging.LogRecord) -> None:
        fields, text = vars(record), str(record.msg)
        event = fields.get("event")
        if text.startswith(_INTERRUPTED):
            self._is_interrupted = True
        elif text.startswith(_NOTHING_TO_DO) and self._is_real_run:
            self._supersede_unfinished_run()
        elif self._monitor is None:
            return
        elif event == LogEvent.JOB_INFO and fields["jobid"] in self._places:
            self._monitor.job_submitted(self._places[fields["jobid"]])
        elif event == LogEvent.JOB_FINISHED and fields["job_id"] in self._places:
            self._monitor.job_finished(self._places[fields["job_id"]])
        elif event == LogEvent.JOB_ERROR and fields["jobid"] in self._places and not self._is_interrupted:
            self._monitor.job_failed(self._places[fields["jobid"]], fields["rule_msg"] or "")

    @property
    def _is_real_run(self) -> bool:
        return not self._workflow.output_settings.dryrun

    @property
    def _wants_full_output(self) -> bool:
        output = self._workflow.output_settings
        options = (output.printshellcmds, output.verbose, output.debug_dag, output.show_failed_logs)
        return any(options) or bool(output.log_handler_settings)

    @property
    def _shown(self) -> Shown:
        quiet = self._workflow.output_settings.quiet or ()
        if Quietness.ALL in quiet:
            return Shown.NOTHING
        return Shown.REMARKS if self._wants_full_output or Quietness.PROGRESS in quiet else Shown.PROGRESS

    def _is_for_the_screen(self, record: logging.LogRecord) -> bool:
        if self._is_real_run and not self._wants_full_output and self._is_routine(record):
            return False
        if monitor := self._monitor:
            monitor.make_room()
        return True

    def _is_routine(self, record: logging.LogRecord) -> bool:
        text = str(record.msg)
        if vars(record).get("event") in _ROUTINE_EVENTS or text.startswith(_ROUTINE_STARTS):
            return True
        if record.levelno >= logging.WARNING:
            return bool(self._places) and any(echo in text for echo in _ECHOES_OF_A_FAULT)
        return self._monitor is not None and not text.startswith(_INTERRUPTED)

    def _supersede_unfinished_run(self) -> None:
        """With a failing codec taken out of the config, there may be nothing to do. Its fault is then history."""
        earlier = latest_run(self._layout)
        if earlier and not earlier.is_complete and not is_alive(earlier, self._layout, time.time()):
            outline = self._outline()
            if outline.targets == earlier.outline.targets:
                Monitor(self._layout, outline, Console(sys.stderr), Shown.NOTHING).stop()

    def _outline(self) -> Outline:
        workflow, dag = self._workflow, self._workflow.dag
        needs = {job: list(dag.job_dependencies(job)) for job in dag.jobs}
        jobs = [job for job in TopologicalSorter(needs).static_order() if job.log]  # a target has no log, and no work
        self._places = {job.jobid: place for place, job in enumerate(jobs)}
        on_cluster = not workflow.local_exec
        return Outline(
            started=time.time(),
            host=socket.gethostname(),
            targets=sorted(map(str, workflow.dag_settings.targets)) or ["all"],
            on_cluster=on_cluster,
            slots=workflow.nodes if on_cluster else workflow.cores,
            gpus=0 if on_cluster else _gpus_of(workflow),
            jobs=[self._planned(job, [self._places[need.jobid] for need in needs[job]]) for job in jobs],
        )

    def _planned(self, job: Any, needs: list[int]) -> PlannedJob:
        results, work = self._layout.results, self._layout.work
        rule, wildcards, is_due = job.rule.name, job.wildcards_dict, self._workflow.dag.needrun(job)
        outputs = [Path(file) for file in job.output if not is_flagged(file, "temp")]
        timing = read_timing(rule, Path(job.benchmark)) if job.benchmark and not is_due else None
        gpus = job.resources.get("gpu", 0)
        return PlannedJob(
            rule=rule,
            name=" ".join([rule, *wildcards.values()]),
            kind=kind_of(rule, wildcards),
            log=str(Path(job.log[0]).relative_to(results)),
            products=[str(path.relative_to(results)) for path in outputs if not path.is_relative_to(work)],
            needs=needs,
            is_due=is_due,
            guess_s=round(guess_seconds(self._config, rule, wildcards, on_gpu=bool(gpus)), 2),
            earlier_s=timing.seconds if timing else None,
            threads=job.threads,
            gpus=gpus,
        )


def _gpus_of(workflow: Any) -> int:
    return workflow.global_resources["gpu"].value if "gpu" in workflow.global_resources else 0
