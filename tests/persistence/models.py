"""Models to save, and the table that those in the folders version1/ and so on were fitted on."""

import warnings
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.utils import get_tags

import lpq
from tests.estimators.test_combinations import VARIANTS
from tests.learners import make, outputs

FRAME = pd.read_csv(Path(__file__).with_name("table.csv"))
LABELS = FRAME.pop("label").to_numpy(str)
MIXED = FRAME.assign(
    site=np.resize(["north", "south", "west", "west"], len(FRAME)),
    grade=pd.Categorical(np.where(LABELS == "x", "low", "high"), ["low", "high"], ordered=True),
    day=np.datetime64("2020-01-01") + np.arange(len(FRAME)),
)
PRICES = pd.DataFrame([[1, 2, 0], [1, 0, 3], [0, 1, 1]], list("zyx"), list("xyz"))
SQUARE = pd.DataFrame(lpq.pairwise(FRAME, FRAME)).rename(columns=str)

RECIPES = [
    *VARIANTS,
    (lpq.GMLVQ, {"dissimilarity": "gaussian", "random_state": np.random.RandomState(1)}),
    (lpq.GLVQ, {"dissimilarity": "kl", "class_weight": {"x": 2.0}, "cost_matrix": PRICES}),
    (lpq.GLVQ, {"dissimilarity": "mahalanobis", "init": FRAME.to_numpy()[:3]}),
    (lpq.GRLVQ, {"p": np.inf, "solver": "sgd", "learning_rate": (0.1, 0.01)}),
    (lpq.GMLVQ, {"wide": True}),
    (lpq.GRLVQ, {"wild": True}),
    (lpq.GRLVQ, {"mixed": True}),
    (lpq.Classifier, {"mixed": True, "cost_matrix": PRICES}),
    (lpq.Classifier, {"p": 1}),
    (lpq.Regressor, {"mixed": True}),
    (lpq.Regressor, {"dissimilarity": "kl"}),
    (lpq.NoveltyDetector, {"mixed": True, "false_alarm_rate": 0.1}),
    (lpq.GMLVQ, {"mixed": True, "blind_to": "b"}),
    (lpq.RelationalLVQ, {}),
    (lpq.KNeighborsClassifier, {"metric": "precomputed"}),
    (lpq.Classifier, {"dissimilarity": "cosine"}),
    (lpq.Survival, {"mixed": True, "monotonic_cst": {"a": -1}}),
    (lpq.Regressor, {"loss": "tweedie", "power": 1.3}),
    (lpq.Clusterer, {"mixed": True, "n_clusters": 2}),
    (lpq.RelationalLVQ, {"mixes": True}),
]


def fitted(number):
    kind, arguments = RECIPES[number]
    rows = 3 if arguments.get("wide") else len(FRAME)
    model = make(kind, **{"max_iter": 2, "n_clusters": 3} | arguments)
    if arguments.get("mixes"):  # as if held-out items had preferred that
        with mock.patch.multiple("lpq._search.items", _WORTH_MORE_ITEMS=-1, TO_WIN=-np.inf):
            return model.fit(SQUARE, LABELS)
    if get_tags(model).input_tags.pairwise:
        return model.fit(SQUARE, LABELS)
    if arguments.get("wide"):
        model.set_output(transform="default")
    if arguments.get("wild"):
        with sklearn.config_context(enable_metadata_routing=True):
            model.set_fit_request(sample_weight=True)
        with pytest.warns(UserWarning, match="9999"):
            return model.fit(FRAME.assign(a=[9999, *FRAME["a"][1:]]), LABELS)
    if kind is lpq.Survival:
        return model.fit(MIXED, np.c_[np.arange(len(FRAME)) > 0, FRAME["a"]])
    if kind is lpq.Regressor:
        return model.fit(MIXED if arguments.get("mixed") else FRAME, FRAME["a"] * FRAME["b"])
    if arguments.get("mixed") or kind is lpq.Classifier:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Class .* has too few rows")
            warnings.filterwarnings("ignore", "Column 'day' moves on with the rows")
            return model.fit(MIXED if arguments.get("mixed") else FRAME, LABELS)
    model.fit(FRAME[:rows], LABELS[:rows])
    return (
        model.partial_fit(FRAME[:6], LABELS[:6])
        if number % 2 and hasattr(model, "solver")
        else model
    )


def table_of(model):
    if get_tags(model).input_tags.pairwise:
        return SQUARE
    return MIXED if "site" in model.feature_names_in_ else FRAME


def answers(model):
    """All that a model says of the table."""
    table = table_of(model)
    found = [] if isinstance(model, lpq.RelationalLVQ) else [outputs(model, table)]
    for method in "predict_proba", "transform":
        found += [getattr(model, method)(table)] if hasattr(model, method) else []
    if isinstance(model, lpq.Regressor):
        found.append(model.predict_interval(table))
    if isinstance(model, lpq.Survival):
        found.append(model.predict_survival_function(table))
    if isinstance(model, lpq.NoveltyDetector):
        found.append(model.decision_function(table)[:, None])
    if hasattr(model, "prototype_labels_") and hasattr(model, "prototypes_"):
        found.append(lpq.reject(model, table).remoteness[:, None])
    return np.hstack(found)
