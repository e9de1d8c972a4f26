"""The full preset's dry run, plan and study, the last on generated feature tables of the full size."""

from __future__ import annotations

import argparse
import json
import os
import resource
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import yaml

from benchmarks.common import header, row, seconds
from sascf.cli.run import workflow_folder
from sascf.corpora.recordings import Recording
from sascf.dataset.conditions import CONDITIONS
from sascf.dataset.plan import Clip, clips_of, make_plan, save_plan
from sascf.features.sets import FEATURE_SETS
from sascf.features.tables import FORMAT
from sascf.pipeline.build import SETTINGS_VARIABLE, Build
from sascf.pipeline.config import load_config
from sascf.storage.files import read_json
from sascf.storage.tables import read_table

BLOCKS_PER_CLIP = 15


def write_tables(build: Build, plan: list[Clip], features: str) -> int:
    """The fine tables hold only the clips that a sample could draw, or they would fill 45 GB."""
    columns, random, total = FEATURE_SETS[features].columns, np.random.default_rng(0), 0
    for shard in build.shards("codec"):
        clips = clips_of(plan, shard.split, shard.number, build.config.shard_size)
        clips = clips[: len(clips) // (1 if features == "study" else 2 if shard.codec == "real" else 30) + 1]
        clip_of, number = np.divmod(np.arange(len(clips) * BLOCKS_PER_CLIP), BLOCKS_PER_CLIP)
        label = CONDITIONS[shard.condition].label
        values = random.standard_normal((len(columns), len(number)), np.float32) + np.float32(0.1 * label)
        table = {
            name: pa.array([getattr(c, name) for c in clips]).take(clip_of)
            for name in ("id", "scene", "speaker", "location")
        }
        table["key"] = pa.array([f"{shard.file}{clip.id}" for clip in clips]).take(clip_of)
        same = {"split": shard.split, "condition": shard.condition, "codec": shard.codec, "target": "", "channel": ""}
        table |= {name: pa.repeat(value, len(number)) for name, value in (same | {"label": label}).items()}
        table |= {"block": number, "speech": number < 7, "weight": np.ones(len(number), np.float32)}
        path = build.feature_file(features, shard)
        path.parent.mkdir(parents=True, exist_ok=True)
        stamp = {"format": FORMAT, "features": features, "version": 1, "shard": shard._asdict()}
        stamped = pa.table(table | dict(zip(columns, values, strict=True)), metadata={"sascf": json.dumps(stamp)})
        pq.write_table(stamped, path, use_dictionary=list(same), compression="none")
        total += len(number)
    return total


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
    build, plan = Build(load_config(values)), []
    speech = [Recording(f"p{n % 109}/{n}.wav", f"p{n % 109}", "", 170_000, 48000, 0) for n in range(44_242)]
    scenes = [
        Recording(r["filename"], r["scene_label"], r["identifier"], 1, 1, 0)
        for r in read_table(options.meta, ["filename"])
    ]
    shares = build.config.splits.model_dump()
    row(
        f"plan of 44,242 × {len(scenes):,}",
        seconds(lambda: plan.extend(make_plan(speech, scenes, 15_109, shares, 0))),
        "",
    )
    save_plan(build.plan, plan)
    settings = build.config.detection
    for features in settings.feature_sets:
        row(f"generated {write_tables(build, plan, features):,} blocks of {features} features", "", "")
    jobs = [("sample", "codec", name) for name in settings.feature_sets]
    for job in (*jobs, *(("trial", "codec", *entrant) for entrant in settings.entrants), ("detector", "codec")):
        env = os.environ | {SETTINGS_VARIABLE: build.config.model_dump_json(), "OMP_NUM_THREADS": "1"}
        command = [sys.executable, "-m", "sascf.pipeline.job", f"study.{job[0]}", *job[1:]]
        subprocess.run(command, env=env, check=True, stdout=subprocess.DEVNULL)
        timing = read_json(build.timings / f"{'.'.join(job)}.json")
        row(" ".join(job), timing["seconds"], timing["megabytes"])


if __name__ == "__main__":
    main()
