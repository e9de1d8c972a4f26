"""Makes Snakemake rerun jobs by sascf's records, in place of file times and its own memory in `.snakemake/`.

Snakemake has no public way to ask for that. All use of its internals is in this module, and `pyproject.toml` caps its
version for it.
"""

import atexit
import shlex
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import Any

import psutil
from snakemake.benchmark import BenchmarkTimer
from snakemake.dag import DAG
from snakemake.jobs import Job
from snakemake.settings.enums import RerunTrigger

from sascf.errors import SascfError, or_exit
from sascf.pipeline.forking.starting import fork_server, forks_of
from sascf.pipeline.freshness import Freshness
from sascf.pipeline.run import Run, Scheduled
from sascf.pipeline.stages import STAGES

_snakemakes_decision = DAG.update_needrun
_snakemakes_timer = BenchmarkTimer.__init__
_DOWNLOADS = ("download_weights", "download_base", "backbone")  # the rules that fetch weights


def rerun_by_records(workflow: Any, run: Run) -> None:
    """Call this while the Snakefile is read. A job on a cluster node is only told to run, and needs no verdict."""
    if not workflow.is_main_process:
        return
    Job.output_mintime = property(_no_time)

    async def decide(dag: Any, create_inventory: bool = False) -> None:
        or_exit(lambda: _refuse_unsafe_options(workflow))
        workflow.dag_settings.rerun_triggers = frozenset([RerunTrigger.MTIME])  # which `_no_time` silences
        outdated = or_exit(lambda: [job for job in dag.jobs if _is_outdated(job, run.freshness)])
        dag.forcefiles.update(file for job in outdated for file in job.output)
        # Snakemake reruns all that lies behind a running job. Behind these, the records have already decided.
        settled = [job for job in dag.jobs if job.rule.name in STAGES and STAGES[job.rule.name].counts_by_content]
        readers = {job: dag.depending.pop(job) for job in settled if job in dag.depending}
        await _snakemakes_decision(dag)
        if lost := _lost_weights(dag, readers, run.freshness):
            dag.forcefiles.update(lost)
            await _snakemakes_decision(dag)
        dag.depending.update(readers)
        for job in dag.jobs:
            dag.reason(job).no_metadata = dag.reason(job).outdated_metadata = False
        if not workflow.dryrun and not any(dag.needrun_jobs()):  # no `onstart` will follow
            run.freshness.save()

    DAG.update_needrun = decide


@cache  # one server is enough for all the runs of a process
def fork_local_jobs() -> None:
    """Call this as the run starts. A job's benchmark file still measures its work, though that is not its child."""
    server = ExitStack()
    server.enter_context(fork_server())
    atexit.register(server.close)

    def start_timer(timer: Any, *arguments: Any) -> None:
        _snakemakes_timer(timer, *arguments)
        timer.main = _CommandWithForks(timer.pid)

    BenchmarkTimer.__init__ = start_timer


class _CommandWithForks(psutil.Process):
    def children(self, recursive: bool = False) -> list[psutil.Process]:
        own = super().children(recursive)
        return own + forks_of(own)


def _refuse_unsafe_options(workflow: Any) -> None:
    if workflow.execution_settings and workflow.execution_settings.no_hooks:
        raise SascfError("--no-hooks would skip the checks that keep a run from replacing your files. Leave it out.")
    if workflow.touch:  # it would look like a run whose jobs all wrote nothing, which costs the dataset its card
        raise SascfError(
            "--touch cannot make results current: sascf goes by their records, and never by file times. "
            "Use --dry-run to see what would be made again, and why."
        )


def _lost_weights(dag: Any, readers: Mapping[Any, Iterable[Any]], freshness: Freshness) -> list[Any]:
    """Deleted weights outdate nothing, but they must be fetched again for a job that is about to load them."""
    idle = [job for job in readers if job.rule.name in _DOWNLOADS and not dag.needrun(job)]
    awaited = [file for job in idle if any(map(dag.needrun, readers[job])) for file in job.output]
    return [file for file in awaited if freshness.is_out_of_reach(file)]


async def _no_time(_: Job) -> None:
    return None


def _is_outdated(job: Any, freshness: Freshness) -> bool:
    """Missing files are left to Snakemake, which makes them only if they are needed."""
    for file in job.output:
        if Path(file).exists():
            record = freshness.records.get(freshness.records.name_of(file))
            if record is None or record.recipe != job.params.recipe or not freshness.is_current(file):
                return True
    return False


def scheduled(workflow: Any) -> Scheduled:
    jobs = list(workflow.dag.needrun_jobs())
    return Scheduled(
        outputs=[Path(file) for job in jobs for file in job.output],
        wanted=[Path(file) for job in workflow.dag.jobs for file in job.output],
        logs=[Path(file) for job in jobs for file in job.log],
        timings=[Path(job.benchmark) for job in jobs if job.benchmark],
        gpu_queues=_gpu_queues(jobs),
    )


def _gpu_queues(jobs: list[Any]) -> dict[Path, list[list[str]]]:
    queues: dict[Path, list[list[str]]] = {Path(job.output[0]): [] for job in jobs if job.rule.name == "gpu_passes"}
    for job in sorted((job for job in jobs if job.rule.name == "gpu_pass"), key=lambda job: str(job.output)):
        _, _log, *words = shlex.split(job.shellcmd)
        queues[Path(job.input.staged)].append(words)
    return queues
