"""Prototype learning with any dissimilarity, learned relevances and learned matrices.

The public API is `__all__` here, in `lpq.smooth`, `lpq.plot`, `lpq.testing` and `lpq.torch`. Names
with a leading underscore may change.
"""

import importlib as _importlib
from types import ModuleType as _ModuleType

from lpq import smooth
from lpq._dissimilarities.contract import Dissimilarity
from lpq._dissimilarities.lp import Lp
from lpq._dissimilarities.mahalanobis import Mahalanobis
from lpq._dissimilarities.numerical import from_function
from lpq._dissimilarities.termwise import Termwise, from_term
from lpq._estimators.classifier import Classifier
from lpq._estimators.clusterer import Clusterer
from lpq._estimators.conversion import convert
from lpq._estimators.glvq import GLVQ, GMLVQ, GRLVQ
from lpq._estimators.lgmlvq import LGMLVQ
from lpq._estimators.lvq1 import LVQ1
from lpq._estimators.nearest_prototype import NearestPrototypeClassifier
from lpq._estimators.neighbors import KNeighborsClassifier
from lpq._estimators.novelty_detector import NoveltyDetector
from lpq._estimators.quantizers import KMeans, NeuralGas, SelfOrganizingMap
from lpq._estimators.regressor import Regressor
from lpq._estimators.relational import RelationalLVQ
from lpq._estimators.rslvq import RSLVQ
from lpq._estimators.supervised_neural_gas import SupervisedNeuralGas
from lpq._estimators.survival import Survival
from lpq._inspection.explanation.description import describe
from lpq._inspection.explanation.explain import explain
from lpq._inspection.rejection import reject, rejection_curve
from lpq._inspection.subspace import irma
from lpq._inspection.validation.comparison import compare
from lpq._inspection.validation.panels import panels
from lpq._inspection.validation.validate import validate
from lpq._inspection.what_if.certificates import certify
from lpq._inspection.what_if.counterfactuals import counterfactual
from lpq._io.files.saving import load, save
from lpq._io.onnx.export import to_onnx
from lpq._io.sql.export import to_sql
from lpq._metrics.combined import Combined
from lpq._metrics.search import nearest, pairwise
from lpq._metrics.which_route import which_route
from lpq._registry.contracts import Cost, Penalty
from lpq._registry.hook import hookimpl
from lpq._registry.names import available_dissimilarities, register
from lpq._report.report import report
from lpq._version import __version__ as __version__

__all__ = [
    "GLVQ",
    "GMLVQ",
    "GRLVQ",
    "LGMLVQ",
    "LVQ1",
    "RSLVQ",
    "Classifier",
    "Clusterer",
    "Combined",
    "Cost",
    "Dissimilarity",
    "KMeans",
    "KNeighborsClassifier",
    "Lp",
    "Mahalanobis",
    "NearestPrototypeClassifier",
    "NeuralGas",
    "NoveltyDetector",
    "Penalty",
    "Regressor",
    "RelationalLVQ",
    "SelfOrganizingMap",
    "SupervisedNeuralGas",
    "Survival",
    "Termwise",
    "available_dissimilarities",
    "certify",
    "compare",
    "convert",
    "counterfactual",
    "describe",
    "explain",
    "from_function",
    "from_term",
    "hookimpl",
    "irma",
    "load",
    "nearest",
    "pairwise",
    "panels",
    "register",
    "reject",
    "rejection_curve",
    "report",
    "save",
    "smooth",
    "to_onnx",
    "to_sql",
    "validate",
    "which_route",
]


def __getattr__(name: str) -> _ModuleType:
    if name in ("plot", "testing", "torch"):  # each needs an extra, so it is imported on first use
        return _importlib.import_module(f"lpq.{name}")
    raise AttributeError(f"module 'lpq' has no attribute {name!r}")
