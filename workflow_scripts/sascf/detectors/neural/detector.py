"""A detector whose features come from a backbone."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from sascf.detectors.detector import Detector
from sascf.detectors.interface import Array
from sascf.detectors.neural.backbone import Backbone
from sascf.detectors.neural.network import Architecture
from sascf.detectors.neural.settings import FEATURES
from sascf.errors import SascfError
from sascf.features.blocks import BLOCK_SAMPLES
from sascf.features.sets import FeatureSet


@dataclass(frozen=True, kw_only=True)
class NeuralDetector(Detector):
    """Its blocks do not overlap, since each costs a pass through the network."""

    hop_samples: ClassVar[int] = BLOCK_SAMPLES
    backbone: Backbone

    @property
    def device(self) -> str:
        return str(self.backbone.device)

    @cached_property
    def feature_set(self) -> FeatureSet:
        title = f"excitation, fine features and the first layers of {self.backbone.name}"
        return FeatureSet(FEATURES, columns_of(self.backbone), (), self.backbone.describe, title)


def restore(settings: Mapping[str, Any], weights: Mapping[str, Array], device: str) -> NeuralDetector:
    """From what a file holds. Raises ValueError, TypeError or LookupError if the parts do not fit together."""
    described = settings["backbone"]
    try:
        backbone = Backbone(str(described["name"]), Architecture.model_validate(described), weights, device)
        # This also prepares the kernels, so that a stream's first block is as quick as the others.
        values, _ = backbone.describe(np.random.default_rng(0).standard_normal((1, BLOCK_SAMPLES), np.float32))
    except (RuntimeError, ArithmeticError) as error:
        if "CUDA" in str(error):  # the card's fault, not the file's
            raise SascfError(f"The GPU failed ({str(error).splitlines()[0]}). Set the device to cpu.") from error
        raise ValueError("the backbone cannot run") from error
    if not np.isfinite(values).all():
        raise ValueError("the backbone's weights are not finite")
    return NeuralDetector(**{**settings, "backbone": backbone})


def columns_of(backbone: Backbone) -> tuple[str, ...]:
    return tuple(f"{part}_{number}" for part, width in backbone.parts._asdict().items() for number in range(width))
