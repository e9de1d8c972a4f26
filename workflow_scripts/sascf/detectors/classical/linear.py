"""The three linear classifiers."""

import numpy as np

from sascf.detectors.classical.base import Amounts, Classifier, Estimator, Search
from sascf.detectors.classical.models import Linear, Model, Scaling
from sascf.detectors.interface import Examples, Needs, Parameters


class _LinearClassifier(Classifier):
    needs = Needs("sklearn")

    def to_model(self, estimator: Estimator, scaling: Scaling, examples: Examples) -> Model:
        coefficients = estimator.coef_.ravel().astype(float)
        bias = np.asarray(estimator.intercept_, float).reshape(())
        return Linear(*scaling, coefficients=coefficients, bias=bias)


class Sgd(_LinearClassifier):
    name = "sgd"

    class Settings(Search):
        alpha: Amounts = (0.001, 0.0001, 0.01)

    def estimator(self, parameters: Parameters, examples: Examples, seed: int) -> Estimator:
        from sklearn import linear_model

        return linear_model.SGDClassifier(**parameters, random_state=seed)


class LogisticRegression(_LinearClassifier):
    name = "logistic_regression"

    class Settings(Search):
        C: Amounts = (0.03, 1, 100)

    def estimator(self, parameters: Parameters, examples: Examples, seed: int) -> Estimator:
        from sklearn import linear_model

        return linear_model.LogisticRegression(alpha=1 / parameters["C"], max_iter=500)


class Ridge(_LinearClassifier):
    name = "ridge"

    class Settings(Search):
        alpha: Amounts = (1, 100, 10_000)

    def estimator(self, parameters: Parameters, examples: Examples, seed: int) -> Estimator:
        from sklearn import linear_model

        return linear_model.RidgeClassifier(**parameters)
