"""Passing labelled clips through a backbone once, and keeping the results on disk."""

import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from threadpoolctl import threadpool_limits

from sascf.audio.signal import Audio, UnusableAudio
from sascf.concurrency import map_in_threads
from sascf.dataset.labelled import LabelledAudio
from sascf.detectors.neural.backbone import Backbone
from sascf.detectors.neural.detector import NeuralDetector
from sascf.evaluation.metrics import Flags
from sascf.features.blocks import BLOCK_S, BlockCutter, Values, batches
from sascf.features.pooling import Weights
from sascf.storage.digests import digest_of
from sascf.storage.files import PARTIAL_SUFFIX, atomic

FIRST_S = 30  # of a longer clip, so that one recording cannot take all the time


class Embedded(NamedTuple):
    """A clip's blocks."""

    values: Values
    weights: Weights


@dataclass(frozen=True)
class Embeddings:
    """Where each clip's blocks are kept. It holds none of them in memory."""

    backbone: Backbone
    rows: pd.DataFrame  # the data's, by position
    files: list[Path]
    faults: dict[int, str]  # by position, why a clip cannot be used

    @property
    def usable(self) -> Flags:
        return ~np.isin(np.arange(len(self.rows)), list(self.faults))

    def read(self, position: int) -> Embedded:
        return _read(self.files[position])

    def discard(self) -> None:
        """Remove these clips' files, and the folders that this leaves empty."""
        for file in self.files:
            file.unlink(missing_ok=True)
        folders = {file.parent for file in self.files}
        for folder in folders:
            for partial in folder.glob(f".*{PARTIAL_SUFFIX}"):  # from a run that was killed
                partial.unlink()
        for folder in (*folders, *{folder.parent for folder in folders}):
            with suppress(OSError):
                folder.rmdir()

    def holds_speech(self, position: int, clip: Embedded) -> Flags:
        """The audible blocks. If the data says where speech ends, those after it are left out, but never the first."""
        speech = clip.weights > 0
        if "speech_end" in self.rows:
            end_s = pd.to_numeric(self.rows["speech_end"].iloc[position], errors="coerce")
            if pd.notna(end_s):
                speech[1:] &= (np.arange(1, len(speech)) + 0.5) * BLOCK_S <= end_s
        return speech


def embed(
    data: LabelledAudio, backbone: Backbone, work: Path, *, advance: Callable[[], object] = lambda: None
) -> Embeddings:
    """Describe each clip's blocks, unless the folder `work` already holds them.

    A clip has a file of its own there, named after its audio and the backbone. So a killed run resumes, and jobs on
    overlapping data can share the folder, also at the same time. `advance` is called after each clip.
    """
    names = [digest_of(backbone.fingerprint, FIRST_S, data.fingerprint(position)) for position in range(len(data))]
    files = [work / name[:2] / f"{name[2:32]}.npz" for name in names]
    faults: dict[int, str] = {}

    def note(position: int, clip: Embedded) -> None:
        if not clip.weights.any():
            faults[position] = "silent" if len(clip.weights) else "shorter than one second"
        advance()

    def still_to_do() -> Iterator[tuple[int, Audio, int]]:
        for position, file in enumerate(files):
            if (kept := _read_if_whole(file)) is not None:
                note(position, kept)
                continue
            try:
                yield position, *data.read(position, first_s=FIRST_S)
            except UnusableAudio as error:
                faults[position] = error.reason
                advance()

    def compute(task: tuple[int, Audio, int]) -> tuple[int, Embedded]:
        position, audio, rate = task
        clip = _describe(audio, rate, backbone)
        with atomic(files[position]) as partial, partial.open("wb") as file:
            np.savez(file, values=clip.values, weights=clip.weights)
        return position, clip

    with _one_thread_per_clip():
        # Precision on a GPU is a setting of the whole process, so there only one thread computes.
        for position, clip in (map_in_threads if backbone.device.type == "cpu" else map)(compute, still_to_do()):
            note(position, clip)
    return Embeddings(backbone, data.rows, files, faults)


def _describe(audio: Audio, rate: int, backbone: Backbone) -> Embedded:
    blocks = BlockCutter(rate, NeuralDetector.hop_samples).cut(audio, last=True)
    parts = [backbone.describe(batch) for batch in batches(blocks)] or [backbone.describe(blocks)]
    return Embedded(*map(np.concatenate, zip(*parts, strict=True)))


def _read(file: Path) -> Embedded:
    with file.open("rb") as stream, np.load(stream, allow_pickle=False) as arrays:
        return Embedded(arrays["values"], arrays["weights"])


def _read_if_whole(file: Path) -> Embedded | None:
    try:
        return _read(file)
    except FileNotFoundError, zipfile.BadZipFile, EOFError, KeyError, ValueError:
        return None


@contextmanager
def _one_thread_per_clip() -> Iterator[None]:
    """Cores work better on a clip each than on one clip together."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with threadpool_limits(1, "blas"):
            yield
    finally:
        torch.set_num_threads(before)
