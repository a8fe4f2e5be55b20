"""Models to save, and the table that those in the folders version1/ and so on were fitted on."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn

import lpq
from tests.estimators.test_combinations import VARIANTS
from tests.learners import make, outputs

FRAME = pd.read_csv(Path(__file__).with_name("table.csv"))
LABELS = FRAME.pop("label").to_numpy(str)
PRICES = pd.DataFrame([[1, 2, 0], [1, 0, 3], [0, 1, 1]], list("zyx"), list("xyz"))

RECIPES = [
    *VARIANTS,
    (lpq.GMLVQ, {"dissimilarity": "gaussian", "random_state": np.random.RandomState(1)}),
    (lpq.GLVQ, {"dissimilarity": "kl", "class_weight": {"x": 2.0}, "cost_matrix": PRICES}),
    (lpq.GLVQ, {"dissimilarity": "mahalanobis", "init": FRAME.to_numpy()[:3]}),
    (lpq.GRLVQ, {"p": np.inf, "solver": "sgd", "learning_rate": (0.1, 0.01)}),
    (lpq.GMLVQ, {"wide": True}),
    (lpq.GRLVQ, {"wild": True}),
]


def fitted(number):
    kind, arguments = RECIPES[number]
    rows = 3 if arguments.get("wide") else len(FRAME)
    model = make(kind, **{"max_iter": 2, "n_clusters": 3} | arguments)
    if arguments.get("wide"):
        model.set_output(transform="default")
    if arguments.get("wild"):
        with sklearn.config_context(enable_metadata_routing=True):
            model.set_fit_request(sample_weight=True)
        with pytest.warns(UserWarning, match="9999"):
            return model.fit(FRAME.assign(a=[9999, *FRAME["a"][1:]]), LABELS)
    model.fit(FRAME[:rows], LABELS[:rows])
    return (
        model.partial_fit(FRAME[:6], LABELS[:6])
        if number % 2 and hasattr(model, "solver")
        else model
    )


def answers(model):
    """All that a model says of the table."""
    found = [outputs(model, FRAME)]
    for method in "predict_proba", "transform":
        found += [getattr(model, method)(FRAME)] if hasattr(model, method) else []
    if hasattr(model, "prototype_labels_"):
        found.append(lpq.reject(model, FRAME).remoteness[:, None])
    return np.hstack(found)
