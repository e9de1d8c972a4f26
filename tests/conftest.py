import json
import os
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings

os.environ.setdefault("OMP_NUM_THREADS", "1")  # as in a job, before NumPy or torch reads it
settings.register_profile("quick", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption("--device", default="cpu", help="where the models run: cpu or cuda")


def pytest_configure(config):
    if config.getoption("--device") == "cpu":
        os.environ["TRITON_INTERPRET"] = "1"  # Triton reads it on import, and other libraries import Triton


@pytest.fixture(scope="session")
def device(request):
    return request.config.getoption("--device")


@pytest.fixture(scope="session")
def real_data():
    """Excerpts of the real corpora, which may not be redistributed."""
    if not os.environ.get("SASCF_TEST_DATA"):
        pytest.skip("SASCF_TEST_DATA does not name a folder of real recordings")
    return Path(os.environ["SASCF_TEST_DATA"]).resolve()


@pytest.fixture(scope="session")
def shared_tmp(tmp_path_factory, worker_id):
    """A folder that all the workers of one run see."""
    base = tmp_path_factory.getbasetemp()
    return base if worker_id == "master" else base.parent


@pytest.fixture(scope="session")
def standins(shared_tmp):
    """`standins("E", "B1")` is a weights folder that holds those reference cases. Treat it as read-only."""
    from tests.reference import standin

    folder = Path(os.environ.get("SASCF_TEST_WEIGHTS", shared_tmp / "weights"))

    def provide(*cases):
        for case in cases:
            with FileLock(shared_tmp / f"{case}.lock"):
                if not (folder / case).exists():
                    standin.write(case, folder)
        return folder

    return provide


@pytest.fixture(scope="session")
def rvc_weights(standins, tmp_path_factory):
    """A weights folder with RVC's shared models."""
    source, folder = standins("rmvpe", "rvc-pipeline"), tmp_path_factory.mktemp("rvc")
    (folder / "RVC").mkdir()
    (folder / "RVC/rmvpe.pt").symlink_to(source / "rmvpe/rmvpe.pt")
    (folder / "RVC/hubert_base").symlink_to(source / "rvc-pipeline/hubert_base")
    return folder


@pytest.fixture(scope="session")
def built(shared_tmp):
    """A finished build of both tasks, with detectors, which all workers share. Treat it as read-only."""
    from tests.builds import Built

    with FileLock(shared_tmp / "built.lock"):
        if not (note := shared_tmp / "built.json").exists():
            note.write_text(json.dumps(_build(shared_tmp / "built")))
    return Built(*json.loads(note.read_text()))


def _build(folder):
    from tests.builds import run_jobs, small_config

    values = small_config(folder, clips=20, codecs=["OPUS", "GL"], shard_size=8)
    values["detection"] |= {"models": ["catboost", "ridge"], "fine_models": ["logistic_regression"], "augment": ["mp3"]}
    values["detection"]["search"] = {"catboost": {"iterations": 20}}
    values["rvc"] = {"targets": 5, "clips": 15}
    return values, run_jobs(values, detectors=True).jobs


@pytest.fixture
def command(capsys):
    """`command("verify", path)` runs it in this process, and returns its status and all that it printed."""
    from sascf.cli.main import main

    def run(*words):
        capsys.readouterr()
        return main(list(map(str, words))), "".join(capsys.readouterr())

    return run
