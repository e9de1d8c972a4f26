# The validated config, and what all rules share.

import os
import sys
from pathlib import Path

from snakemake.settings.types import DeploymentMethod

# In a checkout, the package beside this workflow is the one that runs, also inside a conda environment.
if (SOURCE := Path(workflow.basedir, "workflow_scripts")).is_dir():
    sys.path.insert(0, str(SOURCE))

from sascf.pipeline.build import SETTINGS_VARIABLE
from sascf.pipeline.build import Build
from sascf.pipeline.build import Shard
from sascf.codecs.registry import CODECS
from sascf.pipeline import lifecycle
from sascf.dataset.conditions import CONDITIONS
from sascf.pipeline.config import load_config
from sascf.pipeline.estimate import estimate
from sascf.errors import SascfError
from sascf.pipeline.gpus import gpu_count
from sascf.pipeline.recipes import Recipes


def or_exit(action, *arguments):
    try:
        return action(*arguments)
    except SascfError as error:
        sys.exit(f"Error: {error}")


build = Build(or_exit(load_config, config))
recipes = Recipes(build)
os.environ[SETTINGS_VARIABLE] = build.config.model_dump_json()
if workflow.is_main_process:
    print(estimate(build), file=sys.stderr)

GPUS = gpu_count(build.config.device)
CPU_ENV, MODEL_ENV = "../envs/cpu.yaml", "../envs/gpu.yaml" if GPUS else "../envs/cpu.yaml"
if GPUS and workflow.local_exec and "gpu" not in workflow.resource_settings.resources:
    workflow.register_resource("gpu", GPUS)

# `job LOG MODULE.FUNCTION WILDCARD...` calls that function of sascf/commands/jobs/.
IN_CONDA = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
os.environ.update(SASCF_PYTHON="python" if IN_CONDA else sys.executable, SASCF_SOURCE=str(SOURCE))
shell.prefix(
    'set -euo pipefail; export PYTHONPATH="$SASCF_SOURCE${{PYTHONPATH:+:$PYTHONPATH}}"; '
    'job() {{ "$SASCF_PYTHON" -P -m sascf.pipeline.job "${{@:2}}" 2>&1 | tee "$1"; }}; '
)


def growing(amount):
    """A resource that grows with each retry."""
    return lambda wildcards, attempt: round(attempt * (amount(wildcards) if callable(amount) else amount))


def shard_of(wildcards):
    return Shard(wildcards.condition, wildcards.codec, wildcards.name)


wildcard_constraints:
    codec="|".join([*CODECS, "real", "RVC", "KNN"]),
    condition="|".join([*CONDITIONS, "rvc"]),
    corpus="vctk|tau",
    feature_set=r"[a-z-]+",
    model=r"\w+",
    name=r"(train|validation|test)-\d{5}",
    part="speech|scenes|mixture",
    role="speech|scenes|rvc_speech",
    slot=r"\d+",
    task="codec|rvc",


onstart:
    or_exit(lifecycle.start, recipes)


onsuccess:
    print(lifecycle.summary(build), file=sys.stderr)


onerror:
    print(lifecycle.failures(build), file=sys.stderr)
