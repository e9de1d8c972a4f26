"""The four ensembles of trees. Each library stores a tree in its own way, and all become one table of nodes."""

import json
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sascf.concurrency import thread_count
from sascf.detectors.classical.base import Classifier, Counts, Depths, Estimator, Leaves, Rows, Search, Shares
from sascf.detectors.classical.models import Model, Scaling, Trees
from sascf.detectors.interface import Examples, Needs, Parameters

_NO_CHILD = -1


@dataclass(frozen=True, kw_only=True)
class _Tree:
    """Each field has a value per node, the root's first. A row goes right if its feature is above the threshold."""

    features: ArrayLike
    thresholds: ArrayLike
    left: ArrayLike  # negative at a leaf
    right: ArrayLike
    values: ArrayLike  # read only at a leaf


class XGBoost(Classifier):
    name = "xgboost"
    needs = Needs("xgboost")

    class Settings(Search):
        n_estimators: Counts = (150,)
        max_depth: Depths = (5, 3, 7)
        learning_rate: Shares = (0.2, 0.1, 0.3)

    def estimator(self, parameters: Parameters, examples: Examples, seed: int) -> Estimator:
        from xgboost import XGBClassifier

        return XGBClassifier(**parameters, base_score=0.5, random_state=seed, n_jobs=thread_count())

    def to_model(self, estimator: Estimator, scaling: Scaling, examples: Examples) -> Model:
        stored = json.loads(estimator.get_booster().save_raw("json"))
        return _joined(scaling, map(self._tree, stored["learner"]["gradient_booster"]["model"]["trees"]))

    @staticmethod
    def _tree(stored: dict[str, Any]) -> _Tree:
        numbers = np.array(stored["split_conditions"], np.float32)  # a leaf's value, or a bound that is not included
        return _Tree(
            features=stored["split_indices"],
            thresholds=np.nextafter(numbers, np.float32(-np.inf)),
            left=stored["left_children"],
            right=stored["right_children"],
            values=numbers,
        )


class RandomForest(Classifier):
    name = "random_forest"
    needs = Needs("sklearn")

    class Settings(Search):
        max_rows: Rows = 100_000
        n_estimators: Counts = (60,)
        max_features: Shares = (0.15, 0.3)
        min_samples_leaf: Counts = (2, 1, 5)

    def estimator(self, parameters: Parameters, examples: Examples, seed: int) -> Estimator:
        from sklearn.ensemble import RandomForestClassifier

        return RandomForestClassifier(**parameters, random_state=seed, n_jobs=thread_count())

    def to_model(self, estimator: Estimator, scaling: Scaling, examples: Examples) -> Model:
        count = len(estimator.estimators_)
        return _joined(scaling, (self._tree(member.tree_, count) for member in estimator.estimators_))

    @staticmethod
    def _tree(stored: Any, tree_count: int) -> _Tree:
        genuine_share = stored.value[:, 0, 1]
        return _Tree(
            features=stored.feature,
            thresholds=stored.threshold,
            left=stored.children_left,
            right=stored.children_right,
            values=(genuine_share - 0.5) / tree_count,
        )


class LightGBM(Classifier):
    name = "lightgbm"
    needs = Needs("lightgbm")

    class Settings(Search):
        n_estimators: Counts = (150,)
        num_leaves: Leaves = (31, 15, 63)
        learning_rate: Shares = (0.2, 0.1, 0.3)

    def estimator(self, parameters: Parameters, examples: Examples, seed: int) -> Estimator:
        from lightgbm import LGBMClassifier

        settings: dict[str, Any] = {**parameters, "deterministic": True, "force_col_wise": True, "verbose": -1}
        return LGBMClassifier(**settings, random_state=seed, n_jobs=thread_count())

    def to_model(self, estimator: Estimator, scaling: Scaling, examples: Examples) -> Model:
        return _joined(scaling, map(self._tree, estimator.booster_.dump_model()["tree_info"]))

    @staticmethod
    def _tree(stored: dict[str, Any]) -> _Tree:
        """The nodes are nested, and are numbered here level by level."""
        nodes = [stored["tree_structure"]]
        left = []
        for node in nodes:  # which grows as children are found
            if "leaf_value" in node:
                left.append(_NO_CHILD)
            else:
                left.append(len(nodes))
                nodes += [node["left_child"], node["right_child"]]
        return _Tree(
            features=[node.get("split_feature", 0) for node in nodes],
            thresholds=[node.get("threshold", 0.0) for node in nodes],
            left=left,
            right=np.add(left, 1),
            values=[node.get("leaf_value", 0.0) for node in nodes],
        )


class CatBoost(Classifier):
    name = "catboost"
    needs = Needs("catboost")

    class Settings(Search):
        iterations: Counts = (150,)
        depth: Depths = (5, 4, 6)
        learning_rate: Shares = (0.2, 0.1, 0.3)

    def estimator(self, parameters: Parameters, examples: Examples, seed: int) -> Estimator:
        from catboost import CatBoostClassifier

        quiet = {"verbose": False, "allow_writing_files": False}
        return CatBoostClassifier(**parameters, **quiet, border_count=64, random_seed=seed, thread_count=thread_count())

    def to_model(self, estimator: Estimator, scaling: Scaling, examples: Examples) -> Model:
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "model.json")
            estimator.save_model(str(file), format="json")
            stored = json.loads(file.read_bytes())
        return _joined(scaling, map(self._tree, stored["oblivious_trees"]))

    @staticmethod
    def _tree(stored: dict[str, Any]) -> _Tree:
        """All nodes of a level share one split. The last split gives a leaf's highest bit, so it is the root."""
        splits_from_root = (stored["splits"] or [])[::-1]
        inner = [split for level, split in enumerate(splits_from_root) for _ in range(2**level)]
        leaves = stored["leaf_values"]
        left = [2 * node + 1 for node in range(len(inner))] + [_NO_CHILD] * len(leaves)  # as in a binary heap
        return _Tree(
            features=[split["float_feature_index"] for split in inner] + [0] * len(leaves),
            thresholds=np.array([split["border"] for split in inner] + [0] * len(leaves), np.float32),
            left=left,
            right=np.add(left, 1),
            values=[0] * len(inner) + leaves,
        )


def _joined(scaling: Scaling, trees: Iterable[_Tree]) -> Trees:
    roots, features, thresholds, children, values = [], [], [], [], []
    node_count = 0
    for tree in trees:
        is_leaf = np.asarray(tree.left) < 0
        own_numbers = np.arange(len(is_leaf))
        left = np.where(is_leaf, own_numbers, tree.left)
        right = np.where(is_leaf, own_numbers, tree.right)
        roots.append(node_count)
        features.append(np.where(is_leaf, 0, tree.features))
        thresholds.append(np.asarray(tree.thresholds, float))
        children.append(np.column_stack([left, right]) + node_count)
        values.append(np.asarray(tree.values, float))
        node_count += len(is_leaf)
    return Trees(
        *scaling,
        roots=np.array(roots),
        features=np.concatenate(features),
        thresholds=np.concatenate(thresholds),
        children=np.concatenate(children),
        leaves=np.concatenate(values),
    )
