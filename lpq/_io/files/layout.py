"""The names that a file may hold. Nothing else is ever built from one.

These names are the format. Renaming a class or an attribute changes no file, only the right-hand
sides here. To change the format, raise VERSION and add to `migrations.py`.
"""

from typing import Any, NamedTuple

from lpq._dissimilarities.declarations import Requirements
from lpq._estimators.classifier import Classifier
from lpq._estimators.clusterer import Clusterer
from lpq._estimators.glvq import GLVQ, GMLVQ, GRLVQ
from lpq._estimators.lgmlvq import LGMLVQ
from lpq._estimators.lvq1 import LVQ1
from lpq._estimators.nearest_prototype import NearestPrototypeClassifier
from lpq._estimators.neighbors import KNeighborsClassifier
from lpq._estimators.novelty_detector import NoveltyDetector
from lpq._estimators.quantizer import Quantizer
from lpq._estimators.quantizers import KMeans, NeuralGas, SelfOrganizingMap
from lpq._estimators.regressor import Regressor
from lpq._estimators.relational import RelationalLVQ
from lpq._estimators.rslvq import RSLVQ
from lpq._estimators.supervised_neural_gas import SupervisedNeuralGas
from lpq._estimators.survival import Survival
from lpq._metrics.local import Local
from lpq._metrics.metrics import BlindMatrix, MaskedMatrix, Matrix, Metric, Relevances
from lpq._metrics.span import SpanMatrix
from lpq._metrics.whitening import Whitening
from lpq._model.additive import Additive
from lpq._model.calibration import CalibrationFit, ScoredRows
from lpq._model.cards import Regions
from lpq._model.clusters import Clusters
from lpq._model.gaps import GapFit
from lpq._model.hazards import SparseHazards
from lpq._model.items import ItemMixtures, Items
from lpq._model.labelled import LabelledPrototypes
from lpq._model.limits import HeldOutScores
from lpq._model.mixture import Mixture
from lpq._model.neighbors import Neighbors
from lpq._model.novelty import Novelty
from lpq._model.profiles import Profiles
from lpq._model.prototypes import Prototypes
from lpq._model.quantities import Noise, Quantities, SparseRegression
from lpq._model.retired.local_linear import LocalLinear
from lpq._model.retired.subtypes import Subtypes
from lpq._model.space import FeatureSpace
from lpq._model.sparse import SparseClassifier
from lpq._model.typical import TypicalCases
from lpq._table.census import Census
from lpq._table.column import Column
from lpq._table.encoding import Encoding
from lpq._table.knots import Knots
from lpq._table.marks import Marks
from lpq._table.scaling import Fences, Moments, Scaling
from lpq._table.warp import Warp
from lpq._training.coordinates import Mixed, Positive, Real
from lpq._training.solvers.stochastic import SGD, Adam, StochasticState
from lpq._training.state import TrainingState

FORMAT = "lpq"
VERSION = 6

ESTIMATORS: dict[str, type] = {
    kind.__name__: kind
    for kind in (
        *(LVQ1, GLVQ, GRLVQ, GMLVQ, LGMLVQ, RSLVQ, SupervisedNeuralGas),
        *(NearestPrototypeClassifier, KNeighborsClassifier, KMeans, NeuralGas, SelfOrganizingMap),
        *(Classifier, Regressor, Survival, Clusterer, NoveltyDetector, RelationalLVQ),
    )
}


class Part(NamedTuple):
    """A class that a file may hold."""

    kind: type
    fields: dict[str, str]  # from each name in the file to the attribute

    def values(self, instance: Any) -> dict[str, Any]:
        """Those of the fields, by their names in the file."""
        return {key: getattr(instance, attribute) for key, attribute in self.fields.items()}

    def build(self, values: dict[str, Any], **others: Any) -> Any:
        """An instance from those of the values that are its fields, and from other attributes."""
        own = {attribute: values[key] for key, attribute in self.fields.items() if key in values}
        return self.kind(**own, **others)


def _part(kind: type, *same: str, **renamed: str) -> Part:
    """`same` are the fields whose attributes are named as in the file."""
    return Part(kind, {name: name for name in same} | renamed)


