import os
import random
import re
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from sascf.pipeline.build import SETTINGS_VARIABLE
from tests.builds import digests_of, run_jobs, small_config, workflow, workflow_words

KILLS = 20


def run_and_kill(words, folder, share, pause_s):
    """Kill the whole run soon after this share of its jobs. Returns the shards that it reported as finished."""
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    log = ""
    with subprocess.Popen(words, cwd=folder, start_new_session=True, **output) as process:
        for line in process.stdout:
            log += line
            if (steps := re.match(r"(\d+) of (\d+) steps", line)) and int(steps[1]) >= share * int(steps[2]) - 1:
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
    words = [sys.executable, "-m", "sascf", *workflow_words(tmp_path, values)]
    for left in range(KILLS, 0, -1):  # equal shares of the remaining jobs, so that the kills reach every stage
        for shard in run_and_kill(words, tmp_path, 1 / (left + 2), chance.uniform(0, 0.3)):
            finished.setdefault(shard, shard.stat().st_mtime_ns)
    workflow(tmp_path, values)
    assert digests_of(dataset) == digests_of(calm.dataset) and command("verify", dataset)[0] == 0
    assert finished and finished == {path: path.stat().st_mtime_ns for path in finished}


@pytest.mark.parametrize("job", ["shards.shard M_fr OPUS", "codecs.codec_pass OPUS speech"])
def test_a_full_disk_leaves_no_partial_file(tmp_path, job):
    build = run_jobs(small_config(tmp_path, conditions=["M_fr"], rvc={"enabled": False}))
    before = digests_of(build.results)
    result = subprocess.run(
        [sys.executable, "-m", "sascf.pipeline.job", *job.split(), "train-00000"],
        env=os.environ | {SETTINGS_VARIABLE: build.config.model_dump_json()},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000)),
        capture_output=True,
        text=True,
    )
    assert result.returncode == 1 and "train-00000" in result.stderr and "free disk space" in result.stderr
    after = {name: digest for name, digest in digests_of(build.results).items() if "errors" not in name}
    assert "Traceback" not in result.stderr and after == before
