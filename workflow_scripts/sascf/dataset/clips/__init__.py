"""Labelled audio for people's own PyTorch code."""

from sascf.dataset.clips.clips import Clips
from sascf.dataset.clips.sampler import BalancedSampler

__all__ = ["BalancedSampler", "Clips"]
