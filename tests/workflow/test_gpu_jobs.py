"""How the workflow uses cards. The jobs' work is done on the CPU here."""

import re
from contextlib import nullcontext

import pytest
import yaml

from sascf import SascfError
from sascf.codecs.registry import Variant
from sascf.pipeline import gpus
from sascf.pipeline.jobs import codecs
from tests.builds import ROOT, digests_of, dry_run, run_jobs, small_config, workflow

RVC = {"converter": "rvc", "voices": "base"}


def gpu_jobs(values, *targets, **options):
    """The jobs of a dry run that ask for a card."""
    return [job for job in dry_run(values, *targets, **options) if job.resources.get("gpu") == 1]


def test_only_the_models_ask_for_a_gpu_and_the_slurm_profile_names_them_all():
    detection = {"backbone": "lab/model", "hold_out": "each"}
    jobs = gpu_jobs({"codecs": "E, GL", "device": "cuda", "rvc": RVC, "detection": detection})
    others = [(job.rule.name, *job.wildcards) for job in jobs if not job.rule.name.startswith(("rvc", "neural"))]
    assert sorted(others) == [("gpu_passes", "E", "0"), ("health", "E")]
    example = re.sub("(?m)^# ", "", (ROOT / "profiles/slurm/config.yaml").read_text().partition("# set-resources:")[2])
    assert set(yaml.safe_load(example)) == {job.rule.name for job in jobs}


def test_a_full_build_has_one_job_per_codec_with_limits_for_a_card():
    values = yaml.safe_load((ROOT / "presets/sascf.yaml").read_text()) | {"device": "cuda", "codecs": "B3, E"}
    jobs = [job for job in gpu_jobs(values, "dataset", cores=16) if job.rule.name == "gpu_passes"]
    assert len(jobs) == 2 and all(job.threads == 8 and 20 < job.resources.runtime < 180 for job in jobs)


def test_several_cards_share_one_codec(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,1,2")
    assert [job.rule.name for job in gpu_jobs({"codecs": "E", "device": "cuda"}, "dataset")].count("gpu_passes") == 3


def test_auto_holds_no_card_that_torch_cannot_use(tmp_path):
    output = workflow(tmp_path, {"codecs": "E"}, "dataset", "--dry-run", env={"CUDA_VISIBLE_DEVICES": "99"})
    assert "gpu=0" in output and "gpu=1" not in output and "PyTorch cannot use it" in output


@pytest.fixture
def values(tmp_path):
    """The codec asks for a card, and costs nothing."""
    entry = {"command": ["cp", "{input}", "{output}"], "sample_rate": 8000, "delay_ms": 0, "gpu": True}
    changes = {"clips": 5, "shard_size": 2, "codecs": ["X"], "conditions": ["M_fr", "m_f"], "rvc": {"enabled": False}}
    return small_config(tmp_path, **changes, custom_codecs={"X": entry}, health_check=False, device="cuda")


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
    for file in ("work/passes/X/speech-test-00000.zip", "dataset/M_fr/X/test-00000.parquet"):
        (build.results / file).unlink()
    assert run_jobs(values).ran("gpu_pass", "mix") == ["gpu_pass X speech test-00000", "mix M_fr X test-00000"]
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
