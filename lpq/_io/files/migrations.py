"""From a document of one format version to one of the next. No other code knows of old files.

A migration may put NumPy arrays into the document itself.
"""

import ast
import re
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy.special import betaincinv

from lpq._arrays import nonzero_or_one
from lpq._estimators.arguments import marked
from lpq._io.files.archive import Arrays
from lpq._io.files.decoding import decoded
from lpq._model.gaps import GapFit
from lpq._table.census import Census
from lpq._table.encoding import Encoding
from lpq._table.extrapolation import seen_range
from lpq._table.marks import Marks
from lpq._table.scaling import Moments

_DEVIATIONS = 3  # from a column's mean to either end of a range that has to be estimated
_MADE_UP = 64  # rows for an estimated census
_SLIGHT = 1e-3  # the least shape of their columns


def _from_version_1(document: Any, arrays: Arrays) -> Any:
    """Version 2 leaves out what follows from the rest, or is never read again."""
    for estimator in _nodes(document, "estimator"):
        state = estimator["state"]
        if estimator["class"] == "RSLVQ":  # it had only its own probabilities
            estimator["arguments"].setdefault("calibrate", False)
        if "scaling" not in state:  # it is not fitted
            continue
        unused = ["n_iter", "n_rows", "roots_distances", "starting_dissimilarity"]
        unused += [] if "classes" in state else ["counts"]
        unused += [] if "costs" in state else ["coordinates", "gain"]
        for key in unused:
            state.pop(key, None)
        if state.get("lender"):  # neighbours under a borrowed metric had no moments of their own
            state["moments"] = state["lender"]["state"]["moments"]
    return document


def _estimated_range(state: dict[str, Any], arrays: Arrays) -> dict[str, Any]:
    """It stays on one side of 0 if the dissimilarity got the columns uncentred and positive."""
    names = "mean", "deviation", "kurtosis"
    mean, deviation, kurtosis = (decoded(state["moments"][name], arrays) for name in names)
    reach = deviation * np.maximum(np.sqrt(kurtosis), _DEVIATIONS)
    is_positive = (decoded(state["scaling"]["mean"], arrays) == 0) & (mean > 0)
    low = np.where(is_positive, np.maximum(mean - reach, mean / 1000), mean - reach)
    return {"low": low, "high": mean + reach}


def _with_fingerprint(text: str, argument: Any) -> str:
    """From the text of an argument that has been changed since training, or of one beside it."""
    if re.search(r" #\w+$", text):
        return text
    if marked(argument).startswith(f"{text} #"):
        return marked(argument)
    try:
        return marked(ast.literal_eval(text))
    except (ValueError, SyntaxError):
        return f"{text} #"


def _from_version_3(document: Any, arrays: Arrays) -> Any:
    """Version 4 has an encoding for every table, and no part that a model may lack.

    Version 3 still saved an older model without the parts that it had come without.
    """
    for estimator in _nodes(document, "estimator"):
        if "scaling" in estimator["state"]:
            _complete(estimator, arrays)
    for space in _nodes(document, "space"):
        _rewrite_space(space, arrays)
    return document


def _complete(estimator: dict[str, Any], arrays: Arrays) -> None:
    state = estimator["state"]
    _rewrite_space(state, arrays)
    if "prototype_labels" in state and state.get("gap_calibration") is None:
        default = GapFit.default(len(decoded(state["classes"], arrays)))
        state["gap_calibration"] = {"type": "gap_calibration", **default._asdict()}
    if "effects" in state:
        _name_model(state)
    if state.get("fitted_with"):
        texts = {"blind_to": "None"} | dict(state["fitted_with"]["items"])
        state["fitted_with"]["items"] = [
            [name, _with_fingerprint(text, decoded(estimator["arguments"].get(name), arrays))]
            for name, text in texts.items()
        ]


def _name_model(state: dict[str, Any]) -> None:
    """Of a `Classifier` or a `Regressor`."""
    state["importances"] = state.pop("effects")
    state["model"] = "local_linear" if "slopes" in state else "subtypes"
    if state["biases"] is None:
        del state["biases"], state["gap_terms"]
        state["model"] = "mixture"


