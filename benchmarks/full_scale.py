"""The full preset's dry run, plan and study, the last on generated feature tables of the full size."""

import argparse
import json
import os
import resource
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import yaml

from benchmarks.common import header, row, seconds
from sascf.cli.run import workflow_folder
from sascf.corpora.recordings import Recording
from sascf.dataset.conditions import label_of
from sascf.dataset.tasks.codec.plan import Clip, divide, make_plan
from sascf.dataset.windows import Windows
from sascf.features.sets import FEATURE_SETS
from sascf.features.tables import FORMAT
from sascf.pipeline.config import Config, load_config
from sascf.pipeline.layout import Layout
from sascf.pipeline.wiring import Wiring
from sascf.storage.tables import read_table
from sascf.study.steps import write_conclusion, write_sample, write_trial

BLOCKS_PER_CLIP = 15


def write_tables(config: Config, plan: list[Clip], features: str) -> int:
    """The fine tables hold only the clips that a sample could draw, or they would fill 45 GB."""
    columns, random, total = FEATURE_SETS[features].columns, np.random.default_rng(0), 0
    portions = dict(zip(config.codec_task.portions.values(), divide(plan, config.shard_size), strict=True))
    for shard in config.codec_task.shards:
        clips, names = (
            portions[shard.portion],
            {"condition": shard.condition, "codec": shard.codec, "name": shard.portion.name},
        )
        clips = clips[: len(clips) // (1 if features == "study" else 2 if shard.codec == "real" else 30) + 1]
        clip_of, number = np.divmod(np.arange(len(clips) * BLOCKS_PER_CLIP), BLOCKS_PER_CLIP)
        label = label_of(shard.condition, shard.codec)
        values = random.standard_normal((len(columns), len(number)), np.float32) + np.float32(0.1 * label)
        table = {
            name: pa.array([getattr(clip.labels, name) for clip in clips]).take(clip_of)
            for name in ("id", "scene", "speaker", "location")
        }
        table["key"] = pa.array([f"{shard}{clip.labels.id}" for clip in clips]).take(clip_of)
        same = {
            "split": shard.portion.split,
            "condition": shard.condition,
            "codec": shard.codec,
            "target": "",
            "channel": "",
        }
        table |= {name: pa.repeat(value, len(number)) for name, value in (same | {"label": label}).items()}
        table |= {"block": number, "speech": number < 7, "weight": np.ones(len(number), np.float32)}
        path = Layout(config.results).feature_table(features, **names)
        path.parent.mkdir(parents=True, exist_ok=True)
        stamp = {"format": FORMAT, "features": features, "version": 1, "shard": names}
        stamped = pa.table(table | dict(zip(columns, values, strict=True)), metadata={"sascf": json.dumps(stamp)})
        pq.write_table(stamped, path, use_dictionary=list(same), compression="none")
        total += len(number)
    return total


def measured(step: Callable[[], object]) -> tuple[float, int]:
    """Its seconds, and the peak megabytes of the process that ran it."""
    return seconds(step), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10


def study_steps(config: Config, plan: list[Clip]) -> dict[str, Callable[[], object]]:
    layout, task, settings = Layout(config.results), config.codec_task, config.detection
    wiring, folds = Wiring(config, layout), {clip.labels.id: clip.fold for clip in plan}
    samples = {features: layout.sample(task.name, features) for features in settings.feature_sets}
    trials = {entrant: layout.trial(task.name, *entrant) for entrant in settings.entrants}
    steps: dict[str, Callable[[], object]] = {}
    for features, sample in samples.items():
        tables = wiring.feature_tables(task, [features])
        steps[f"sample {features}"] = partial(
            write_sample, tables, sample, features=features, folds=folds, max_blocks=settings.max_blocks, seed=0
        )
    for (features, model), trial in trials.items():
        steps[f"trial {features} {model}"] = partial(
            write_trial, samples[features], trial, features=features, model=model, settings=settings, seed=0
        )
    steps["detector"] = partial(
        write_conclusion,
        layout.detectors / task.name,
        samples=samples,
        trials=list(trials.values()),
        test_tables={features: wiring.feature_tables(task, [features], "test") for features in samples},
        trained_on="noise",
        for_real_use=False,
        settings=settings,
        seed=0,
    )
    return steps


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("meta", type=Path, help="TAU's meta.csv, with all 14,400 rows")
    parser.add_argument("folder", type=Path, help="scratch space, of 6 GB")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    header("Step", "Seconds", "Peak MB")
    dry_run = [sys.executable, "-m", "sascf", "run", "--dry-run", "--configfile", "presets/sascf.yaml"]
    taken = seconds(lambda: subprocess.run(dry_run, cwd=options.folder, check=True, capture_output=True))
    row("dry run", taken, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> 10)

    values = yaml.safe_load((workflow_folder() / "presets/sascf.yaml").read_text()) | {"results": options.folder}
    values["detection"] |= {"trials": 1, "folds": 2}  # these set the time, but not the memory
    config, plan = load_config(values), []
    speech = [Recording(f"p{n % 109}/{n}.wav", f"p{n % 109}", "", 170_000, 48000, "") for n in range(44_242)]
    scenes = [
        Recording(clip["filename"], clip["scene_label"], clip["identifier"], 480_000, 48000, "")
        for clip in read_table(options.meta, ["filename"])
    ]
    windows = Windows(10, 0, speech_levels=None, scene_levels=None)  # none is long enough to be read
    make = partial(make_plan, speech, scenes, clips=15_109, shares=config.splits.shares, seed=0, windows=windows)
    row(f"plan of 44,242 × {len(scenes):,}", seconds(lambda: plan.extend(make())), "")
    for features in config.detection.feature_sets:
        row(f"generated {write_tables(config, plan, features):,} blocks of {features} features", "", "")
    os.environ["OMP_NUM_THREADS"] = "1"
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as jobs:  # a process each, as in a run
        for name, step in study_steps(config, plan).items():
            row(name, *jobs.submit(measured, step).result())


if __name__ == "__main__":
    main()
