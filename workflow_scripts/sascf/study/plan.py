"""What a study takes from its task's plan: the folds, and for conversions which voices may be heard where."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import pandas as pd

from sascf.evaluation.metrics import Flags
from sascf.storage.tables import read_table


@dataclass(frozen=True, eq=False)
class StudyPlan:
    """`clips` has `id`, `split`, `fold`, `speaker` and `target`, which is empty but for conversions.

    The whole plan decides, so that the answers do not depend on which clips a sample draws.
    """

    clips: pd.DataFrame

    @classmethod
    def read(cls, path: Path) -> Self:
        planned = pd.DataFrame(read_table(path, ("id", "split", "fold", "speaker")))
        clips = planned.reindex(columns=["id", "split", "fold", "speaker", "target"], fill_value="")
        return cls(clips.assign(id=clips["id"].astype(int), fold=pd.to_numeric(clips["fold"])))

    @cached_property
    def folds(self) -> Mapping[int, float]:
        """By id. It is NaN outside the training split."""
        return dict(zip(self.clips["id"], self.clips["fold"], strict=True))

    @cached_property
    def splits(self) -> Mapping[int, str]:
        """By id."""
        return dict(zip(self.clips["id"], self.clips["split"], strict=True))

    def speakers_of(self, split: str) -> set[str]:
        return set(self.clips["speaker"][self.clips["split"] == split])

    def admits(self, clips: pd.DataFrame) -> Flags:
        """False for a conversion that would teach a voice's timbre as fake, or let a test speaker's voice be heard."""
        barred = pd.Series(False, clips.index)
        for split, unfit in self._unfit_targets.items():
            if unfit != self._targets_of(split):  # otherwise the split would have no fakes left
                barred |= (clips["split"] == split) & clips["target"].isin(unfit)
        return ~barred.to_numpy()

    def of_unheard_voices(self, test_clips: pd.DataFrame) -> Flags:
        """The clips whose speaker, and target if they have one, informed neither training nor calibration."""
        informing = self.clips[self.admits(self.clips) & (self.clips["split"] != "test")]
        heard = {*informing["speaker"], *informing["target"]} - {""}
        return ~test_clips[["speaker", "target"]].isin(heard).any(axis="columns").to_numpy()

    def notes(self) -> list[str]:
        notes = []
        if left_out := int((~self.admits(self.clips)).sum()):
            notes.append(
                f"{left_out:,} conversions inform nothing: in the training split, those into a voice that it lacks "
                "as genuine speech, and in the validation split, those into a test speaker's."
            )
        if self._targets_of("train") and self._unfit_targets["train"] == self._targets_of("train"):
            notes.append("Every voice is heard only as fake in training, so the detector may know timbres alone.")
        return notes

    def _targets_of(self, split: str) -> set[str]:
        return set(self.clips["target"][self.clips["split"] == split]) - {""}

    @cached_property
    def _unfit_targets(self) -> dict[str, set[str]]:
        genuine = self.clips[(self.clips["split"] == "train") & (self.clips["target"] == "")]
        return {
            "train": self._targets_of("train") - set(genuine["speaker"]),
            "validation": self._targets_of("validation") & self.speakers_of("test"),
        }
