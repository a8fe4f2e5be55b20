"""The names that a file may hold. Nothing else is ever built from one.

These names, and the fields of the parts, are the format. To change one, raise VERSION and add a
migration, which rewrites a document of the version before.
"""

from collections.abc import Callable
from typing import Any

from lpq._dissimilarities.declarations import Demands
from lpq._estimators.glvq import GLVQ, GMLVQ, GRLVQ
from lpq._estimators.lgmlvq import LGMLVQ
from lpq._estimators.lvq1 import LVQ1
from lpq._estimators.nearest_prototype import NearestPrototypeClassifier
from lpq._estimators.neighbors import KNeighborsClassifier
from lpq._estimators.quantizers import KMeans, NeuralGas, SelfOrganizingMap
from lpq._estimators.rslvq import RSLVQ
from lpq._estimators.supervised_neural_gas import SupervisedNeuralGas
from lpq._metrics.local import Local
from lpq._metrics.metrics import MaskedMatrix, Matrix, Metric, Relevances, SpanMatrix
from lpq._training.calibration import Fit, Sample
from lpq._training.coordinates import Mixed, Positive, Real
from lpq._training.scaling import Moments, Scaling
from lpq._training.solvers.stochastic import Adam, Plain, Progress

FORMAT, VERSION = "lpq", 1

MIGRATIONS: dict[int, Callable[[Any], Any]] = {}
"""By the version that each one starts from."""

ESTIMATORS: dict[str, type] = {
    kind.__name__: kind
    for kind in (
        *(LVQ1, GLVQ, GRLVQ, GMLVQ, LGMLVQ, RSLVQ, SupervisedNeuralGas),
        *(NearestPrototypeClassifier, KNeighborsClassifier, KMeans, NeuralGas, SelfOrganizingMap),
    )
}

PARTS: dict[str, type] = {
    "moments": Moments,
    "scaling": Scaling,
    "demands": Demands,
    "no_metric": Metric,
    "relevances": Relevances,
    "matrix": Matrix,
    "masked_matrix": MaskedMatrix,
    "span_matrix": SpanMatrix,
    "local_metrics": Local,
    "real_coordinates": Real,
    "positive_coordinates": Positive,
    "mixed_coordinates": Mixed,
    "calibration": Fit,
    "scored_rows": Sample,
    "progress": Progress,
    "plain_rule": Plain,
    "adam_rule": Adam,
}

STATE = {
    # The table.
    "n_features": "n_features_in_",
    "text_columns": "feature_names_in_",
    "columns": "_columns",
    "moments": "_moments",
    "scaling": "_scaling",
    # What predicts.
    "dissimilarity": "_dissimilarity",
    "demands": "_demands",
    "metric": "_metric",
    "prototypes": "prototypes_",
    "counts": "_counts",
    "grouping": "_grouping",
    "classes": "classes_",
    "prototype_labels": "prototype_labels_",
    "calibration": "_calibration",
    "sigma": "sigma_",
    "grid": "grid_",
    "roots_distances": "_is_shorthand",
    # The rows of a neighbour classifier.
    "rows": "_rows",
    "projected_rows": "_projected",
    "row_classes": "_row_codes",
    "rows_have_gaps": "_has_gaps",
    "n_rows": "n_samples_fit_",
    "answers": "_classes_as_given",
    "lender": "metric_",
    # How training went.
    "n_iter": "n_iter_",
    "costs": "_history",
    "held_out_costs": "_held_out_costs",
    "labels": "labels_",
    "inertia": "inertia_",
    # What it takes to go on training.
    "fitted_with": "_structure",
    "starting_metric": "_anchor",
    "starting_dissimilarity": "_on_rows",
    "coordinates": "_coordinates",
    "free_cells": "_free",
    "gain": "_gain",
    "steps": "_steps",
    "weight_unit": "_weight_unit",
    "total_weight": "_total_weight",
    "progress": "_progress",
    "is_streamed": "_is_streamed",
    "recent_rows": "_recent",
    "output": "_sklearn_output_config",
}
"""The attribute behind each name."""
