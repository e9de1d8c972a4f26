"""The end of a study: choosing the best detector, evaluating it once, and summing up."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, replace

import pandas as pd

from sascf.detectors.detector import Detector
from sascf.evaluation.audit import AuditRow, audit
from sascf.evaluation.breakdown import Breakdown
from sascf.evaluation.clips import codecs_of, curve_of, is_of_codec, is_pooled
from sascf.evaluation.figures import Bootstrap, Figures
from sascf.evaluation.metrics import BLOCK_METRICS, BlockMetrics, has_both_classes
from sascf.features.tables import CUE_COLUMNS
from sascf.study.attribution import Attribution, attribute
from sascf.study.files import AUDIO
from sascf.study.finalists import StudyData, Tested, score_finalists
from sascf.study.folds import FoldKind, rotating_speakers, shuffled_folds
from sascf.study.holding import Holding, exposure_of
from sascf.study.plan import StudyPlan
from sascf.study.settings import DetectionSettings
from sascf.study.structure import describe_features
from sascf.study.summary import Finalist, FoldingNote, HoldOutRow, LeaderboardRow, MatrixCell, Rotation, Summary
from sascf.study.trials import Trial
from sascf.study.validation import CrossValidated, Learner, cross_validate, score_clips

_MATRIX_ROWS = 100_000


@dataclass(frozen=True)
class Conclusion:
    summary: Summary
    detectors: dict[str, Detector]  # the finalists', by feature set
    test_clips: pd.DataFrame  # with the best detector's `score`


@dataclass(frozen=True)
class Study:
    data: Sequence[StudyData]  # the features of the first are described and audited, and those of the last attribute
    _: KW_ONLY
    settings: DetectionSettings
    seed: int
    trained_on: str = ""
    for_real_use: bool = False
    plan: StudyPlan | None = None
    holding: Holding = field(default_factory=Holding)

    def conclude(
        self, trials: Sequence[Trial], neural: Tested | None = None, rounds: Sequence[HoldOutRow] = ()
    ) -> Conclusion:
        """`trials` are those of the feature sets. `rounds` are the rows of the rounds that each lacked a codec."""
        tested = self._tested(trials, neural)
        hold_out = [*self._codec_rows(tested), *rounds] if self.holding.codecs or self.holding.rounds else []
        summary = self._summary([*trials, neural.trial] if neural else trials, tested, hold_out)
        return Conclusion(summary, {each.trial.features: each.detector for each in tested}, tested[0].clips)

    def codec_rows(self, trials: Sequence[Trial], neural: Tested | None = None) -> list[HoldOutRow]:
        """All that a round of the study has to say: how its finalists do on each codec of its test clips."""
        return self._codec_rows(self._tested(trials, neural))

    def _tested(self, trials: Sequence[Trial], neural: Tested | None) -> list[Tested]:
        return score_finalists(self.data, trials, neural, trained_on=self.trained_on, for_real_use=self.for_real_use)

    def _summary(self, trials: Sequence[Trial], tested: Sequence[Tested], hold_out: Sequence[HoldOutRow]) -> Summary:
        sample, folding = self.data[0].sample, self.data[0].folding
        structure = describe_features(sample, sample.speech_blocks(~sample.split("test")), self.seed)
        finalists = [self._finalist(each) for each in tested]
        breakdown = self._breakdown(tested[0])
        attribution = self._attribution()
        return Summary(
            trained_on=self.trained_on,
            for_real_use=self.for_real_use,
            folding=FoldingNote(kind=folding.kind, description=folding.description, count=len(folding.folds)),
            leaderboard=[LeaderboardRow.of(trial) for trial in sorted(trials, key=lambda trial: trial.rank)],
            correlation=structure.correlations,
            pca=structure.components,
            pca_points=structure.points,
            audit=_audit(sample.clips) if set(CUE_COLUMNS) <= set(sample.clips.columns) else [],
            codec_matrix=self._codec_matrix(next(each.trial for each in tested if each.trial.features != AUDIO)),
            finalists=finalists,
            conditions=finalists[0].conditions,
            codecs=breakdown.by_codec(),
            scenes=breakdown.by_scene(),
            snrs=breakdown.by_snr(),
            confusion=breakdown.confusion(),
            curves=breakdown.curves(),
            hold_out=sorted(hold_out, key=lambda row: (row.codec, row.exposure)),
            attribution=attribution,
            notes=self._notes(tested[0], finalists[0], attribution) + breakdown.caveats(),
            unscored_test_clips=_unscored(tested[0]),
            test_speakers=breakdown.speakers,
        )

    def _notes(self, best: Tested, finalist: Finalist, attribution: Sequence[Attribution]) -> list[str]:
        folding, holding = self.data[0].folding, self.holding
        notes = [f"Cross-validation has {len(folding.folds)} folds: {folding.description}."]
        if len(folding.folds) < self.settings.folds:
            notes.append(f"The data has too few speakers, locations or rows for {self.settings.folds} folds.")
        if holding.codecs:
            notes.append(f"{', '.join(holding.codecs)} informed nothing, but the test split has all codecs.")
        if holding.conditions:
            notes.append(
                f"{', '.join(holding.conditions)} informed nothing: with no condition of the other class that is "
                "alike in having a scene or none, a model would just listen for a scene."
            )
        if self.plan:
            notes += self.plan.notes()
        if best.clips["target"].any() and not finalist.unheard:
            notes.append("Every conversion of the test split has a voice that was heard in training or calibration.")
        if unscored := _unscored(best):
            notes.append(
                f"{unscored:,} of the {len(best.clips):,} test clips are silent or under a second long. "
                "They have the score 0, which is no evidence either way, and count in every table."
            )
        if not best.detector.useful:
            notes.append("On the validation split the best detector is no better than chance, so it gives no verdicts.")
        if self.settings.attribute and not attribution:
            notes.append("There is no attribution: too few clips are a second or more long.")
        return notes

    def _data_of(self, trial: Trial) -> StudyData:
        return next(data for data in self.data if data.features == trial.features)

    def _breakdown(self, tested: Tested) -> Breakdown:
        return Breakdown(tested.clips, self.settings.resamples, self.seed)

    def _finalist(self, tested: Tested) -> Finalist:
        trial = tested.trial
        finalist = Finalist(
            model=trial.model,
            features=trial.features,
            conditions=self._breakdown(tested).by_condition(),
            own_folds=BlockMetrics(**trial.model_dump(include=set(BLOCK_METRICS))),
            test_blocks=None,
            unheard=self._on_unheard_voices(tested.clips),
        )
        if trial.features == AUDIO:  # the rest needs the sample's blocks
            return finalist
        data = self._data_of(trial)
        sampled_test = data.level_free.only(data.sample.split("test"))
        from_blocks = {
            "test_blocks": score_clips(sampled_test, tested.detector.score_rows).block_metrics,
            "shuffled_folds": self._with_shuffled_folds(data, trial.learner),
            "rotation": self._with_rotating_speakers(data, trial.learner),
        }
        return finalist.model_copy(update=from_blocks)

    def _on_unheard_voices(self, test_clips: pd.DataFrame) -> Figures | None:
        """For conversions only."""
        if not self.plan:
            return None
        clips = test_clips[self.plan.of_unheard_voices(test_clips)]
        if not clips["target"].any() or not has_both_classes(clips["label"]):
            return None
        return Bootstrap(clips, self.settings.resamples, self.seed).figures(clips)

    def _with_shuffled_folds(self, data: StudyData, learner: Learner) -> CrossValidated | None:
        """How good the model looks when blocks are dealt out at random, as in the RVC study."""
        if data.folding.kind is FoldKind.SHUFFLED:
            return None
        sample = data.sample
        rows = sample.blocks_as_clips(sample.speech_blocks(sample.split("train") & sample.clean))
        folds = shuffled_folds(rows.clips, rows.seen, self.settings.folds, self.seed).folds
        return cross_validate(rows, folds, learner).figures() if folds else None

    def _with_rotating_speakers(self, data: StudyData, learner: Learner) -> Rotation | None:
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

    def _codec_rows(self, tested: Sequence[Tested]) -> list[HoldOutRow]:
        """A codec counts as seen by what the sample holds, and not by what the config asked for."""
        trained_codecs = {codec for data in self.data for codec in data.trained_codecs}
        rows = []
        for each in tested:
            breakdown = self._breakdown(each)
            detector = {"model": each.trial.model, "features": each.trial.features, "best": each is tested[0]}
            for codec in codecs_of(each.clips):
                if figures := breakdown.of_codec(codec):
                    exposure = exposure_of(codec, trained_codecs)
                    rows.append(HoldOutRow(codec=codec, exposure=exposure, **detector, **figures.model_dump()))
        return rows

    def _attribution(self) -> list[Attribution]:
        data = self.data[-1]
        return attribute(data.level_free, data.test_parts(), data.features) if self.settings.attribute else []

    def _codec_matrix(self, trial: Trial) -> list[MatrixCell]:
        """The clip EER on each codec's test clips, after training on one codec alone."""
        data = self._data_of(trial)
        sample, codecs = data.level_free, codecs_of(data.sample.clips)
        if len(codecs) < 2:
            return []
        learner = replace(trial.learner, max_rows=min(trial.max_rows, _MATRIX_ROWS))
        test = sample.only(sample.split("test") & is_pooled(sample.clips))
        cells = []
        for trained in data.trained_codecs:
            model = learner.fit(sample, sample.split("train") & is_of_codec(sample.clips, trained))
            clips = score_clips(test, model.score).clips
            for tested in codecs:
                own = clips[is_of_codec(clips, tested)]
                if has_both_classes(own["label"]):
                    cells.append(MatrixCell(trained_on=trained, tested_on=tested, eer=float(curve_of(own).eer())))
        return cells


def _unscored(tested: Tested) -> int:
    return int((~tested.clips["scored"]).sum())


def _audit(clips: pd.DataFrame) -> list[AuditRow]:
    """What is held out has only test clips, so it stands beside test clips: other speakers could pass for a cue."""
    is_test = clips["split"] == "test"
    is_held_out = is_test.groupby([clips["condition"], clips["codec"]]).transform("all")
    rows = audit(clips[~is_held_out])
    if is_held_out.any():
        audited = {(row.condition, row.codec) for row in rows}
        rows += [row for row in audit(clips[is_test]) if (row.condition, row.codec) not in audited]
    return rows
