"""Small corpora, and builds of them: through Snakemake, or with the jobs in this process, which is quicker."""

import io
import json
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest import mock

import soundfile
import yaml
from snakemake.api import SnakemakeApi
from snakemake.executors.local import Executor
from snakemake.scheduling import greedy
from snakemake.settings import types as snakemake
from snakemake_interface_common.exceptions import WorkflowError

from sascf.dataset.manifest import listed_shards
from sascf.dataset.shards import read_rows
from sascf.pipeline.config import load_config
from sascf.pipeline.job import Job
from sascf.pipeline.layout import Layout
from sascf.pipeline.wiring import Wiring
from sascf.storage.digests import file_digest
from tests.signals import noise, save, voice

ROOT = Path(__file__).parent.parent
SPEAKERS = ("ann", "bob", "cat", "dan", "eve")


def write_corpora(folder, speakers=SPEAKERS, takes=3, rate=16000, scene_s=2):
    for number, speaker in enumerate(speakers):
        for take in range(takes):
            sound = voice(1.2 + 0.15 * take, rate, 100 + 27 * number, seed=10 * number + take)
            save(folder / "speech" / speaker / f"{take}.wav", sound, rate)
    for number in range(8):
        save(
            folder / "scenes" / ("park", "tram")[number % 2] / f"{number}.wav", noise(scene_s, rate, number, 0.02), rate
        )
    return {role: {"corpus": "folder", "path": str(folder / role)} for role in ("speech", "scenes")}


def small_config(folder, **changes):
    detection = {"models": ["logistic_regression"], "fine_models": [], "trials": 1, "resamples": 100}
    values = {"clips": 10, "codecs": ["OPUS"], "mix": {"seconds": 2}, "rvc": {"targets": 3, "clips": 6}}
    sources = {} if "speech" in changes else write_corpora(folder)
    return values | {"results": str(folder / "results"), "detection": detection} | sources | changes


class Built:
    """A finished run. `jobs` holds the rule and wildcards of each job that it ran."""

    def __init__(self, values, jobs):
        self.config, self.jobs = load_config(values), jobs
        self.layout = Layout(self.config.results)
        self.results, self.dataset, self.card = self.layout.results, self.layout.dataset, self.layout.card
        self.plan, self.report = self.layout.plan(self.config.codec_task), self.layout.report

    def ran(self, *rules):
        return sorted(" ".join(job) for job in self.jobs if not rules or job[0] in rules)

    def detectors(self, task):
        return self.layout.detectors / task

    def sample_file(self, task, features):
        return self.layout.sample(task, features)

    def feature_files(self, features, task):
        return Wiring(self.config, self.layout).feature_tables(self.config.tasks[task], [features])


def run_jobs(values, *targets, detectors=False, until=(), folder=None, each_rule_in_a_shell=False):
    """The real workflow, with each job's command called here in place of a shell. A job's error is raised.

    It runs in `folder`, or else in a new one. With `each_rule_in_a_shell`, a rule's first job runs as a user's does.
    """
    values = json.loads(json.dumps(values, default=str))
    config, jobs, errors, in_a_shell = load_config(values), [], [], Executor.cached_or_run
    targets = targets or (["report", "features"] if detectors else [task.target for task in config.tasks.values()])

    def call(executor, job, *arguments):
        if not job.shellcmd:  # a target
            return
        is_first = all(rule != job.rule.name for rule, *_ in jobs)
        jobs.append((job.rule.name, *job.wildcards))
        if each_rule_in_a_shell and is_first:
            return in_a_shell(executor, job, *arguments)
        try:
            Job.parse(shlex.split(job.shellcmd)[2:]).run(config.results)
        except Exception as error:
            errors.append(error)
            raise
        for file in filter(None, (job.log[0], job.benchmark)):
            Path(file).touch()

    # A fork server for each build would sit idle until the tests end.
    with mock.patch.object(Executor, "cached_or_run", call), mock.patch("sascf.pipeline.scheduling.fork_local_jobs"):
        try:
            _execute(values, "local", folder, targets=set(targets), until=set(until))
        except WorkflowError as error:
            raise (errors or [error])[0] from None
    return Built(values, jobs)


def dry_run(values, *targets, folder=None, cores=1):
    """Snakemake's jobs that a run would start, without those of the targets' own rules."""
    values = json.loads(json.dumps(values, default=str))
    return _execute(values, "dryrun", folder, cores, targets=set(targets))


def _execute(values, executor, folder, cores=1, **selection):
    output = snakemake.OutputSettings(quiet={snakemake.Quietness.ALL})
    with tempfile.TemporaryDirectory() as new_folder, SnakemakeApi(output) as api:
        settings = snakemake.ResourceSettings(cores=cores), snakemake.ConfigSettings(config=values)
        rules = api.workflow(*settings, snakefile=ROOT / "Snakefile", workdir=Path(folder or new_folder))
        rules.dag(snakemake.DAGSettings(**selection)).execute_workflow(
            executor=executor,
            execution_settings=snakemake.ExecutionSettings(keep_metadata=False, ignore_incomplete=True, lock=False),
            scheduling_settings=snakemake.SchedulingSettings(scheduler="greedy", max_jobs_per_timespan=None),
            scheduler_settings=greedy.SchedulerSettings(),
        )
        return [job for job in rules._workflow.dag.needrun_jobs(exclude_finished=False) if job.is_shell]


def rows_of(dataset, condition, codec=None):
    entries = [e for e in listed_shards(dataset) if e.condition == condition and codec in (None, e.codec)]
    return [row | {"split": entry.split} for entry in entries for row in read_rows(entry.path)]


def sound_of(row):
    return soundfile.read(io.BytesIO(row["audio"]))[0]


def digests_of(folder):
    return {str(path.relative_to(folder)): file_digest(path) for path in sorted(folder.rglob("*")) if path.is_file()}


def sascf(*words, **options):
    """The command, in a process of its own. A traceback is always a fault."""
    command = [sys.executable, "-m", "sascf", *map(str, words)]
    result = subprocess.run(command, capture_output=True, **{"text": True, **options})
    assert "Traceback" not in str(result.stderr), result.stderr
    return result


def workflow_words(folder, values, *words):
    (folder / "mine.yaml").write_text(yaml.safe_dump(values))
    return ["run", *words, "--cores", "2", "--configfile", "mine.yaml"]


def workflow(folder, values, *words, last=(), succeeds=True, env=None):
    result = sascf(*workflow_words(folder, values, *words), *last, cwd=folder, env=os.environ | (env or {}))
    assert (result.returncode == 0) == succeeds, result.stdout[-3000:] + result.stderr[-5000:]
    return result.stdout + result.stderr
