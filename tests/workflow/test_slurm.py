"""The demo through a one-node Slurm on loopback. It needs root, slurm-wlm, munge and the slurm extra.

    SASCF_TEST_SLURM=1 pytest tests/workflow/test_slurm.py

Everything runs in private network and mount namespaces, so it meets no real cluster and leaves /etc alone.
"""

import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.skipif(not os.environ.get("SASCF_TEST_SLURM"), reason="SASCF_TEST_SLURM is not set")
def test_the_demo_builds_on_slurm(tmp_path, command):
    script = Path(__file__).with_name("one_node_slurm.sh")
    polling = ["--slurm-status-command", "squeue", "--slurm-init-seconds-before-status-checks", "1"]
    run = [
        sys.executable,
        "-m",
        "sascf",
        "run",
        "--profile",
        "profiles/slurm",
        *polling,
        "--seconds-between-status-checks",
        "1",
    ]
    subprocess.run(["unshare", "--net", "--mount", "--uts", "bash", script, *run], cwd=tmp_path, check=True)
    assert command("verify", tmp_path / "results/dataset")[0] == 0 and (tmp_path / "results/report.html").exists()
    assert (tmp_path / "slurm/jobs.txt").read_text().count("JobState=COMPLETED") > 100
