"""The end of a study: choosing the best model, making it a detector, and evaluating that detector once."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property

import pandas as pd

from sascf.detectors.detector import Detector
from sascf.detectors.interface import Scorer
from sascf.evaluation.audit import audit
from sascf.evaluation.breakdown import Breakdown
from sascf.evaluation.calibration import Line, calibrate, effective_trials, is_useful
from sascf.evaluation.clips import codecs_of, curve_of, is_of_codec, is_pooled, weights_of
from sascf.evaluation.figures import THRESHOLD, Bootstrap
from sascf.evaluation.metrics import BLOCK_METRICS, BlockMetrics, equal_weights, has_both_classes
from sascf.features.sets import FEATURE_SETS
from sascf.features.tables import CUE_COLUMNS
from sascf.study.folds import Folding, FoldKind, rotating_speakers, shuffled_folds
from sascf.study.sample import Sample
from sascf.study.settings import DetectionSettings
from sascf.study.structure import describe_features
from sascf.study.summary import Finalist, FoldingNote, LeaderboardRow, MatrixCell, Rotation, Summary
from sascf.study.trials import Trial
from sascf.study.validation import CrossValidated, Learner, cross_validate, score_clips, score_parts

_MATRIX_ROWS = 100_000


@dataclass(frozen=True)
class StudyData:
    """What a study has of one feature set."""

    features: str
    sample: Sample
    folding: Folding
    test_parts: Callable[[], Iterable[Sample]]  # the whole test split, of which the sample may hold only a share

    @property
    def version(self) -> int:
        return FEATURE_SETS[self.features].version if self.features in FEATURE_SETS else 0

    @cached_property
    def level_free(self) -> Sample:
        """The sample with the columns that a saved detector reads. Nothing is known of someone else's features."""
        if self.features not in FEATURE_SETS:
            return self.sample
        return self.sample.with_columns(FEATURE_SETS[self.features].level_free)


@dataclass(frozen=True)
class Conclusion:
    summary: Summary
    detectors: dict[str, Detector]  # the finalists', by feature set
    test_clips: pd.DataFrame  # with the best detector's `score`


@dataclass(frozen=True)
class _Tested:
    """A finalist's detector, and how it did on the test split."""

    finalist: Finalist
    detector: Detector
    clips: pd.DataFrame
    breakdown: Breakdown

    @property
    def unscored(self) -> int:
        return int((~self.clips["scored"]).sum())


