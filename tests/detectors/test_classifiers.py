import numpy as np
import pytest
from scipy.special import expit

import sascf
from sascf.detectors.classical.models import Scaling
from sascf.detectors.classical.registry import CLASSIFIERS
from sascf.detectors.detector import FOREIGN, Detector
from sascf.detectors.file import read_provenance, save_detector
from sascf.detectors.interface import Examples
from sascf.study.settings import DetectionSettings
from sascf.study.trials import candidates
from tests.detectors.examples import two_classes

SETTINGS = DetectionSettings()


@pytest.mark.parametrize("name", SETTINGS.models)
def test_a_saved_model_scores_as_its_library_does(name, tmp_path):
    (values, labels), (unseen, _) = two_classes(400), two_classes(150)
    values, unseen = values.astype(np.float32), unseen.astype(np.float32)
    parameters = candidates(getattr(SETTINGS.search, name), 1, 0)[0]
    model = CLASSIFIERS[name].train(Examples(values, labels), parameters, 0)
    about = {"features": FOREIGN, "feature_version": 0, "trained_on": "", "for_real_use": False}
    detector = Detector(model=model, classifier=name, columns=tuple("abcde"), **about)
    save_detector(detector, tmp_path / "a.detector", provenance={"recipe": [1]})
    assert read_provenance(tmp_path / "a.detector") == {"recipe": [1]}
    scores = sascf.load_detector(tmp_path / "a.detector").score_rows(unseen)
    rows, new_rows = (Scaling(model.mean, model.scale).apply(each) for each in (values, unseen))
    library = CLASSIFIERS[name].estimator(parameters, Examples(rows, labels), 0).fit(rows, labels.astype(int))
    if name in ("svm", "sgd", "ridge", "logistic_regression"):
        np.testing.assert_allclose(scores, library.decision_function(new_rows), atol=1e-3)
    else:
        chances = {"random_forest": scores + 0.5, "knn": (scores + 1) / 2}.get(name, expit(scores))
        np.testing.assert_allclose(chances, library.predict_proba(new_rows)[:, 1], atol=1e-4)
