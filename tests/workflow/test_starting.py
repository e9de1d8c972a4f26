"""Dry runs, refusals before any job starts, and installation."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import yaml
from filelock import FileLock

from tests.builds import dry_run, run_jobs, sascf, small_config, workflow

ROOT = Path(__file__).parents[2]


def test_the_full_preset_dry_runs_with_nothing(tmp_path):
    (tmp_path / "blocked").mkdir()
    for name in ("torch", "soundfile"):
        (tmp_path / "blocked" / f"{name}.py").write_text("raise ImportError")
    env = os.environ | {"PYTHONPATH": str(tmp_path / "blocked")}
    result = sascf("run", "-n", "--quiet", "rules", "--configfile", "presets/sascf.yaml", cwd=tmp_path, env=env)
    counts = dict(re.findall(r"^(\w+) +(\d+)$", result.stdout + result.stderr, re.MULTILINE))
    assert (counts["mix"], counts["codec_pass"], counts["download_weights"]) == (str(76 * 17), str(15 * 3 * 17), "17")
    assert "1,170,284 clips" in result.stderr and not (tmp_path / "results").exists()


def test_a_typo_stops_everything(tmp_path):
    result = sascf("run", "--cores", "1", "--config", "mix={peek: 1}", cwd=tmp_path)
    assert result.returncode and "mix.peek: no such key. Did you mean peak?" in result.stderr
    assert not (tmp_path / "results").exists()


def test_a_build_that_cannot_fit_is_refused(tmp_path):
    values = {"clips": 1_000_000, "shard_size": 1_000_000, "mix": {"seconds": 60, "sample_rate": 48000}}
    assert "check_disk_space: false" in workflow(tmp_path, values, "results/plan.csv", succeeds=False)
    assert dry_run(values, "dataset")


def test_two_runs_cannot_share_a_results_folder(tmp_path):
    (tmp_path / "results/work").mkdir(parents=True)
    with FileLock(tmp_path / "results/work/run.lock"):
        assert "Another run is writing" in workflow(tmp_path, {}, succeeds=False)


def test_a_jobs_error_is_repeated_at_the_end(tmp_path):
    output = workflow(tmp_path, {"speech": {"corpus": "vctk", "path": "nowhere"}}, "results/plan.csv", succeeds=False)
    assert "speech.path: nowhere is not a folder" in output[-1500:]


def test_replacing_a_voice_converts_only_for_it(tmp_path, standins, rvc_weights):
    (tmp_path / "voices").mkdir()
    for name in ("ann", "bob"):
        shutil.copy(standins("rvc-v1-32k") / "rvc-v1-32k/voice.pth", tmp_path / f"voices/{name}.pth")
    rvc = {"converter": "rvc", "voices": "voices", "targets": "ann, bob", "clips": 3}
    values = small_config(tmp_path, rvc=rvc, weights=str(rvc_weights), health_check=False)
    for file in tmp_path.glob("speech/*/2.wav"):
        file.unlink()
    run_jobs(values, "rvc", folder=tmp_path)
    shutil.copy(standins("rvc-v2-40k") / "rvc-v2-40k/voice.pth", tmp_path / "voices/bob.pth")
    files = " ".join(file for job in dry_run(values, "rvc", folder=tmp_path) for file in job.output)
    assert re.findall(r"/((?:analysis|conversion)-\d)", files) == ["conversion-1"]


def test_the_wheel_runs_outside_the_checkout(tmp_path):
    """Its environment borrows the dependencies, but not the editable sascf: borrowed .pth files are not read."""
    quiet = {"check": True, "capture_output": True}
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT], **quiet)
    venv.create(tmp_path / "env", symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", tmp_path / "env/bin/python"]
    subprocess.run([*pip, "install", "--no-deps", "--no-index", *tmp_path.glob("*.whl")], **quiet)
    (next(tmp_path.glob("env/lib/*/site-packages")) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    values = {"clips": 6, "codecs": "OPUS", "conditions": "M_rr, M_fr", "rvc": {"enabled": False}}
    (tmp_path / "mine.yaml").write_text(yaml.safe_dump(values | {"detection": {"models": "ridge", "fine_models": []}}))
    run = [tmp_path / "env/bin/sascf", "run", "--cores", "2", "--configfile"]
    subprocess.run([*run, "mine.yaml"], cwd=tmp_path, **quiet)
    assert "sample speech in sample scenes" in (tmp_path / "results/report.html").read_text()
    listing = subprocess.run(
        [*run, "presets/sascf.yaml", "--list-target-rules", "--verbose"], cwd=tmp_path, text=True, **quiet
    )
    assert "dataset" in listing.stdout and str(ROOT / "Snakefile") not in listing.stderr
