"""Labelled audio in any layout that people have: the one reader of the commands' DATA."""

from sascf.dataset.labelled.built import open_shards
from sascf.dataset.labelled.collection import LabelledAudio
from sascf.dataset.labelled.opening import open_labelled

__all__ = ["LabelledAudio", "open_labelled", "open_shards"]
