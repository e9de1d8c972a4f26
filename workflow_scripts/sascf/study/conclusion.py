"""The end of a study: choosing the best model, making it a detector, and evaluating that detector once."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from sascf.dataset.conditions import REAL
from sascf.detectors.detector import Detector
from sascf.evaluation.audit import audit
from sascf.evaluation.breakdown import THRESHOLD, Breakdown, Row, codecs_of, curve_of, is_pooled, weights_of
from sascf.evaluation.calibration import calibrate
from sascf.evaluation.metrics import BLOCK_METRICS, has_both_classes
from sascf.features.sets import FEATURE_SETS
from sascf.storage.files import write_csv, write_text
from sascf.study.folds import Folding, rotating_speakers, shuffled_folds
from sascf.study.sample import Sample
from sascf.study.settings import DetectionSettings
from sascf.study.structure import correlation_and_pca
from sascf.study.trials import Learner, Trial, cross_validate, rank, score_clips

FORMAT = 1
_MATRIX_ROWS = 100_000
_CSV_TABLES = ("leaderboard", "correlation", "pca", "conditions", "codecs", "scenes", "codec_matrix", "audit")
Summary = dict[str, Any]


@dataclass(frozen=True)
class Study:
    """`test_parts(features)` yields the whole test split piece by piece, of which a sample may hold only a share."""

    samples: Mapping[str, Sample]  # by feature set; the first is the study's own
    folding: Callable[[Sample], Folding]
    test_parts: Callable[[str], Iterable[Sample]]
    trained_on: str
    for_real_use: bool
    settings: DetectionSettings
    seed: int

    def conclude(self, trials: Sequence[Trial], out: Path) -> Summary:
        """Write the tables and detectors into `out`."""
        ranked = sorted(trials, key=rank)
        finalists = list({trial["features"]: trial for trial in reversed(ranked)}.values())
        first = next(iter(self.samples.values()))
        folding = self.folding(first)
        correlation, pca, points = correlation_and_pca(first, first.speech_blocks(~first.split("test")), self.seed)
        summary: Summary = {
            "format": FORMAT,
            "trained_on": self.trained_on,
            "for_real_use": self.for_real_use,
            "folding": {"kind": folding.kind, "description": folding.description, "count": len(folding.folds)},
            "leaderboard": [_leaderboard_row(trial) for trial in ranked],
            "correlation": correlation,
            "pca": pca,
            "pca_points": points,
            "audit": audit(first.clips) if "cue_peak" in first.clips else [],
            "codec_matrix": self._codec_matrix(ranked[0]),
            "finalists": [],
        }
        for trial in sorted(finalists, key=ranked.index):
            detector = self._detector(trial)
            clips = score_parts(detector, self.test_parts(trial["features"]))
            breakdown = Breakdown(clips, self.settings.resamples, self.seed)
            tables = breakdown.tables()
            summary["finalists"].append(self._finalist(trial, detector, tables["conditions"]))
            if trial["features"] == "study":
                detector.save(out / "study.detector")
            if trial is ranked[0]:
                summary |= tables | {
                    "notes": self._notes(folding) + breakdown.caveats(),
                    "test_speakers": breakdown.speakers,
                }
                scores = "".join(
                    f"{key}\t{score:.6f}\n" for key, score in zip(clips["key"], clips["score"], strict=True)
                )
                write_text(out / "test_scores.tsv", f"filename\tcm-score\n{scores}")
                detector.save(out / "best.detector")
        for name in _CSV_TABLES:
            write_rows(out / f"{name}.csv", summary[name])
        write_text(out / "summary.json", json.dumps(summary, default=lambda number: number.item()))
        return summary

    def _notes(self, folding: Folding) -> list[str]:
        notes = [f"Cross-validation has {len(folding.folds)} folds: {folding.description}."]
        if len(folding.folds) < self.settings.folds:
            notes.append(f"The data has too few speakers, locations or rows for {self.settings.folds} folds.")
        return notes

    def _as_saved(self, trial: Trial) -> Sample:
        sample, known = self.samples[trial["features"]], FEATURE_SETS.get(trial["features"])
        return sample.with_columns(known.level_free) if known else sample

    def _detector(self, trial: Trial) -> Detector:
        sample, known = self._as_saved(trial), FEATURE_SETS.get(trial["features"])
        model = Learner.of(trial).fit(sample, sample.split("train"))
        held = score_clips(sample.only(sample.split("validation") & sample.seen), model.score).clips
        if not has_both_classes(held["label"]):  # nothing there is a second long
            held = cross_validate(sample, self.folding(sample).folds, Learner.of(trial)).clips
        line = calibrate(held["score"].to_numpy(), held["label"].to_numpy(bool), weights_of(held))
        recipe = (trial["features"], known.version if known else 0, sample.columns)
        return Detector(model, trial["model"], *recipe, *line, THRESHOLD, self.trained_on, self.for_real_use)

    def _finalist(self, trial: Trial, detector: Detector, conditions: list[Row]) -> Summary:
        """The best model of one feature set: on the test split, and under looser and stricter folds."""
        sample, saved, learner = self.samples[trial["features"]], self._as_saved(trial), Learner.of(trial)
        result = {"model": trial["model"], "features": trial["features"], "conditions": conditions}
        result["own_folds"] = {name: trial[name] for name in BLOCK_METRICS}
        result["test_blocks"] = score_clips(saved.only(saved.split("test")), detector.score_rows).block_metrics
        if self.folding(sample).kind != "shuffled":
            rows = sample.blocks_as_clips(sample.speech_blocks(sample.split("train") & sample.clean))
            if folds := shuffled_folds(rows.clips, rows.seen, self.settings.folds, self.seed).folds:
                result["shuffled_folds"] = cross_validate(rows, folds, learner).figures()
        if (
            saved.clips["target"].any()
            and (rotation := rotating_speakers(saved.clips, self.settings.folds, self.seed)).folds
        ):
            held = cross_validate(saved, rotation.folds, learner).clips
            figures = Breakdown(held, self.settings.resamples, self.seed)
            result["rotation"] = {"description": rotation.description, "folds": len(rotation.folds)}
            result["rotation"] |= {k: v for k, v in figures.figures(figures.clips).items() if k.startswith("eer")}
        return result

    def _codec_matrix(self, trial: Trial) -> list[Row]:
        """The clip EER on each codec's test clips, after training on one codec alone."""
        sample = self._as_saved(trial)
        if len(codecs := codecs_of(sample.clips)) < 2:
            return []
        learner = replace(Learner.of(trial), max_rows=min(trial["max_rows"], _MATRIX_ROWS))
        test, rows = sample.only(sample.split("test") & is_pooled(sample.clips)), []
        for trained in codecs:
            model = learner.fit(sample, sample.split("train") & sample.clips["codec"].isin([trained, REAL]).to_numpy())
            clips = score_clips(test, model.score).clips
            for tested in codecs:
                if has_both_classes((own := clips[clips["codec"].isin([tested, REAL])])["label"]):
                    rows.append({"trained_on": trained, "tested_on": tested, "eer": float(curve_of(own).eer())})
        return rows


def score_parts(detector: Detector, parts: Iterable[Sample]) -> pd.DataFrame:
    scored = (score_clips(part.with_columns(detector.columns), detector.score_rows).clips for part in parts)
    return pd.concat(scored, ignore_index=True)


def _leaderboard_row(trial: Trial) -> Row:
    kept = {name: value for name, value in trial.items() if name not in ("max_rows", "seed")}
    return kept | {"parameters": json.dumps(trial["parameters"])}


def write_rows(path: Path, rows: Sequence[Row]) -> None:
    """An empty table leaves no file, and so none from an earlier run."""
    if not rows:
        return path.unlink(missing_ok=True)
    rounded = ([round(value, 6) if isinstance(value, float) else value for value in row.values()] for row in rows)
    write_csv(path, list(rows[0]), rounded)
