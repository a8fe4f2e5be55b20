"""The fields that the LVQ classifiers and the clusterers share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(kw_only=True, eq=False, repr=False)
class TrainingArguments:
    """How to train.

    Parameters
    ----------
    n_init : int
        How many starts to try. The one with the lowest final cost is kept.
    warm_start : bool
        Whether `fit` goes on from the fitted prototypes and metric, under the fitted scaling.
    max_iter : int
        The most iterations; for "adam" and "sgd", epochs. 0 gives the untrained model.
    tol : float or "auto"
        Training stops once five iterations have moved the cost by less than this. "auto" is 1e-5.
        For the sigmoid cost with one prototype a class, l_p on columns of like spread and "lbfgs",
        it is half a row's error or 1 % of the cost, whichever is less.
    schedule : {"cosine", "linear", "exponential", "inverse", "constant"} or callable
        How the rate of "adam" and "sgd" falls. A callable maps the share of training that is done,
        from 0 to 1, to a factor on the rate.
    batch_size : int or "auto"
        The most rows in a step. "auto" is 128 for "adam" and 1 for "sgd".
    random_state : int or RandomState
        Seeds the starts, any held-out rows, and the order of rows in "adam" and "sgd".
    verbose : bool
        Show a progress bar.
    callback : callable
        Called after each iteration with a fitted copy of the model. If it returns True, training
        ends there.

    Attributes
    ----------
    n_iter_ : int
        The iterations that were made.
    """

    init: Any = "k-means"
    n_init: int | str = 1
    warm_start: bool = False
    solver: str = "lbfgs"
    max_iter: int = 100
    tol: float | str = "auto"
    learning_rate: float | tuple[float, float] | str = "auto"
    schedule: str | Callable[[float], float] = "cosine"
    batch_size: int | str = "auto"
    random_state: int | np.random.RandomState | None = None
    verbose: bool | int = False
    callback: Callable[[Any], object] | None = None
