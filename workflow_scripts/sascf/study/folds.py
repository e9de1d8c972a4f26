"""Cross-validation folds that keep speakers and locations apart."""

from collections.abc import Iterable
from enum import StrEnum
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from sascf.errors import SascfError
from sascf.evaluation.metrics import Flags, Indices, has_both_classes
from sascf.seeding import shuffled

_SPEAKER_GROUPS = 5  # their pairs make ten folds


class Fold(NamedTuple):
    """Two masks over a table of clips."""

    train: Flags
    test: Flags


class FoldKind(StrEnum):
    GROUPED = "grouped"
    VALIDATION = "validation"
    ROTATING = "rotating"
    ONE_SPEAKER = "one_speaker"
    SHUFFLED = "shuffled"


class Folding(NamedTuple):
    kind: FoldKind
    description: str
    folds: list[Fold]

    def required(self) -> Folding:
        """For those who cannot do without folds."""
        if not self.folds:
            raise SascfError(
                "There are too few clips of a second or more to train and validate on. Raise the number of clips."
            )
        return self


def training_folds(clips: pd.DataFrame, most: int, seed: int) -> Folding:
    """The strictest folds that the clips allow. None of them touches the test split."""
    train = (clips["split"] == "train").to_numpy()
    rotation = paired_speakers(clips, train, most, seed)
    if rotation.folds:
        return rotation
    planned_folds, _ = pd.factorize(clips["fold"].where(train), sort=True)
    folds = _numbered_folds(clips, train, planned_folds % most, most)
    if folds:
        return Folding(FoldKind.GROUPED, f"disjoint in {_kept_apart(clips)}", folds)
    folds = _usable(clips, [Fold(train, (clips["split"] == "validation").to_numpy())])
    return Folding(FoldKind.VALIDATION, "the validation split, because the training split cannot be divided", folds)


def _kept_apart(clips: pd.DataFrame) -> str:
    if clips["target"].any():
        return "source speaker"
    return "speaker and location" if clips["location"].any() else "speaker"


def rotating_speakers(clips: pd.DataFrame, most: int, seed: int) -> Folding:
    """Folds over all splits, in which a held-out speaker is neither a source nor a target in training."""
    rotation = paired_speakers(clips, np.ones(len(clips), bool), most, seed)
    if rotation.folds:
        return rotation
    folds = []
    for name in sorted(set(clips["speaker"])):
        involved = ((clips["speaker"] == name) | (clips["target"] == name)).to_numpy()
        folds.append(Fold(~involved, involved))
    description = (
        "one speaker is held out as source and as target at a time. There are too few to hold out both sides of a "
        "conversion, so the other side was heard in training"
    )
    return Folding(FoldKind.ONE_SPEAKER, description, _usable(clips, folds)[:most])


def paired_speakers(clips: pd.DataFrame, among: Flags, most: int, seed: int) -> Folding:
    """Each fold holds out two groups of speakers, so that every conversion is tested with both its sides unheard."""
    description = "speakers are held out both as source and as target"
    sources = set(clips["speaker"][among])
    voices = set(clips["target"][among]) - {""}
    if not voices:
        return Folding(FoldKind.ROTATING, description, [])
    # Dealing out one role after another gives every group its share of each.
    names = [*shuffled(sources & voices, seed), *shuffled(sources - voices, seed), *shuffled(voices - sources, seed)]
    group_of = {name: number % _SPEAKER_GROUPS for number, name in enumerate(names)}
    heard_voice = clips["target"].where(clips["target"] != "", clips["speaker"])
    source_group = clips["speaker"].map(group_of).to_numpy(float)
    target_group = heard_voice.map(group_of).to_numpy(float)
    folds = []
    for held in combinations(range(min(len(names), _SPEAKER_GROUPS)), 2):
        source_held, target_held = np.isin(source_group, held), np.isin(target_group, held)
        folds.append(Fold(among & ~source_held & ~target_held, among & source_held & target_held))
    return Folding(FoldKind.ROTATING, description, _usable(clips, folds)[:most])


def shuffled_folds(clips: pd.DataFrame, among: Flags, most: int, seed: int) -> Folding:
    """The RVC study's folds: rows dealt out at random, evenly in each class."""
    genuine = clips["label"].to_numpy(bool)
    classes = (among & genuine, among & ~genuine)
    count = min(most, *(int(members.sum()) for members in classes))
    random = np.random.default_rng(seed)
    numbers = np.full(len(clips), -1)
    for members in classes:
        numbers[members] = random.permutation(np.count_nonzero(members)) % max(count, 1)
    description = "rows are shuffled, so one recording can be on both sides and flatter a model"
    return Folding(FoldKind.SHUFFLED, description, _numbered_folds(clips, among, numbers, count))


def _numbered_folds(clips: pd.DataFrame, among: Flags, numbers: Indices, count: int) -> list[Fold]:
    """Fold n tests the clips that have the number n."""
    return _usable(clips, (Fold(among & (numbers != n), among & (numbers == n)) for n in range(count)))


def _usable(clips: pd.DataFrame, folds: Iterable[Fold]) -> list[Fold]:
    labels = clips["label"].to_numpy()
    return [fold for fold in folds if has_both_classes(labels[fold.train]) and has_both_classes(labels[fold.test])]
