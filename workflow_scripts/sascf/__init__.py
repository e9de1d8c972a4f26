"""A factory for audio-deepfake datasets and detectors."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sascf.errors import SascfError

if TYPE_CHECKING:
    from sascf.codecs.registry import load_codec
    from sascf.dataset.clips import BalancedSampler, Clips
    from sascf.detectors.file import load_detector
    from sascf.features.study import block_features

__all__ = ["BalancedSampler", "Clips", "SascfError", "block_features", "load_codec", "load_detector"]

# Imported on first use, so that dry runs and `sascf --help` start at once.
_HOMES = {
    "BalancedSampler": "sascf.dataset.clips",
    "Clips": "sascf.dataset.clips",
    "block_features": "sascf.features.study",
    "load_codec": "sascf.codecs.registry",
    "load_detector": "sascf.detectors.file",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'sascf' has no attribute '{name}'")
    return getattr(import_module(_HOMES[name]), name)
