"""How large a build will be, from the config alone."""

import os
import shutil
from typing import NamedTuple

from sascf.dataset.conditions import CONDITIONS, REAL, SPEECH
from sascf.dataset.tasks.codec.task import passes_of
from sascf.dataset.tasks.conversion.task import LONGEST_ROW_S
from sascf.errors import SascfError
from sascf.features.catalog import AUGMENTED
from sascf.pipeline.config import Config

_UTTERANCE_S = 3.6  # VCTK's mean
_FLAC_BYTES, _FLOAT_BYTES = 1.55, 4  # per sample
_FEATURE_BYTES_PER_S = {"study": 400, "fine": 3900}
_RVC_ANALYSIS_BYTES_PER_S = 330_000


class Estimate(NamedTuple):
    clips: int
    hours: float
    dataset_bytes: float
    intermediate_bytes: float
    download_bytes: float

    @property
    def total_bytes(self) -> float:
        return self.dataset_bytes + self.intermediate_bytes + self.download_bytes

    def __str__(self) -> str:
        parts = {"dataset": self.dataset_bytes, "intermediates and features": self.intermediate_bytes}
        parts |= {"corpora": self.download_bytes} if self.download_bytes else {}
        sizes = ", ".join(f"{name} {_size(amount)}" for name, amount in parts.items())
        total = _size(self.total_bytes)
        return f"The build has {self.clips:,} clips, {self.hours:,.1f} hours, and needs about {total} ({sizes})."


def estimate(config: Config) -> Estimate:
    mix, groups = config.mix, config.codec_task.groups
    codec_clips = len(groups) * config.clips
    rvc_clips = 2 * config.rvc.clips if config.rvc.enabled else 0
    rvc_s = rvc_clips * min(mix.seconds, LONGEST_ROW_S)
    utterance_s = min(_UTTERANCE_S, mix.seconds)
    versions_s = sum(mix.seconds if CONDITIONS[condition].has_scene else utterance_s for condition, _ in groups)
    total_s = config.clips * versions_s + rvc_s

    passes = {each for group in groups for each in passes_of(*group).items()} | {
        (role, REAL) for role in config.codec_task.corpora
    }
    pass_s = config.clips * sum(utterance_s if part == SPEECH else mix.seconds for part, _ in passes)
    pass_bytes = pass_s * mix.sample_rate * _FLOAT_BYTES
    analysis_bytes = rvc_s / 2 * _RVC_ANALYSIS_BYTES_PER_S
    tables = config.detection.feature_tables
    feature_bytes = total_s * sum(_FEATURE_BYTES_PER_S[table.removesuffix(AUGMENTED)] for table in tables)
    return Estimate(
        clips=codec_clips + rvc_clips,
        hours=total_s / 3600,
        dataset_bytes=total_s * mix.sample_rate * _FLAC_BYTES,
        intermediate_bytes=pass_bytes + analysis_bytes + feature_bytes,
        download_bytes=sum(corpus.kind.download_gb * 1e9 for corpus in config.fetched_corpora.values()),
    )


def require_room(config: Config) -> None:
    """What an earlier run has written counts as room."""
    missing = estimate(config).total_bytes - shutil.disk_usage(config.results).free
    if missing > 0:
        missing -= sum(os.lstat(f"{top}/{name}").st_size for top, _, names in os.walk(config.results) for name in names)
    if missing > 0:
        raise SascfError(
            f"The build does not fit: {config.results} lacks {_size(missing)}. Free some space, set results to another "
            "disk, or set check_disk_space: false to start anyway."
        )


def _size(amount: float) -> str:
    return f"{amount / 1e9:,.1f} GB" if amount >= 1e9 else f"{amount / 1e6:.0f} MB"
