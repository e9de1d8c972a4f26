import os
import random
import resource
import signal
import subprocess
import sys
import time

import pytest

from sascf.build import SETTINGS_VARIABLE
from tests.builds import digests_of, run_jobs, small_config, workflow, workflow_words

KILLS = 20


def test_a_build_survives_being_killed(tmp_path, command):
    values = small_config(tmp_path, conditions=["M_rr", "M_ff", "m_f"], clips=6)
    calm = run_jobs(values | {"results": str(tmp_path / "calm")})
    dataset, chance, finished = tmp_path / "results/dataset", random.Random(0), {}
    words = [sys.executable, "-m", "sascf", *workflow_words(tmp_path, values, "--quiet", "rules")]
    for kill in range(KILLS):
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        with subprocess.Popen(words, cwd=tmp_path, start_new_session=True, **output) as process:
            left = 0
            for (
                line
            ) in process.stdout:  # an equal share of the remaining jobs runs first, so that kills reach every stage
                if " steps (" in line:
                    done, left = (int(word) for word in line.split()[:3:2])
                    if done >= left // (KILLS - kill + 2) - 1:
                        break
            time.sleep(chance.uniform(0, 0.3))
            assert left and process.poll() is None
            os.killpg(process.pid, signal.SIGKILL)
        if not finished and (dataset / "manifest-codec.json").exists():
            finished = {path: path.stat().st_mtime_ns for path in dataset.glob("[Mm]*/*/*.parquet")}
    workflow(tmp_path, values)
    assert digests_of(dataset) == digests_of(calm.dataset) and command("verify", dataset)[0] == 0
    assert finished and finished == {path: path.stat().st_mtime_ns for path in finished}


@pytest.mark.parametrize("job", ["shards.shard M_fr OPUS", "codecs.codec_pass OPUS speech"])
def test_a_full_disk_leaves_no_partial_file(tmp_path, job):
    build = run_jobs(small_config(tmp_path, conditions=["M_fr"], rvc={"enabled": False}))
    before = digests_of(build.results)
    result = subprocess.run(
        [sys.executable, "-m", "sascf.commands.job", *job.split(), "train-00000"],
        env=os.environ | {SETTINGS_VARIABLE: build.config.model_dump_json()},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000)),
        capture_output=True,
        text=True,
    )
    assert result.returncode == 1 and "train-00000" in result.stderr and "free disk space" in result.stderr
    after = {name: digest for name, digest in digests_of(build.results).items() if "errors" not in name}
    assert "Traceback" not in result.stderr and after == before
