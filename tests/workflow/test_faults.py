import os
import random
import re
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path
from unittest import mock

import pytest

from sascf.pipeline.foresight import sources as foresight
from tests.builds import digests_of, run_jobs, sascf, small_config, workflow, workflow_words

STAGES = (  # a run is killed in the jobs that follow each of these
    [],
    ["plan", "rvc_plan"],
    ["genuine_pass", "rvc_analyse"],
    ["codec_pass", "rvc_convert"],
    ["card"],
    ["extract"],
    ["trial"],
)


def run_and_kill(words, folder, pause_s):
    """Kill the whole run soon after its first job. Returns the shards that it reported as finished."""
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    log = ""
    with subprocess.Popen(words, cwd=folder, start_new_session=True, **output) as process:
        for line in process.stdout:
            log += line
            if re.match(r"\d+ of \d+ steps", line):
                break
        time.sleep(pause_s)
        assert process.poll() is None, log
        os.killpg(process.pid, signal.SIGKILL)
    started = re.findall(r"output: (\S*/dataset/\S*parquet)\n.*\n +jobid: (\d+)", log)
    return [Path(file) for file, job in started if f"Finished jobid: {job} " in log]


def test_a_build_survives_being_killed(tmp_path, command):
    values = small_config(tmp_path, conditions=["M_rr", "M_ff", "m_f"], clips=6)
    calm = run_jobs(values | {"results": str(tmp_path / "calm")})
    dataset, chance, finished = tmp_path / "results/dataset", random.Random(0), {}
    words = [sys.executable, "-m", "sascf", *workflow_words(tmp_path, values, "--printshellcmds")]
    for rules in STAGES:
        if rules:  # the way to the next kill is quicker in this process
            run_jobs(values, "all", until=rules, folder=tmp_path)
        for shard in [*dataset.rglob("*.parquet"), *run_and_kill(words, tmp_path, chance.uniform(0, 0.3))]:
            finished.setdefault(shard, shard.stat().st_mtime_ns)
    workflow(tmp_path, values)
    assert digests_of(dataset) == digests_of(calm.dataset) and command("verify", dataset)[0] == 0
    assert finished and finished == {path: path.stat().st_mtime_ns for path in finished}


@pytest.mark.parametrize("file", ["dataset/M_fr/OPUS/train-00000.parquet", "work/passes/OPUS/speech-train-00000.zip"])
def test_a_full_disk_leaves_no_partial_file(tmp_path, file):
    values = small_config(tmp_path, conditions=["M_fr"], rvc={"enabled": False})
    build = run_jobs(values)
    before = digests_of(build.dataset)
    (build.results / file).unlink()
    result = sascf(
        *workflow_words(tmp_path, values, build.results / file),
        cwd=tmp_path,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000)),
    )
    assert result.returncode == 1 and re.search(r"train-00000.*free disk space", result.stderr[-2000:])
    assert not (build.results / file).exists() and not list(build.results.rglob("*.partial"))
    assert digests_of(run_jobs(values).dataset) == before


def test_a_job_opens_few_files_however_small_the_shards(tmp_path):
    values = small_config(tmp_path, conditions=["M_rr"], clips=40, shard_size=1, rvc={"enabled": False})
    build = run_jobs(values)
    shard = build.dataset / "M_rr/real/train-00027.parquet"
    content = shard.read_bytes()
    shard.unlink()
    output = workflow(tmp_path, values, shard, "--printshellcmds")
    assert shard.read_bytes() == content and len(set(re.findall(r"[\w-]+\.zip", output))) == 4


def test_a_pass_does_not_list_its_corpus(tmp_path, monkeypatch):
    values = small_config(tmp_path, conditions=["M_fr"], rvc={"enabled": False})
    run_jobs(values, "plan")
    monkeypatch.setattr("sascf.pipeline.jobs.sources.list_corpus", None)
    listed, list_corpus = [], foresight.list_corpus
    monkeypatch.setattr(foresight, "list_corpus", lambda *given: listed.append(given[2]) or list_corpus(*given))
    monkeypatch.setattr(os, "scandir", mock.Mock(wraps=os.scandir))
    assert len(run_jobs(values).ran("genuine_pass", "codec_pass")) == 6
    walks = [call for call in os.scandir.call_args_list if call.args[0] in (tmp_path / "speech", tmp_path / "scenes")]
    assert len(walks) == len(listed) == 4  # each corpus, as the run starts and as it ends