def _rewrite_space(space: dict[str, Any], arrays: Arrays) -> None:
    if space["moments"].get("low") is None:
        space["moments"] |= _estimated_range(space, arrays)
    moments = decoded(space["moments"], arrays)
    if space.get("resolutions") is None:
        space["resolutions"] = 0 * moments.mean
    space["seen"] = {"type": "fences", **seen_range(moments)._asdict()}
    names = space.pop("columns")
    columns = [{"kind": "number" if weight else "empty"} for weight in moments.weight]
    if (old := space.get("encoding")) is not None:
        names = old["names"]
        columns = old["columns"]
    special = [[j, _column(each)] for j, each in enumerate(columns) if each["kind"] != "number"]
    space["encoding"] = {
        "type": "encoding",
        "names": names,
        "width": len(columns),
        "special": {"type": "dict", "items": special},
    }


def _column(old: dict[str, Any]) -> dict[str, Any]:
    """Whether its times had a zone is not known, so it takes both."""
    return {"type": "column", "kind": old["kind"], "levels": old.get("levels", ())}


def _from_version_4(document: Any, arrays: Arrays) -> Any:
    """Version 5 has a census of the training rows, and their mean output. Both are estimated."""
    states = [each["state"] for each in _nodes(document, "estimator") if "scaling" in each["state"]]
    for space in [*states, *_nodes(document, "space")]:
        encoding, moments = (decoded(space[key], arrays) for key in ("encoding", "moments"))
        space["census"] = _estimated_census(encoding, moments)
    for state in (state for state in states if state.get("model") == "sparse_regression"):
        state |= {"has_log_link": False, "ceiling": np.inf}
    for calibration in _nodes(document, "calibration"):
        calibration["mean_logits"] = np.empty(0)
    for state in (state for state in states if "gap_calibration" in state):
        state["calibration"]["mean_logits"] = np.log(
            decoded(state["gap_calibration"], arrays).fit.shares
        )
    return document


def _estimated_census(encoding: Encoding, moments: Moments) -> dict[str, Any]:
    """That of made-up rows. Each feature follows the beta distribution that has its moments."""
    mean, deviation, _, weight, low, high = (each.astype(float) for each in moments)
    width = nonzero_or_one(high - low)
    levels = (np.arange(_MADE_UP)[:, None] + 0.5) / _MADE_UP
    middle = np.clip((mean - low) / width, _SLIGHT, 1 - _SLIGHT)
    size = np.maximum(middle * (1 - middle) / ((deviation / width) ** 2 + _SLIGHT**2) - 1, _SLIGHT)
    rows = low + (high - low) * betaincinv(middle * size, (1 - middle) * size, levels)
    cells = encoding.nearest_cells(np.where(weight > 0, rows, np.nan))
    for j in np.flatnonzero(encoding.level_counts * (not encoding.keeps_ranks)).tolist():
        ends = np.cumsum(mean[encoding.features_of([j])])
        cells[:, j] = np.searchsorted(ends, levels[:, 0] * ends[-1])
    of_levels = [j for j, column in encoding.special.items() if column.levels]
    cells[:, of_levels] = cells[:, of_levels].round()
    census = Census.of(cells, np.ones(_MADE_UP), encoding, round(weight.max()))
    known = encoding.means(weight, 0 * weight + 1) / weight.max()
    return {
        "type": "census",
        **census._replace(missing=1 - known, dummies=[], is_smooth=False)._asdict(),
        "level_shares": {"type": "dict", "items": list(map(list, census.level_shares.items()))},
        "marks": {"type": "marks", **Marks.unknown()._asdict()},
    }


def _from_version_5(document: Any, arrays: Arrays) -> Any:
    """Version 6 gives each prototype of a detector a reach."""
    states = [each["state"] for each in _nodes(document, "estimator")]
    for state in [*states, *_nodes(document, "novelty")]:
        if "gap_shares" in state:
            state["reaches"] = np.ones_like(decoded(state["prototypes"], arrays)[:, 0])
    return document


def _nodes(node: Any, kind: str) -> Iterator[dict[str, Any]]:
    """All of that type in a document, the inner ones first: an estimator may hold another."""
    if isinstance(node, dict | list):
        for child in list(node.values() if isinstance(node, dict) else node):
            yield from _nodes(child, kind)
    if isinstance(node, dict) and node.get("type") == kind:
        yield node


MIGRATIONS: dict[int, Callable[[Any, Arrays], Any]] = {
    1: _from_version_1,
    2: lambda document, arrays: document,  # version 3 only adds to it
    3: _from_version_3,
    4: _from_version_4,
    5: _from_version_5,
}
"""By the version that each one starts from."""
