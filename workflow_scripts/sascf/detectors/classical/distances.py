"""The two classifiers that compare a row with stored ones."""

import numpy as np

from sascf.detectors.classical.base import Amounts, Classifier, Counts, Estimator, Rows, Search
from sascf.detectors.classical.models import Kernel, Model, Neighbours, Scaling
from sascf.detectors.interface import Examples, Needs, Parameters


class Svm(Classifier):
    name = "svm"
    needs = Needs("sklearn")

    class Settings(Search):
        max_rows: Rows = 20_000
        C: Amounts = (10, 1, 100)
        gamma: Amounts = (1, 0.3, 3)  # divided by the number of features

    def estimator(self, parameters: Parameters, examples: Examples, seed: int) -> Estimator:
        from sklearn.svm import SVC

        return SVC(C=parameters["C"], gamma=parameters["gamma"] / examples.inputs.shape[1], cache_size=1000)

    def to_model(self, estimator: Estimator, scaling: Scaling, examples: Examples) -> Model:
        return Kernel(
            *scaling,
            vectors=estimator.support_vectors_.astype(np.float32),
            coefficients=estimator.dual_coef_[0].astype(np.float32),
            gamma=np.array(estimator.gamma),
            bias=np.array(estimator.intercept_[0]),
        )


class Knn(Classifier):
    name = "knn"
    needs = Needs("sklearn")

    class Settings(Search):
        max_rows: Rows = 20_000
        n_neighbors: Counts = (5, 15, 45)

    def estimator(self, parameters: Parameters, examples: Examples, seed: int) -> Estimator:
        from sklearn.neighbors import KNeighborsClassifier

        count = min(parameters["n_neighbors"], len(examples.inputs))
        return KNeighborsClassifier(count, weights="distance", algorithm="brute")

    def to_model(self, estimator: Estimator, scaling: Scaling, examples: Examples) -> Model:
        votes = np.where(examples.genuine, 1.0, -1.0)
        return Neighbours(*scaling, vectors=examples.inputs, coefficients=votes, count=np.array(estimator.n_neighbors))
