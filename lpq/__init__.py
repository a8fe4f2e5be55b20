"""Prototype learning with any dissimilarity, learned relevances and learned matrices.

The public API is `__all__` here, in `lpq.smooth` and in `lpq.testing`. Names with a leading
underscore may change.
"""

import importlib as _importlib
from types import ModuleType as _ModuleType

from lpq import smooth
from lpq._dissimilarities.contract import Dissimilarity
from lpq._dissimilarities.lp import Lp
from lpq._dissimilarities.mahalanobis import Mahalanobis
from lpq._dissimilarities.numerical import from_function
from lpq._estimators.conversion import convert
from lpq._estimators.glvq import GLVQ, GMLVQ, GRLVQ
from lpq._estimators.lgmlvq import LGMLVQ
from lpq._estimators.lvq1 import LVQ1
from lpq._estimators.nearest_prototype import NearestPrototypeClassifier
from lpq._estimators.neighbors import KNeighborsClassifier
from lpq._estimators.quantizers import KMeans, NeuralGas, SelfOrganizingMap
from lpq._estimators.rslvq import RSLVQ
from lpq._estimators.supervised_neural_gas import SupervisedNeuralGas
from lpq._metrics.combined import Combined
from lpq._metrics.search import nearest, pairwise
from lpq._registry.hook import hookimpl
from lpq._registry.names import available_dissimilarities, register

__version__ = "0.1.0"

__all__ = [
    "GLVQ",
    "GMLVQ",
    "GRLVQ",
    "LGMLVQ",
    "LVQ1",
    "RSLVQ",
    "Combined",
    "Dissimilarity",
    "KMeans",
    "KNeighborsClassifier",
    "Lp",
    "Mahalanobis",
    "NearestPrototypeClassifier",
    "NeuralGas",
    "SelfOrganizingMap",
    "SupervisedNeuralGas",
    "available_dissimilarities",
    "convert",
    "from_function",
    "hookimpl",
    "nearest",
    "pairwise",
    "register",
    "smooth",
]


def __getattr__(name: str) -> _ModuleType:
    if name == "testing":  # it needs an extra, so it is imported on first use
        return _importlib.import_module("lpq.testing")
    raise AttributeError(f"module 'lpq' has no attribute {name!r}")