PARTS = {
    "encoding": _part(Encoding, "names", "width", "special", "keeps_ranks"),
    "column": _part(
        Column, "kind", "levels", "blank", "codes", "has_zone", "is_day_first", "unseen"
    ),
    "moments": _part(Moments, "mean", "deviation", "kurtosis", "weight", "low", "high"),
    "census": _part(
        Census,
        *("rows", "quantiles", "medians", "means", "deviations", "missing", "level_shares"),
        *("dummies", "is_smooth", "marks"),
    ),
    "marks": _part(Marks, "bits", "columns", "origins", "steps", "repeats"),
    "scaling": _part(Scaling, "mean", "scale", "used", "kept", "spread", "warp"),
    "warp": _part(Warp, "knots", "values"),
    "fences": _part(Fences, "low", "high"),
    "demands": _part(Requirements, "dissimilarity", "name"),
    "no_metric": _part(Metric),
    "relevances": _part(Relevances, "theta"),
    "matrix": _part(Matrix, "theta"),
    "masked_matrix": _part(MaskedMatrix, "theta", "mask"),
    "blind_matrix": _part(BlindMatrix, "theta", "blind"),
    "span_matrix": _part(SpanMatrix, "theta", "basis", "used", "off_span"),
    "whitening": _part(Whitening, "theta", "basis", "factors"),
    "knots": _part(Knots, "numbers", "points", "sizes", "levels", "counts", "ranks"),
    "additive": _part(Additive, "knots", "table", "reaches", "effects", "bias", "shares"),
    "regions": _part(Regions, "sides", "edges", "shares", "effects", "limits"),
    "typical_cases": _part(TypicalCases, "cells", "level_shares", "shares"),
    "profiles": _part(Profiles, "columns", "levels", "values", "lows", "highs", "contrasts"),
    "noise": _part(Noise, "sizes", "below", "above", "doubts", "unit", "usual"),
    "held_out_scores": _part(HeldOutScores, "scores", "rates"),
    "local_metrics": _part(Local, "theta", "kind", "sizes"),
    "real_coordinates": _part(Real, "unit"),
    "positive_coordinates": _part(Positive, "floor", "unit"),
    "mixed_coordinates": _part(Mixed, "is_positive", "positive", "real"),
    "calibration": _part(CalibrationFit, "sharpness", "correction", "quantiles", "mean_logits"),
    "gap_calibration": _part(GapFit, "shares", "trust", "fills"),
    "scored_rows": _part(ScoredRows, "scores", "labels", "weights", "distances"),
    "items": _part(
        Items,
        "like",
        "positions",
        "count",
        "names",
        "codes",
        "classes",
        "labels",
        "calibration",
        "mixtures",
    ),
    "item_mixtures": _part(ItemMixtures, "members", "weights", "spreads"),
    "progress": _part(StochasticState, "random", "epoch", "rules"),
    "plain_rule": _part(SGD),
    "adam_rule": _part(Adam, "mean", "square", "steps"),
}
"""The values that have a "type" of their own."""

# The fields of the parts below lie side by side in an estimator's "state".

SPACE = _part(
    FeatureSpace,
    "encoding",
    "moments",
    "census",
    "resolutions",
    "scaling",
    "fences",
    "seen",
    "dissimilarity",
    "metric",
    "relevances_in_span",
    demands="requirements",
)
PARTS["space"] = SPACE  # of a "novelty"
PROTOTYPES = _part(Prototypes, "prototypes", "grid")
NOVELTY = _part(
    Novelty, "prototypes", "grid", "gap_shares", "reaches", "held_out", "rate", "faulty"
)
PARTS["novelty"] = _part(Novelty, "space", *NOVELTY.fields)  # of a classifier
QUANTITIES = _part(Quantities, "prototypes", "grid", "values", "shares", "importances")
LABELLED_PROTOTYPES = _part(
    LabelledPrototypes,
    *("prototypes", "grid", "classes", "counts", "calibration", "gap_calibration", "sigma"),
    "novelty",
    "lead_unit",
    prototype_labels="labels",
    grouping="order",
)
MIXTURE = _part(
    Mixture,
    *("prices", "class_shares", "row_means", "importances", "typical"),
    **LABELLED_PROTOTYPES.fields,
)
_SPARSE = "function", "learned", "regions", "effects", "unknown", "completion"
FRONT_DOOR_MODELS = {
    "sparse_classifier": _part(SparseClassifier, *_SPARSE, **MIXTURE.fields),
    "sparse_regression": _part(
        SparseRegression, *_SPARSE, "noise", "floor", "has_log_link", "ceiling", **QUANTITIES.fields
    ),
    "sparse_hazards": _part(
        SparseHazards, *_SPARSE, "times", "hazards", "curves", **QUANTITIES.fields
    ),
    "clusters": _part(
        Clusters, *_SPARSE, "profiles", "sizes", "stability", "assignments", **MIXTURE.fields
    ),
    "mixture": MIXTURE,
    "subtypes": _part(Subtypes, "biases", "gap_terms", **MIXTURE.fields),
    "local_linear": _part(
        LocalLinear,
        *("slopes", "biases", "sharpness", "centre", "whitening", "noise", "errors"),
        **QUANTITIES.fields,
    ),
}
"""By the name that stands under MODEL in the state of a front door, but for a detector."""

MODEL = "model"
NEIGHBORS = _part(
    Neighbors,
    *("rows", "classes"),
    projected_rows="projected",
    rows_have_gaps="has_gaps",
    row_classes="codes",
    answers="labels",
)
TRAINING = _part(
    TrainingState,
    *("coordinates", "is_streamed", "free_cells", "weight_unit", "total_weight", "recent_rows"),
    *("costs", "held_out_costs", "inertia"),
    starting_metric="initial_metric",
    gain="step_scale",
    steps="planned_steps",
    progress="stochastic",
    labels="assignments",
)
ITEMS = "given_items"  # in place of all those, for a model of given dissimilarities
STRUCTURE = "fitted_with"
REQUESTS = "requests"  # of scikit-learn's metadata routing, by method
ATTRIBUTES = {
    "n_features": "n_features_in_",
    "text_columns": "feature_names_in_",
    "lender": "metric_",
    "choice": "choice_",
    "trials": "trials_",
    "output": "_sklearn_output_config",
}
"""Those of the estimator itself."""


def model_part(kind: type) -> Part:
    """The kind of model that such an estimator holds, unless its state names one."""
    own: dict[type, Part] = {
        KNeighborsClassifier: NEIGHBORS,
        NoveltyDetector: NOVELTY,
    }
    return own.get(kind, PROTOTYPES if issubclass(kind, Quantizer) else LABELLED_PROTOTYPES)
