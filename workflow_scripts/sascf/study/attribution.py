"""Beyond genuine or fake: which codec made a clip's speech, and whether its speech, its scene or both met a codec."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd
from scipy import sparse

from sascf.dataset.conditions import CONDITIONS, MIXTURE, REAL, SCENES, SPEECH, SPOOF
from sascf.evaluation.metrics import Flags
from sascf.features.blocks import Values
from sascf.storage.records import Record
from sascf.study.sample import Sample

if TYPE_CHECKING:
    from sklearn.pipeline import Pipeline

Question = Literal["codec", "part"]

_PARTS = {(): "neither", (SPEECH,): "speech", (SCENES,): "scene", (SPEECH, SCENES): "both", (MIXTURE,): "mixture"}
_PENALTIES = (100, 10, 1)  # scikit-learn's alpha. Without validation clips, the first is taken
_MOST_ITERATIONS = 300


class Attribution(Record):
    """A confusion matrix of the test split: `counts[a][n]` clips of the kind `actual[a]` were called `named[n]`.

    `actual` starts with the kinds in `named`. Any others, a held-out codec or m_f's `mixture`, were never trained on.
    """

    question: Question
    features: str
    actual: list[str]
    named: list[str]
    counts: list[list[int]]
    accuracy: float  # the mean over the kinds in `named` of the share that was named rightly

    @property
    def title(self) -> str:
        return {"codec": "Which codec made the speech", "part": "Which part of a mixture is fake"}[self.question]

    @property
    def chance(self) -> float:
        return 1 / len(self.named)


def attribute(sample: Sample, test_parts: Iterable[Sample], features: str) -> list[Attribution]:
    """Answers each question for which the training split has two kinds of clip, and the test split any of them."""
    learnable = sample.only(~sample.split("test") & sample.seen & _is_heard(sample))
    trained_codecs = set(learnable.clips["codec"])
    kinds_of: dict[Question, Callable[[pd.DataFrame], pd.Series]] = {
        "codec": _codec_of_speech,
        "part": lambda clips: _faked_part(clips).where(clips["codec"].isin(trained_codecs)),
    }
    vectors = _clip_vectors(learnable)
    fitted = {
        question: _fit(vectors, kind(learnable.clips), learnable.split("train")) for question, kind in kinds_of.items()
    }
    models = {question: model for question, model in fitted.items() if model is not None}
    answers: dict[Question, list[pd.DataFrame]] = {question: [] for question in models}
    for part in test_parts:
        heard = part.with_columns(sample.columns).only(_is_heard(part))
        if heard.clips.empty:
            continue
        vectors = _clip_vectors(heard)
        for question, model in models.items():
            answer = pd.DataFrame({"actual": kinds_of[question](heard.clips), "named": model.predict(vectors)})
            answers[question].append(answer.dropna())
    matrices = (
        _matrix(question, features, list(model.classes_), pd.concat(answers[question], ignore_index=True))
        for question, model in models.items()
        if answers[question]
    )
    return [matrix for matrix in matrices if matrix]


def _codec_of_speech(clips: pd.DataFrame) -> pd.Series:
    """Null for a scene alone, and for genuine speech in a faked scene, whose `codec` is not its speech's."""
    with_speech = [name for name, condition in CONDITIONS.items() if condition.has_speech]
    is_of_speech = (clips["label"] == SPOOF) | (clips["codec"] == REAL)
    return clips["codec"].where(clips["condition"].isin(with_speech) & is_of_speech)


def _faked_part(clips: pd.DataFrame) -> pd.Series:
    """Null for what is no mixture."""
    return clips["condition"].map({name: _PARTS[each.coded] for name, each in CONDITIONS.items() if each.is_mixed})


def _is_heard(sample: Sample) -> Flags:
    return np.bincount(sample.clip_of, sample.weights, len(sample.clips)) > 0


def _clip_vectors(sample: Sample) -> Values:
    """Each clip's mean block with the loud ones counting most, for its speech, beside that with the quiet ones."""
    loud = sample.weights.astype(float)
    quiet = np.divide(1, np.sqrt(loud), out=np.zeros_like(loud), where=loud > 0)
    means = []
    for weights in (loud, quiet):
        shares = (weights / np.bincount(sample.clip_of, weights)[sample.clip_of]).astype(np.float32)
        means.append(sparse.csr_array((shares, (sample.clip_of, np.arange(len(shares))))) @ sample.values)
    return np.hstack(means)


def _fit(vectors: Values, kinds: pd.Series, is_train: Flags) -> Pipeline | None:
    """A multinomial logistic regression on the training split, with the penalty that the other clips prefer."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import log_loss
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.utils.class_weight import compute_sample_weight

    train = kinds.notna().to_numpy() & is_train
    validation = kinds.isin(set(kinds[train])).to_numpy() & ~is_train
    if kinds[train].nunique() < 2:
        return None
    models = []
    for penalty in _PENALTIES:
        regression = LogisticRegression(alpha=penalty, class_weight="balanced", max_iter=_MOST_ITERATIONS)
        models.append(make_pipeline(StandardScaler(), regression).fit(vectors[train], kinds[train].to_numpy(str)))
    if not validation.any():
        return models[0]
    actual = kinds[validation].to_numpy(str)
    weights = compute_sample_weight("balanced", actual)

    def loss(model: Pipeline) -> float:  # on few clips, accuracy would often tie
        return log_loss(actual, model.predict_proba(vectors[validation]), sample_weight=weights, labels=model.classes_)

    return min(models, key=loss)


def _balanced_accuracy(actual: pd.Series, named: Iterable[str]) -> float:
    return float((actual == list(named)).groupby(actual).mean().mean())


def _matrix(question: Question, features: str, classes: list[str], answers: pd.DataFrame) -> Attribution | None:
    usual_order = [REAL, *_PARTS.values()]
    named = [kind for kind in usual_order if kind in classes] + sorted(set(classes) - set(usual_order))
    actual = named + sorted(set(answers["actual"]) - set(named))
    nameable = answers[answers["actual"].isin(named)]
    if nameable.empty:
        return None
    counts = pd.crosstab(answers["actual"], answers["named"]).reindex(index=actual, columns=named, fill_value=0)
    return Attribution(
        question=question,
        features=features,
        actual=actual,
        named=named,
        counts=counts.to_numpy().tolist(),
        accuracy=_balanced_accuracy(nameable["actual"], nameable["named"]),
    )
