"""First guesses. Every real run asks for one per job, so a rule that they cannot handle would stop it."""

from sascf.pipeline.config import load_config
from sascf.pipeline.progress.guesses import guess_seconds

SHARD = {"task": "codec", "condition": "M_fr", "codec": "E", "name": "test-00000"}
HEAVY_JOBS = {
    "codec_pass": {"codec": "E", "part": "scenes", "name": "train-00000"},
    "gpu_passes": {"codec": "E", "lane": "0"},
    "extract": SHARD | {"table": "fine"},
    "rvc_convert": {"slot": "0"},
    "neural": {"task": "codec"},
    "neural_without": {"task": "codec", "without": "E"},
    "neural_scores": SHARD,
    "trial": {"task": "codec", "features": "study", "model": "svm"},
}


def test_guesses_grow_with_the_build_and_shrink_on_a_gpu():
    small, large = (load_config({"codecs": ["E"], "clips": clips, "rvc": {"clips": clips}}) for clips in (20, 2000))
    for rule, wildcards in HEAVY_JOBS.items():
        on_cpu = guess_seconds(large, rule, wildcards, on_gpu=False)
        assert 0 < guess_seconds(small, rule, wildcards, on_gpu=False) < on_cpu, rule
        assert guess_seconds(large, rule, wildcards, on_gpu=True) < on_cpu, rule
