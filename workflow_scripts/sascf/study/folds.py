"""Cross-validation folds that keep speakers and locations apart."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from sascf.evaluation.metrics import Flags, has_both_classes
from sascf.seeding import shuffled

_SPEAKER_GROUPS = 5  # their pairs make ten folds


class Fold(NamedTuple):
    """Two masks over a table of clips."""

    train: Flags
    test: Flags


class Folding(NamedTuple):
    kind: str
    description: str
    folds: list[Fold]


def training_folds(clips: pd.DataFrame, most: int, seed: int) -> Folding:
    """The strictest folds that the clips allow. None of them touches the test split."""
    train, validation = (clips["split"] == "train").to_numpy(), (clips["split"] == "validation").to_numpy()
    if (rotation := paired_speakers(clips, train, most, seed)).folds:
        return rotation
    numbers = pd.factorize(clips["fold"].where(train), sort=True)[0] % most
    apart = "speaker and location" if clips["location"].any() else "speaker"
    apart = "source speaker" if clips["target"].any() else apart
    if folds := _usable(clips, (Fold(train & (numbers != n), train & (numbers == n)) for n in range(most))):
        return Folding("grouped", f"disjoint in {apart}", folds)
    folds = _usable(clips, [Fold(train, validation)])
    return Folding("validation", "the validation split, because the training split cannot be divided", folds)


def rotating_speakers(clips: pd.DataFrame, most: int, seed: int) -> Folding:
    """Folds over all splits, in which a held-out speaker is neither a source nor a target in training."""
    if (rotation := paired_speakers(clips, np.ones(len(clips), bool), most, seed)).folds:
        return rotation
    involved = [
        ((clips["speaker"] == name) | (clips["target"] == name)).to_numpy() for name in sorted(set(clips["speaker"]))
    ]
    description = (
        "one speaker is held out as source and as target at a time. There are too few to hold out both sides of a "
        "conversion, so the other side was heard in training"
    )
    return Folding("one_speaker", description, _usable(clips, (Fold(~held, held) for held in involved))[:most])


def paired_speakers(clips: pd.DataFrame, among: Flags, most: int, seed: int) -> Folding:
    """Each fold holds out two groups of speakers, so that every conversion is tested with both its sides unheard."""
    sources, voices = set(clips["speaker"][among]), set(clips["target"][among]) - {""}
    names = [*shuffled(sources & voices, seed), *shuffled(sources - voices, seed), *shuffled(voices - sources, seed)]
    groups = {name: number % _SPEAKER_GROUPS for number, name in enumerate(names)}
    source = clips["speaker"].map(groups).to_numpy(float)
    target = clips["target"].where(clips["target"] != "", clips["speaker"]).map(groups).to_numpy(float)
    folds = []
    for held in combinations(range(min(len(names), _SPEAKER_GROUPS)) if voices else (), 2):
        source_held, target_held = np.isin(source, held), np.isin(target, held)
        folds.append(Fold(among & ~source_held & ~target_held, among & source_held & target_held))
    return Folding("rotating", "speakers are held out both as source and as target", _usable(clips, folds)[:most])


def shuffled_folds(clips: pd.DataFrame, among: Flags, most: int, seed: int) -> Folding:
    """The RVC study's folds: rows dealt out at random, evenly in each class."""
    labels = clips["label"].to_numpy(bool)
    random = np.random.default_rng(seed)
    count = min(most, int((among & labels).sum()), int((among & ~labels).sum()))
    numbers = np.full(len(clips), -1)
    for members in (among & labels, among & ~labels):
        numbers[members] = random.permutation(np.count_nonzero(members)) % max(count, 1)
    folds = _usable(clips, (Fold(among & (numbers != n), numbers == n) for n in range(count)))
    return Folding("shuffled", "rows are shuffled, so one recording can be on both sides and flatter a model", folds)


def _usable(clips: pd.DataFrame, folds: Iterable[Fold]) -> list[Fold]:
    labels = clips["label"].to_numpy()
    return [fold for fold in folds if has_both_classes(labels[fold.train]) and has_both_classes(labels[fold.test])]
