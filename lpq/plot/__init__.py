"""Pictures of models, validations and dissimilarities, with matplotlib.

Each function draws on `ax`, or on a new figure, and returns the axes. A `source` is a fitted model,
a Pipeline or a search that ends in one, or the result of `lpq.describe` or `lpq.validate`.

>>> import lpq
>>> from sklearn.datasets import load_iris
>>> X, y = load_iris(return_X_y=True, as_frame=True)
>>> ax = lpq.plot.relevances(lpq.GMLVQ().fit(X, y), X)
>>> ax.get_yticklabels()[0].get_text()
'petal length (cm)'
"""

from lpq._arguments import check_installed as _check_installed

_check_installed("lpq.plot", "plot", "matplotlib")

from lpq.plot._effects import effects
from lpq.plot._features import eigenvalues, matrix, prototypes, relevances, shares
from lpq.plot._maps import decision_regions, distance_map, projection
from lpq.plot._performance import (
    calibration,
    confusion_matrix,
    learning_curves,
    panels,
    rejection_curve,
    roc,
)
from lpq.plot._quantities import novelty, predictions, residuals
from lpq.plot._shapes import smooth_functions, unit_circles
from lpq.plot._survival import survival

__all__ = [
    "calibration",
    "confusion_matrix",
    "decision_regions",
    "distance_map",
    "effects",
    "eigenvalues",
    "learning_curves",
    "matrix",
    "novelty",
    "panels",
    "predictions",
    "projection",
    "prototypes",
    "rejection_curve",
    "relevances",
    "residuals",
    "roc",
    "shares",
    "smooth_functions",
    "survival",
    "unit_circles",
]