@dataclass(frozen=True)
class Study:
    data: Sequence[StudyData]  # the first is the one whose features are described and audited
    _: KW_ONLY
    trained_on: str
    for_real_use: bool
    settings: DetectionSettings
    seed: int

    def conclude(self, trials: Sequence[Trial]) -> Conclusion:
        ranked = sorted(trials, key=lambda trial: trial.rank)
        best_by_features: dict[str, Trial] = {}
        for trial in ranked:
            best_by_features.setdefault(trial.features, trial)
        tested = [self._test(trial) for trial in best_by_features.values()]
        detectors = {each.detector.features: each.detector for each in tested}
        return Conclusion(self._summary(ranked, tested), detectors, tested[0].clips)

    def _summary(self, ranked: Sequence[Trial], tested: Sequence[_Tested]) -> Summary:
        sample, folding = self.data[0].sample, self.data[0].folding
        structure = describe_features(sample, sample.speech_blocks(~sample.split("test")), self.seed)
        has_cues = set(CUE_COLUMNS) <= set(sample.clips.columns)
        breakdown = tested[0].breakdown
        return Summary(
            trained_on=self.trained_on,
            for_real_use=self.for_real_use,
            folding=FoldingNote(kind=folding.kind, description=folding.description, count=len(folding.folds)),
            leaderboard=[LeaderboardRow.of(trial) for trial in ranked],
            correlation=structure.correlations,
            pca=structure.components,
            pca_points=structure.points,
            audit=audit(sample.clips) if has_cues else [],
            codec_matrix=self._codec_matrix(ranked[0]),
            finalists=[each.finalist for each in tested],
            conditions=tested[0].finalist.conditions,
            codecs=breakdown.by_codec(),
            scenes=breakdown.by_scene(),
            confusion=breakdown.confusion(),
            curves=breakdown.curves(),
            notes=self._notes(folding, tested[0]) + breakdown.caveats(),
            unscored_test_clips=tested[0].unscored,
            test_speakers=breakdown.speakers,
        )

    def _notes(self, folding: Folding, best: _Tested) -> list[str]:
        notes = [f"Cross-validation has {len(folding.folds)} folds: {folding.description}."]
        if len(folding.folds) < self.settings.folds:
            notes.append(f"The data has too few speakers, locations or rows for {self.settings.folds} folds.")
        if best.unscored:
            notes.append(
                f"{best.unscored:,} of the {len(best.clips):,} test clips are silent or under a second long. "
                "They have the score 0, which is no evidence either way, and count in every table."
            )
        if not best.detector.useful:
            notes.append("On the validation split the best detector is no better than chance, so it gives no verdicts.")
        return notes

    def _data_of(self, trial: Trial) -> StudyData:
        return next(data for data in self.data if data.features == trial.features)

    def _test(self, trial: Trial) -> _Tested:
        data = self._data_of(trial)
        detector = self._detector(data, trial.learner)
        clips = score_parts(detector, data.test_parts())
        breakdown = Breakdown(clips, self.settings.resamples, self.seed)
        sampled_test = data.level_free.only(data.sample.split("test"))
        finalist = Finalist(
            model=trial.model,
            features=trial.features,
            conditions=breakdown.by_condition(),
            own_folds=BlockMetrics(**trial.model_dump(include=set(BLOCK_METRICS))),
            test_blocks=score_clips(sampled_test, detector.score_rows).block_metrics,
            shuffled_folds=self._with_shuffled_folds(data, trial.learner),
            rotation=self._with_unheard_voices(data, trial.learner),
        )
        return _Tested(finalist, detector, clips, breakdown)

    def _detector(self, data: StudyData, learner: Learner) -> Detector:
        """Fitted on `train`, and calibrated on `validation`."""
        sample = data.level_free
        model = learner.fit(sample, sample.split("train"))
        validation = sample.only(sample.split("validation") & sample.seen)
        held = score_clips(validation, model.score).clips
        if not has_both_classes(held["label"]):  # nothing there is a second long
            held = cross_validate(sample, data.folding.folds, learner).clips
        scores, genuine, weights = held["score"].to_numpy(), held["label"].to_numpy(bool), weights_of(held)
        line = calibrate(scores, genuine, weights)
        block_line = _calibrate_blocks(validation, model, effective_trials(weights)) or line
        return Detector(
            model=model,
            classifier=learner.classifier,
            features=data.features,
            feature_version=data.version,
            columns=sample.columns,
            slope=line.slope,
            offset=line.offset,
            block_slope=block_line.slope,
            block_offset=block_line.offset,
            threshold=THRESHOLD,
            useful=is_useful(line, scores, genuine, weights),
            trained_on=self.trained_on,
            for_real_use=self.for_real_use,
        )

    def _with_shuffled_folds(self, data: StudyData, learner: Learner) -> CrossValidated | None:
        """How good the model looks when blocks are dealt out at random, as in the RVC study."""
        if data.folding.kind is FoldKind.SHUFFLED:
            return None
        sample = data.sample
        rows = sample.blocks_as_clips(sample.speech_blocks(sample.split("train") & sample.clean))
        folds = shuffled_folds(rows.clips, rows.seen, self.settings.folds, self.seed).folds
        return cross_validate(rows, folds, learner).figures() if folds else None

    def _with_unheard_voices(self, data: StudyData, learner: Learner) -> Rotation | None:
        """For conversions only."""
        sample = data.level_free
        if not sample.clips["target"].any():
            return None
        rotation = rotating_speakers(sample.clips, self.settings.folds, self.seed)
        if not rotation.folds:
            return None
        held = cross_validate(sample, rotation.folds, learner).clips
        figures = Bootstrap(held, self.settings.resamples, self.seed).figures(held)
        return Rotation(
            description=rotation.description,
            folds=len(rotation.folds),
            eer=figures.eer,
            eer_low=figures.eer_low,
            eer_high=figures.eer_high,
        )

    def _codec_matrix(self, trial: Trial) -> list[MatrixCell]:
        """The clip EER on each codec's test clips, after training on one codec alone."""
        sample = self._data_of(trial).level_free
        codecs = codecs_of(sample.clips)
        if len(codecs) < 2:
            return []
        learner = replace(trial.learner, max_rows=min(trial.max_rows, _MATRIX_ROWS))
        test = sample.only(sample.split("test") & is_pooled(sample.clips))
        cells = []
        for trained in codecs:
            model = learner.fit(sample, sample.split("train") & is_of_codec(sample.clips, trained))
            clips = score_clips(test, model.score).clips
            for tested in codecs:
                own = clips[is_of_codec(clips, tested)]
                if has_both_classes(own["label"]):
                    cells.append(MatrixCell(trained_on=trained, tested_on=tested, eer=float(curve_of(own).eer())))
        return cells


def _calibrate_blocks(sample: Sample, model: Scorer, clips_per_class: float) -> Line | None:
    """On the blocks that hold speech, if both classes have some."""
    blocks = sample.speech_blocks(sample.seen)
    genuine = sample.labels[blocks]
    if not has_both_classes(genuine):
        return None
    weights = equal_weights(genuine, sample.conditions[blocks])
    return calibrate(model.score(sample.values[blocks]), genuine, weights, trials_per_class=clips_per_class)
