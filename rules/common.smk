# The validated config, and what all rules share.

import json
import os
import re
import sys
from pathlib import Path

from snakemake.settings.types import DeploymentMethod

# In a checkout, the package beside this workflow is the one that runs, also inside a conda environment.
if (SOURCE := Path(workflow.basedir, "workflow_scripts")).is_dir():
    sys.path.insert(0, str(SOURCE))

from sascf.dataset.conditions import CONDITIONS, CONVERTED, MIXTURE, REAL, SCENES, SPEECH, SPLITS
from sascf.errors import or_exit
from sascf.pipeline import scheduling
from sascf.pipeline.config import load_config
from sascf.pipeline.estimate import estimate
from sascf.pipeline.gpus import device_for_jobs, gpu_count
from sascf.pipeline.job import RESULTS_VARIABLE
from sascf.pipeline.layout import Layout
from sascf.pipeline.progress.hooks import Watcher
from sascf.pipeline.recipes import Recipes
from sascf.pipeline.resources import GPU_MEMORY_MB, GPU_THREADS, gpu_minutes, growing, shard_minutes, voice_minutes
from sascf.pipeline.run import Run
from sascf.pipeline.wiring import Wiring
from sascf.study.files import BEST_DETECTOR, SUMMARY

cfg = or_exit(lambda: load_config(config, workflow.overwrite_configfiles or ()))
layout = Layout(cfg.results)
wiring = Wiring(cfg, layout)
recipes = Recipes(cfg)
this_run = Run(cfg, [Path(file) for file in workflow.configfiles], lambda: workflow.dag_settings.targets)
TASKS, CODEC_TASK, RVC_TASK = list(cfg.tasks.values()), cfg.codec_task, cfg.conversion_task

scheduling.rerun_by_records(workflow, this_run)
watcher = Watcher(workflow, cfg)
if workflow.is_main_process:
    print(estimate(cfg), *or_exit(this_run.unchecked_corpora), sep="\n", file=sys.stderr)

IN_CONDA = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
GPUS = gpu_count(cfg.device, ask_torch=not IN_CONDA)
MACHINE = {"device": device_for_jobs(cfg.device, GPUS), "locks": layout.gpu_locks}
GPU_CODECS = CODEC_TASK.engine_codecs if GPUS else []
RVC_ON_GPU = bool(GPUS) and RVC_TASK.converter.uses_engine
CPU_ENV, MODEL_ENV = "../envs/cpu.yaml", "../envs/gpu.yaml" if GPUS else "../envs/cpu.yaml"
if GPUS and workflow.local_exec and "gpu" not in workflow.resource_settings.resources:
    workflow.register_resource("gpu", GPUS)

# `job LOG MODULE.FUNCTION ...` calls that function of sascf/pipeline/jobs/, as sascf/pipeline/job.py explains.
os.environ.update(SASCF_PYTHON="python" if IN_CONDA else sys.executable, SASCF_SOURCE=str(SOURCE))
os.environ[RESULTS_VARIABLE] = str(cfg.results)
shell.prefix(
    'set -euo pipefail; export PYTHONPATH="$SASCF_SOURCE${{PYTHONPATH:+:$PYTHONPATH}}"; '
    'job() {{ printf "%s\\0" "${{@:2}}" | "$SASCF_PYTHON" -P -m sascf.pipeline >"$1" 2>&1; }}; '
)


def recipe(stage):
    """The settings that shape a job's output. sascf/pipeline/recipes/ lists them, rule by rule."""
    return lambda wildcards: recipes.of(stage, **wildcards)


def options(**values):
    """What else a job is told, such as paths and the device. A value may be a function of the wildcards."""
    return lambda wildcards: json.dumps(
        {name: value(wildcards) if callable(value) else value for name, value in values.items()}, default=str
    )


def corpus_place(role):
    corpus = cfg.scenes if role == SCENES else cfg.corpora[role]  # a rule may name scenes that no job will read
    return {"folder": layout.corpus_folder(corpus), "checksums": layout.checksums(role)}


def weights_place(model):
    return {"folder": cfg.weights / model, "checksums": layout.checksums(model)}


def any_of(*names):
    """A pattern for these names. Without any, it matches nothing."""
    return "|".join(map(re.escape, names)) or "(?!)"


SPLIT_PATTERN = any_of(*SPLITS)


wildcard_constraints:
    codec=r"[^/]+",
    condition=any_of(*CONDITIONS, CONVERTED),
    features=r"[a-z]+",
    folder=r"\w+",
    lane=r"\d+",
    model=r"[\w-]+",
    name=rf"({SPLIT_PATTERN})-\d{{5}}",
    part=any_of(SPEECH, SCENES, MIXTURE),
    role=any_of(*cfg.corpora),
    slot=r"\d+",
    split=SPLIT_PATTERN,
    table=r"[a-z-]+",
    task=any_of(*cfg.tasks),


onstart:
    or_exit(lambda: this_run.start(scheduling.scheduled(workflow)))
    or_exit(watcher.start)
    if workflow.local_exec and not workflow.deployment_settings.deployment_method:
        scheduling.fork_local_jobs()


onsuccess:
    print(watcher.stop(), or_exit(this_run.succeed), sep="\n", file=sys.stderr)


onerror:
    print(watcher.stop(), *or_exit(this_run.fail), sep="\n", file=sys.stderr)
