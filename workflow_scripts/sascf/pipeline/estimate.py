"""How large a build will be, from the config alone."""

from __future__ import annotations

import os
import shutil
from typing import NamedTuple

from sascf.dataset.conditions import CONDITIONS, REAL
from sascf.errors import SascfError
from sascf.pipeline.build import Build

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


def estimate(build: Build) -> Estimate:
    config, mix = build.config, build.config.mix
    groups = {(shard.condition, shard.codec) for shard in build.shards("codec")}
    passes = {(codec, part) for name, codec in groups for part in CONDITIONS[name].coded}
    passes |= {(REAL, "speech"), (REAL, "scenes")}
    pass_s = config.clips * sum(_UTTERANCE_S if part == "speech" else mix.seconds for _, part in passes)
    rvc_clips = 2 * config.rvc.clips if config.rvc.enabled else 0
    clips = len(groups) * config.clips
    rvc_s = rvc_clips * build.rvc_seconds
    seconds = clips * mix.seconds + rvc_s
    features = seconds * sum(_FEATURE_BYTES_PER_S[name.partition("-")[0]] for name in config.detection.feature_tables)
    corpora = {
        build.corpus(role).kind for task in build.tasks for role in build.roles(task) if build.downloads_for(role)
    }
    return Estimate(
        clips + rvc_clips,
        seconds / 3600,
        seconds * mix.sample_rate * _FLAC_BYTES,
        pass_s * mix.sample_rate * _FLOAT_BYTES + features + rvc_s / 2 * _RVC_ANALYSIS_BYTES_PER_S,
        sum(kind.download_gb * 1e9 for kind in corpora),
    )


def require_room(build: Build) -> None:
    """What an earlier run has written counts as room."""
    missing = estimate(build).total_bytes - shutil.disk_usage(build.results).free
    if missing > 0:
        missing -= sum(os.lstat(f"{top}/{name}").st_size for top, _, names in os.walk(build.results) for name in names)
    if missing > 0:
        raise SascfError(
            f"The build does not fit: {build.results} lacks {_size(missing)}. Free some space, set results to another "
            "disk, or set check_disk_space: false to start anyway."
        )


def _size(amount: float) -> str:
    return f"{amount / 1e9:,.1f} GB" if amount >= 1e9 else f"{amount / 1e6:.0f} MB"
