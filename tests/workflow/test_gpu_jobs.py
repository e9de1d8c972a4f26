"""How the workflow uses cards. The jobs' work is done on the CPU here."""

import re
from contextlib import nullcontext

import pytest
import yaml

from sascf import SascfError
from sascf.codecs.registry import Variant
from sascf.pipeline import gpus
from sascf.pipeline.jobs import codecs
from tests.builds import ROOT, digests_of, run_jobs, sascf, small_config, workflow

RVC = {"converter": "rvc", "voices": "voices"}


def gpu_jobs(output):
    """The rule, wildcards, threads and minutes of each job in a dry run that asks for a card."""
    jobs = [block for block in re.split(r"(?m)^(?:local)?rule ", output) if re.search(r"resources: .*gpu=1", block)]
    fields = (r"^(\w+):", r"wildcards: (.*)", r"threads: (\d+)", r"runtime=(\d+)")
    return [[(re.findall(field, job) or ["1"])[0] for field in fields] for job in jobs]


def test_only_the_models_ask_for_a_gpu_and_the_slurm_profile_names_them_all(tmp_path):
    jobs = gpu_jobs(workflow(tmp_path, {"codecs": "E, GL", "device": "cuda", "rvc": RVC}, "--dry-run"))
    assert sorted(job[:2] for job in jobs if "slot" not in job[1]) == [
        ["gpu_passes", "codec=E, lane=0"],
        ["health", "codec=E"],
    ]
    example = re.sub("(?m)^# ", "", (ROOT / "profiles/slurm/config.yaml").read_text().partition("# set-resources:")[2])
    assert set(yaml.safe_load(example)) == {job[0] for job in jobs}


def test_a_full_build_has_one_job_per_codec_with_limits_for_a_card(tmp_path):
    words = (
        "dataset",
        "-n",
        "--cores",
        "16",
        "--configfile",
        "presets/sascf.yaml",
        "--config",
        "device=cuda",
        "codecs=B3,E",
    )
    result = sascf("run", *words, cwd=tmp_path)
    jobs = [job for job in gpu_jobs(result.stdout + result.stderr) if job[0] == "gpu_passes"]
    assert len(jobs) == 2 and all(job[2] == "8" and 20 < int(job[3]) < 180 for job in jobs)


def test_several_cards_share_one_codec(tmp_path):
    output = workflow(
        tmp_path, {"codecs": "E", "device": "cuda"}, "dataset", "-n", env={"CUDA_VISIBLE_DEVICES": "0,1,2"}
    )
    assert [job[0] for job in gpu_jobs(output)].count("gpu_passes") == 3


def test_auto_holds_no_card_that_torch_cannot_use(tmp_path):
    output = workflow(tmp_path, {"codecs": "E"}, "dataset", "--dry-run", env={"CUDA_VISIBLE_DEVICES": "99"})
    assert not gpu_jobs(output) and "PyTorch cannot use it" in output


@pytest.fixture
def values(tmp_path, standins):
    changes = {"clips": 5, "shard_size": 2, "codecs": ["F3"], "conditions": ["M_fr", "m_f"], "rvc": {"enabled": False}}
    return small_config(tmp_path, **changes, weights=standins("F3"), health_check=False, device="cuda")


@pytest.fixture
def loadings(monkeypatch):
    """Each loading of a codec, as the list of the passes that it went on to make."""
    made, load = [], Variant.load

    def counting(*arguments, **options):
        codec, passes = load(*arguments, **options), []
        many = codec.resynthesize_many
        codec.resynthesize_many = lambda *given: passes.append(1) or many(*given)
        made.append(passes)
        return codec

    monkeypatch.setattr(gpus, "claimed_device", lambda *_: nullcontext("cpu"))
    monkeypatch.setattr(Variant, "load", counting)
    return made


def test_one_loading_serves_all_passes_and_each_can_be_made_again_alone(values, loadings, tmp_path):
    build = run_jobs(values)
    assert len(loadings) == 2 and len(loadings[1]) == len(build.ran("gpu_pass")) == 8  # the first is the health check
    assert not run_jobs(values).ran() and not run_jobs(values | {"device": "cpu"}).ran()
    before = digests_of(build.dataset)
    for file in ("work/passes/F3/speech-test-00000.zip", "dataset/M_fr/F3/test-00000.parquet"):
        (build.results / file).unlink()
    assert run_jobs(values).ran("gpu_pass", "mix") == ["gpu_pass F3 speech test-00000", "mix M_fr F3 test-00000"]
    assert len(loadings[-1]) == 1 and digests_of(build.dataset) == before
    assert digests_of(run_jobs(values | {"device": "cpu", "results": tmp_path / "cpu"}).dataset) == before


@pytest.mark.parametrize(("change", "remaining"), [({}, 5), ({"mix": {"seconds": 2, "peak": 0.5}}, 8)])
def test_a_stopped_job_resumes_after_its_last_whole_pass(values, loadings, monkeypatch, change, remaining):
    write, written = codecs.write_store, []

    def three_only(*arguments):
        if len(written) == 3:
            raise SascfError("out of time")
        written.append(write(*arguments))

    with monkeypatch.context() as patch, pytest.raises(SascfError, match="out of time"):
        patch.setattr(codecs, "write_store", three_only)
        run_jobs(values)
    run_jobs(values | change)  # the three were mixtures, which a new peak outdates
    assert len(loadings[-1]) == remaining
