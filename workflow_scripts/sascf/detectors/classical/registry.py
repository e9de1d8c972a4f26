"""The classifiers by name. The config, the workflow and the study learn of a new one from here."""

from sascf.detectors.classical.base import Classifier
from sascf.detectors.classical.distances import Knn, Svm
from sascf.detectors.classical.linear import LogisticRegression, Ridge, Sgd
from sascf.detectors.classical.trees import CatBoost, LightGBM, RandomForest, XGBoost

CLASSIFIERS: dict[str, Classifier] = {
    classifier.name: classifier
    for classifier in (
        XGBoost(),
        RandomForest(),
        LightGBM(),
        CatBoost(),
        Svm(),
        Sgd(),
        LogisticRegression(),
        Ridge(),
        Knn(),
    )
}
FOR_WIDE_ROWS = LogisticRegression.name  # the default on the fine features
