"""First guesses of how long jobs take, from the config alone. The rates are roughly those of the docs."""

from collections.abc import Mapping

from sascf.codecs.registry import HEALTH_UTTERANCES
from sascf.dataset.conditions import CONVERTED, SPEECH
from sascf.dataset.tasks.base import Task
from sascf.features.catalog import AUGMENTED
from sascf.pipeline.config import Config

Wildcards = Mapping[str, str]

_PACING_WILDCARDS = ("task", "table", "features", "model", "part")
_CODEC_RULES = ("health", "codec_pass", "gpu_passes")  # only there does the codec set the pace
_VOICE_RULES = ("rvc_analyse", "rvc_match", "rvc_health", "rvc_convert")
_START_S = 0.5
_UTTERANCE_S = 3.6  # VCTK's mean
_DOWNLOAD_S_PER_GB = 50
_MODEL_LOADING_S = 5
_GPU_SPEED_UP = 100  # over one core. No card has been timed

# In seconds of work per second of audio
_SHARD_COSTS = {"genuine_pass": 0.002, "mix": 0.0004, "rvc_shard": 0.0004}
_FEATURE_COSTS = {"study": 0.0005, "fine": 0.002}
_AUGMENTING_COST = 0.02
_TASK_COSTS = {"sample": 4e-6, "trial": 4e-5, "detector": 1e-5}
_BACKBONE_COST = 0.1
_ENGINE_VOICE_COST, _PLAIN_VOICE_COST = 0.4, 0.02


def kind_of(rule: str, wildcards: Wildcards) -> str:
    names = (*_PACING_WILDCARDS, "codec") if rule in _CODEC_RULES else _PACING_WILDCARDS
    return " ".join([rule, *(wildcards[name] for name in names if name in wildcards)])


def guess_seconds(config: Config, rule: str, wildcards: Wildcards, *, on_gpu: bool) -> float:
    return _START_S + _work_s(config, rule, wildcards) / (_GPU_SPEED_UP if on_gpu else 1)


def _work_s(config: Config, rule: str, wildcards: Wildcards) -> float:
    if rule == "download_corpus":
        return _DOWNLOAD_S_PER_GB * config.fetched_corpora[wildcards["folder"]].kind.download_gb
    if rule in _CODEC_RULES:
        return _codec_work_s(config, rule, wildcards)
    if rule in _VOICE_RULES:
        return _voice_work_s(config, rule)
    if rule.startswith("neural"):
        return _neural_work_s(config, rule, wildcards)
    if rule == "extract":
        table = wildcards["table"]
        cost = _AUGMENTING_COST if table.endswith(AUGMENTED) else _FEATURE_COSTS.get(table, _FEATURE_COSTS["fine"])
        return cost * _portion_s(config, rule, wildcards)
    if rule in _SHARD_COSTS:
        return _SHARD_COSTS[rule] * _portion_s(config, rule, wildcards)
    if "task" in wildcards:
        task_s = _clips_of(config.tasks[wildcards["task"]]) * config.mix.seconds
        return _START_S + _TASK_COSTS.get(rule, _TASK_COSTS["trial"]) * task_s
    return 0


def _codec_work_s(config: Config, rule: str, wildcards: Wildcards) -> float:
    spec = config.codec(wildcards["codec"]).spec
    if rule == "codec_pass":
        audio_s = _portion_s(config, rule, wildcards)
    elif rule == "gpu_passes":
        audio_s = config.clips * sum(_clip_s(config, part) for part in config.codec_task.coded_parts)
    else:
        audio_s = HEALTH_UTTERANCES * _UTTERANCE_S
    return _MODEL_LOADING_S * spec.uses_engine + spec.cost * audio_s


def _voice_work_s(config: Config, rule: str) -> float:
    task = config.conversion_task
    if rule == "rvc_match":
        audio_s = task.matching_audio_s
    elif rule == "rvc_health":
        audio_s = HEALTH_UTTERANCES * _UTTERANCE_S
    else:
        audio_s = _UTTERANCE_S * config.rvc.clips / task.target_count
    if task.converter.uses_engine:
        return _MODEL_LOADING_S + _ENGINE_VOICE_COST * audio_s
    return _PLAIN_VOICE_COST * audio_s


def _neural_work_s(config: Config, rule: str, wildcards: Wildcards) -> float:
    if rule.startswith("neural_scores"):
        audio_s = _portion_s(config, rule, wildcards)
    else:
        clips = min(_clips_of(config.tasks[wildcards["task"]]), config.detection.neural.max_clips)
        audio_s = clips * config.mix.seconds
    return _MODEL_LOADING_S + _BACKBONE_COST * audio_s


def _portion_s(config: Config, rule: str, wildcards: Wildcards) -> float:
    is_converted = rule == "rvc_shard" or wildcards.get("condition") == CONVERTED
    task = config.conversion_task if is_converted else config.codec_task
    portion = task.portions[wildcards["name"]]
    clips = min(config.shard_size, task.split_sizes[portion.split] - portion.number * config.shard_size)
    return clips * _clip_s(config, SPEECH if is_converted else wildcards.get("part"))


def _clip_s(config: Config, part: str | None) -> float:
    return min(_UTTERANCE_S, config.mix.seconds) if part == SPEECH else config.mix.seconds


def _clips_of(task: Task) -> int:
    return len(task.groups) * sum(task.split_sizes.values())
