"""Small corpora, and builds of them: through Snakemake, or by calling the jobs in this process, which is quicker."""

import os
import subprocess
import sys

import yaml

from sascf.dataset.conditions import REAL
from sascf.dataset.manifest import listed_shards
from sascf.dataset.shards import read_rows
from sascf.pipeline.build import Build
from sascf.pipeline.config import load_config
from sascf.pipeline.jobs import cards, codecs, corpora, features, report, shards, study, voices
from sascf.storage.digests import file_digest
from tests.signals import noise, save, voice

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


def run_jobs(values, *, detectors=False):
    build = Build(load_config(values))
    build.work.mkdir(parents=True, exist_ok=True)
    for role in {role for task in build.tasks for role in build.roles(task)}:
        corpora.scan(build, role)
    corpora.plan(build)
    for codec in build.codecs:
        if build.health_of(codec):
            codecs.health(build, codec)
    for name in build.shard_names("codec"):
        for part in ("speech", "scenes"):
            codecs.genuine_pass(build, part, name)
    for shard in build.shards("codec"):
        for part, files in build.parts_of(shard).items():
            if not files[-1].exists():
                codecs.codec_pass(build, shard.codec, part, shard.name)
        shards.shard(build, *shard)
    if "rvc" in build.tasks:
        voices.rvc_plan(build)
        for job, codec in ((voices.analyse, REAL), (voices.convert, "fake")):
            for slot in range(len(build.rvc_parts_of(codec))):
                job(build, str(slot))
        for shard in build.shards("rvc"):
            voices.rvc_shard(build, shard.codec, shard.name)
    for task in build.tasks:
        cards.card(build, task)
    if detectors:
        _run_detection(build)
    return build


def _run_detection(build):
    settings = build.config.detection
    for task in build.studied_tasks:
        for table in settings.feature_tables:
            for shard in build.shards(task):
                features.extract(build, table, *shard)
        for name in settings.feature_sets:
            study.sample(build, task, name)
        for entrant in settings.entrants:
            study.trial(build, task, *entrant)
        study.detector(build, task)
    report.page(build)


def rows_of(dataset, condition, codec=None):
    entries = [e for e in listed_shards(dataset) if e.condition == condition and codec in (None, e.codec)]
    return [row | {"split": entry.split} for entry in entries for row in read_rows(entry.path)]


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


def workflow(folder, values, *words, succeeds=True, env=None):
    result = sascf(*workflow_words(folder, values, *words), cwd=folder, env=os.environ | (env or {}))
    assert (result.returncode == 0) == succeeds, result.stdout[-3000:] + result.stderr[-5000:]
    return result.stdout + result.stderr
