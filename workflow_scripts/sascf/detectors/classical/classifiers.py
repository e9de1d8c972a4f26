"""The nine classifiers: each is fitted by its own library, then turned into arrays."""

from __future__ import annotations

import json
import tempfile
import warnings
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from sascf.concurrency import thread_count
from sascf.detectors.classical.models import Array, Kernel, Linear, Model, Neighbours, Trees, standardise

Parameters = Mapping[str, Any]
Scaling = tuple[Array, Array]
Tree = tuple[Any, Any, Any, Any, Any]  # features, thresholds, left and right children (negative at a leaf), values


def fit(name: str, parameters: Parameters, values: Array, labels: Array, seed: int) -> Model:
    """Scaling is part of the model, so it is learned from these rows alone."""
    mean = values.mean(axis=0, dtype=np.float64).astype(np.float32)
    spread = np.sqrt(np.einsum("ij,ij->j", *[values - mean] * 2, dtype=np.float64) / len(values)).astype(np.float32)
    scaling = mean, np.where(spread > 0, spread, np.float32(1))
    rows = standardise(values, *scaling)
    if not rows.any():  # nothing to learn, which some libraries refuse
        return Linear(*scaling, np.zeros(rows.shape[1]), np.zeros(()))
    with warnings.catch_warnings(action="ignore"):  # about convergence, which the scores show
        estimator = make_estimator(name, parameters, rows.shape, seed).fit(rows, labels.astype(int))
    if name == "knn":
        return Neighbours(*scaling, rows, np.where(labels, 1.0, -1.0), np.array(estimator.n_neighbors))
    return _CONVERTERS.get(name, _linear)(scaling, estimator)


def make_estimator(name: str, parameters: Parameters, shape: tuple[int, ...], seed: int) -> Any:
    threads = thread_count()
    match name:
        case "xgboost":
            from xgboost import XGBClassifier

            return XGBClassifier(**parameters, base_score=0.5, random_state=seed, n_jobs=threads)
        case "lightgbm":
            from lightgbm import LGBMClassifier

            fixed: Parameters = {"deterministic": True, "force_col_wise": True, "verbose": -1}
            return LGBMClassifier(**parameters, **fixed, random_state=seed, n_jobs=threads)
        case "catboost":
            from catboost import CatBoostClassifier

            quiet = {"verbose": False, "allow_writing_files": False}
            return CatBoostClassifier(**parameters, **quiet, border_count=64, random_seed=seed, thread_count=threads)
        case "random_forest":
            from sklearn.ensemble import RandomForestClassifier

            return RandomForestClassifier(**parameters, random_state=seed, n_jobs=threads)
        case "svm":
            from sklearn.svm import SVC

            return SVC(C=parameters["C"], gamma=parameters["gamma"] / shape[1], cache_size=1000)
        case "knn":
            from sklearn.neighbors import KNeighborsClassifier

            return KNeighborsClassifier(min(parameters["n_neighbors"], shape[0]), weights="distance", algorithm="brute")
    from sklearn.linear_model import LogisticRegression, RidgeClassifier, SGDClassifier

    if name == "sgd":
        return SGDClassifier(**parameters, random_state=seed)
    return RidgeClassifier(**parameters) if name == "ridge" else LogisticRegression(**parameters, max_iter=500)


def _linear(scaling: Scaling, estimator: Any) -> Model:
    return Linear(*scaling, estimator.coef_.ravel().astype(float), np.asarray(estimator.intercept_, float).reshape(()))


def _svm(scaling: Scaling, svm: Any) -> Model:
    vectors, coefficients = svm.support_vectors_.astype(np.float32), svm.dual_coef_[0].astype(np.float32)
    return Kernel(*scaling, vectors, coefficients, np.array(svm.gamma), np.array(svm.intercept_[0]))


def _forest(scaling: Scaling, forest: Any) -> Model:
    trees = [each.tree_ for each in forest.estimators_]
    votes = [(tree.value[:, 0, 1] - 0.5) / len(trees) for tree in trees]
    nodes = ((t.feature, t.threshold, t.children_left, t.children_right, v) for t, v in zip(trees, votes, strict=True))
    return _joined(scaling, nodes)


def _xgboost(scaling: Scaling, estimator: Any) -> Model:
    def tree(stored: dict[str, Any]) -> Tree:
        numbers = np.array(stored["split_conditions"], np.float32)  # a leaf's value, or a bound that is not included
        thresholds = np.nextafter(numbers, np.float32(-np.inf))
        return stored["split_indices"], thresholds, stored["left_children"], stored["right_children"], numbers

    model = json.loads(estimator.get_booster().save_raw("json"))["learner"]["gradient_booster"]["model"]
    return _joined(scaling, map(tree, model["trees"]))


def _lightgbm(scaling: Scaling, estimator: Any) -> Model:
    def tree(stored: dict[str, Any]) -> Tree:
        nodes, rows = [stored["tree_structure"]], []
        for node in nodes:
            if "leaf_value" in node:
                rows.append((0, 0.0, -1, -1, node["leaf_value"]))
            else:
                rows.append((node["split_feature"], node["threshold"], len(nodes), len(nodes) + 1, 0.0))
                nodes += [node["left_child"], node["right_child"]]
        features, thresholds, left, right, values = zip(*rows, strict=True)
        return features, thresholds, left, right, values

    return _joined(scaling, map(tree, estimator.booster_.dump_model()["tree_info"]))


def _catboost(scaling: Scaling, estimator: Any) -> Model:
    def tree(stored: dict[str, Any]) -> Tree:
        """All nodes of a level share one split. The last split gives a leaf's highest bit, so it is the root."""
        splits = (stored["splits"] or [])[::-1]
        inner = [split for level, split in enumerate(splits) for _ in range(2**level)]
        leaves = stored["leaf_values"]
        left = np.r_[2 * np.arange(len(inner)) + 1, np.full(len(leaves), -2)]
        features = [split["float_feature_index"] for split in inner] + [0] * len(leaves)
        thresholds = np.array([split["border"] for split in inner] + [0] * len(leaves), np.float32)
        return features, thresholds, left, left + 1, [0] * len(inner) + leaves

    with tempfile.TemporaryDirectory() as folder:
        estimator.save_model(f"{folder}/model.json", format="json")
        return _joined(scaling, map(tree, json.loads(Path(folder, "model.json").read_bytes())["oblivious_trees"]))


def _joined(scaling: Scaling, trees: Iterable[Tree]) -> Trees:
    roots, parts, count = [], [], 0
    for features, thresholds, left, right, values in trees:
        leaf, own = np.asarray(left) < 0, np.arange(len(left))
        children = np.where(leaf, own, [left, right]).T + count
        parts.append((np.where(leaf, 0, features), np.asarray(thresholds, float), children, np.asarray(values, float)))
        roots.append(count)
        count += len(own)
    return Trees(
        *scaling, np.array(roots), *(np.ascontiguousarray(np.concatenate(p)) for p in zip(*parts, strict=True))
    )


_CONVERTERS: Mapping[str, Callable[[Scaling, Any], Model]] = {
    "xgboost": _xgboost,
    "random_forest": _forest,
    "lightgbm": _lightgbm,
    "catboost": _catboost,
    "svm": _svm,
}
