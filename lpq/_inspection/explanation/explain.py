"""`explain`: why each row got its answer."""

from typing import Any

import numpy as np
from narwhals.dependencies import is_dask_dataframe
from numpy.typing import NDArray

from lpq._arguments import check_count
from lpq._arrays import Array, floats_like, indices_like, on_its_device, to_host
from lpq._inspection.explanation.cases import position_of, row_of, values_and_gaps
from lpq._inspection.explanation.words import Case, in_brief, rule_of, statement, statement_of_gap
from lpq._inspection.pipelines import FittedPipeline
from lpq._inspection.spectra import band_table, bands_of, by_band, is_spectrum
from lpq._model.prototypes import Distances, Prototypes
from lpq._model.verdicts import Verdicts
from lpq._printing import SHOWN, Table, as_objects, as_text, short_text
from lpq._table.frames import row_ids
from lpq._table.matrices import InputTable

_REASONS = 3
_IN_A_LINE = 2
_NOTABLE = 0.05  # of a row's largest contribution: a smaller one is no reason


class Explanation:
    """What `explain` returns. It prints as a table, with each row's main reasons.

    Attributes
    ----------
    contributions : array of shape (n_rows, n_features)
        What each cell adds. It is positive if the cell raises the output, against the usual values
        of its column. With `baseline`, a row adds up to that output.
    baseline : array of shape (n_rows,)
        The mean output of the training rows.
    output : str
        What that is. For two classes it is the log-odds of ``classes_[1]``, and for more those of
        the row's label against its rival. For a regressor it is the prediction, or its logarithm
        under a log link. For a named clusterer it is the lead over the rival in distance, and for a
        detector the remoteness, both from 0.
    near : boolean array of shape (n_rows, n_prototypes)
        Whether the row meets that prototype's rule, or in a model of distances is won by it.
    feature_names : list of n_features names
    row_ids : NumPy array of shape (n_rows,)
        The index of a pandas frame, or else the positions.
    values, missing : arrays of shape (n_rows, n_features)
        The rows' cells, and which of them are missing or have a level that the model does not know.
    usual : NumPy array of shape (n_features,)
        The medians and commonest levels of the training rows.
    prototypes, prototype_labels, units_after
        As in `describe`. `values` and `usual` have the same units.
    label, rival_label : NumPy arrays of shape (n_rows,)
        Of a classifier or a clusterer: the prediction, and the next best.
    winner, rival, winner_distance, rival_distance : arrays of shape (n_rows,)
        The positions in `prototypes` of the best of those two labels, and the distances to them.
    probability, rival_probability : arrays of shape (n_rows,), or None for a clusterer
    margin : array of shape (n_rows,)
        (d_rival − d_winner)/(d_rival + d_winner): 0 on a boundary, and 1 on the winner. It is
        negative where so much of a row is missing that the shares of the classes have decided.
        For a `Classifier` it is (P − P_rival)/(P + P_rival).
    shares : array of shape (n_rows, n_features)
        The contributions, scaled to add up to the margin, and positive if they speak for the
        label. For a detector they add up to 1.
    prediction, weights : arrays of shapes (n_rows,) and (n_rows, n_prototypes)
        Of a regressor: its answer, and how far that rests on each prototype. `base` and `additions`
        are its `baseline` and `contributions`.
    odd, remoteness : arrays of shape (n_rows,)
        Of a detector: its verdict, and the distance to the nearest prototype over the limit. A cell
        can be odd at an ordinary value, if that does not go with the row's other cells.
    """

    contributions: Array
    baseline: Array
    near: Array
    probability: Array = None
    rival_probability: Array = None

    def __init__(self, pipeline: FittedPipeline, X: Any) -> None:
        self.feature_names = pipeline.columns(X).kept_names
        model = pipeline.model
        table = pipeline.table(X)
        self.values, self.missing = values_and_gaps(pipeline, X, table)
        self.row_ids = row_ids(X, self.values.shape[0])
        self.prototypes, self.units_after = pipeline.prototypes()
        self.prototype_labels = model.host_labels()
        census = model.space.census
        self.usual = pipeline.in_users_terms(census.typical(model.space.encoding)[None, :])[0]
        self._model = model
        self._rows = table.values
        self._verdicts = model.verdicts
        self._account = account_of(model, table)
        self._account |= self._verdicts.labels(self._account)
        vars(self).update(self._account)
        self.output = self._verdicts.measure()
        self._rules = {card.position: card.ranges for card in model.rules()}
        self._is_spectrum = is_spectrum(self.feature_names, self.prototypes, census.is_smooth)

    def reasons(self, position: Any, top: int = _REASONS) -> list[str]:
        """One row's main reasons as sentences, the strongest first.

        Of a classifier, those are the cells that speak for its label. An ID that is no integer
        will do for the position.
        """
        i, case = self._case(position)
        values = row_of(self.values, i)
        missing = row_of(self.missing, i)
        found = []
        for name, j, part in self._leading(case)[: check_count("top", top)]:
            if j is None:
                text = f"The band from {name}"
            elif missing[j]:
                text = f"{statement_of_gap(name, values[j])}. That"
            else:
                usual = self.usual[j] if self._holds_against_usual(i, case, j) else None
                text = f"{statement(name, values[j], usual)}. That"
            found.append(f"{text} {self._verdicts.effect(part, case)}.")
        return found or ["No cell speaks for this answer, so it rests on the baseline."]

    def row(self, position: Any) -> Table:
        """One row's case, with the largest contribution first. It prints with its reasons.

        Beside each "feature" stand its "contribution", the row's "value", the "usual" one, and
        whether the cell is "missing". The "share", "winner" and "rival", or for a regressor what it
        "adds" and the "main" prototype's cell, are as the attributes have them.
        """
        i, case = self._case(position)
        title, key = self._verdicts.shares
        beside = {name: self.prototypes[k] for name, k in self._verdicts.beside(case).items()}
        table = Table(feature=as_objects(self.feature_names), contribution=case["contributions"])
        table |= {title: case[key], "value": row_of(self.values, i), "usual": self.usual, **beside}
        table["missing"] = row_of(self.missing, i)
        lines = [f"row {as_text(self.row_ids[i])}: {self._verdicts.verdict(case)}"]
        lines += [f"- {text}" for text in self.reasons(i)]
        near = [k for k in self._rules or range(len(self.prototypes)) if case["near"][k]]
        for k in near[:_REASONS]:
            rule = rule_of(self._rules.get(k, {}), self.feature_names)
            lines.append(f"It is near {self._verdicts.prototype(k)[0]}{f': {rule}' * bool(rule)}.")
        lines += [f"It is near {len(near) - _REASONS} weaker ones too."] * (len(near) > _REASONS)
        ends = case["baseline"], case["baseline"] + case["contributions"].sum()
        start, end = map(short_text, ends)
        lines.append(
            f"The contributions take {self._verdicts.measure(case)} from {start} to {end}:"
        )
        return Case(table, lines, shown=["usual", *beside] if not self._rules else ["usual"])

    def bands(self, position: Any) -> Table:
        """For a spectrum, one row's bands "from" one column "to" another, with their "share"."""
        return self._bands(self._case(position)[1], self._verdicts.shares[1], "share")

    def __repr__(self) -> str:
        count = len(self.row_ids)
        found = {key: to_host(values) for key, values in self._account.items() if values.ndim == 1}
        table = Table(row=self.row_ids, **self._verdicts.summary(found))
        if (gaps := to_host(self.missing).sum(axis=1)).any():
            table["missing"] = gaps
        briefs = [self._brief(i) for i in range(min(count, SHOWN))]
        table["main reasons"] = as_objects(briefs + [""] * (count - len(briefs)))
        return f"{table!r}\nIn brackets is what each adds to {self.output}."

    def _case(self, position: Any) -> tuple[int, dict[str, Any]]:
        i = position_of(position, self.row_ids)
        return i, {key: row_of(values, i) for key, values in self._account.items()}

    def _holds_against_usual(self, i: int, case: dict[str, Any], j: int) -> bool:
        """Whether the usual cell in place of this one would move the output the other way.

        A contribution is set against all the column's values, so that need not be.
        """
        model = self._model
        encoding = self._model.space.encoding
        usual = encoding.features(model.space.census.typical(encoding)[None, :])
        tried = np.array([row_of(self._rows, i)])
        features = encoding.features_of([j])
        tried[:, features] = usual[:, features]
        codes = model.codes()[[case["winner"]]] if "rival" in case else None
        with on_its_device(self._rows):
            found = account_of(model, InputTable(floats_like(tried, self._rows), None), codes)
        other = {key: row_of(values, 0) for key, values in found.items()}
        if codes is not None and np.ptp(model.codes()[[case["rival"], other["rival"]]]):
            return False
        own, moved = (each["baseline"] + each["contributions"].sum() for each in (case, other))
        return bool((own - moved) * case["contributions"][j] > 0)

    def _bands(self, case: dict[str, Any], key: str, title: str, side: Any = 0) -> Table:
        profile = np.maximum(side * case[key], 0) if side else np.abs(case[key])
        table = band_table(self.feature_names, profile, bands := bands_of(profile))
        return Table(table, **{title: by_band(case[key], bands)})

    def _leading(self, case: dict[str, Any]) -> list[tuple[str, int | None, float]]:
        """The name, any one column and the contribution of each reason, the strongest first."""
        parts = case["contributions"]
        side = self._verdicts.side(case)
        names = list(map(as_text, self.feature_names))
        columns = list[Any](range(len(parts)))
        if self._is_spectrum:
            first, last, _, parts = self._bands(case, "contributions", "sum", side).values()
            names = [f"{as_text(a)} to {as_text(b)}" for a, b in zip(first, last, strict=True)]
            columns = [None] * len(parts)
        strengths = side * parts if side else np.abs(parts)
        order = np.argsort(-strengths, stable=True)
        order = order[strengths[order] > _NOTABLE * np.abs(parts).max()]
        return [(names[j], columns[j], float(parts[j])) for j in order]

    def _brief(self, i: int) -> str:
        values = row_of(self.values, i)
        missing = row_of(self.missing, i)
        return ", ".join(
            in_brief(name, None if j is None else (None if missing[j] else values[j],), part)
            for name, j, part in self._leading(self._case(i)[1])[:_IN_A_LINE]
        )


def explain(model: Any, X: Any) -> Explanation:
    """For each row: what each cell contributes to its answer, and the prototypes that it is near.

    The result's ``reasons(i)`` puts a row's main reasons into sentences, and ``row(i)`` prints its
    whole case.

    Parameters
    ----------
    model : fitted estimator
        An lpq model with prototypes, or a Pipeline or a search that ends in one.
    X : array or data frame of shape (n_rows, n_features)
        As for ``model.predict``. The features are those that reach the last step.

    Returns
    -------
    Explanation

    Examples
    --------
    >>> import lpq
    >>> import pandas as pd
    >>> X = pd.DataFrame({"debts": [0, 0, 0, 3, 4], "age": [30, 40, 50, 35, 45]})
    >>> model = lpq.NearestPrototypeClassifier().fit(X, ["lend"] * 3 + ["refuse"] * 2)
    >>> lpq.explain(model, X).reasons(4)
    ["debts is 4, above the usual 0. That speaks for 'refuse' rather than 'lend'."]
    """
    pipeline = FittedPipeline.with_prototypes(model, "explain")
    with on_its_device(pipeline.model.space.like):
        return Explanation(pipeline, X.compute() if is_dask_dataframe(X) else X)


def account_of(
    model: Prototypes, table: InputTable, codes: NDArray[Any] | None = None
) -> dict[str, Array]:
    """`Prototypes.account` for all rows."""
    keys: list[str] = []

    def of_block(block: Array, D: Distances, first_row: int) -> tuple[Array, ...]:
        own = None
        if codes is not None:
            own = indices_like(codes[first_row : first_row + block.shape[0]], block)
        found = model.account(block, D, own)
        keys[:] = found
        return tuple(found.values())

    results = model.map_rows(table, of_block)
    return dict(zip(keys, results, strict=True))


def toward_classes(model: Prototypes, table: InputTable, codes: NDArray[Any]) -> NDArray[Any]:
    """The contributions to the lead of each row's given class over its rival, in NumPy."""
    found = account_of(model.without_calibration(), table, codes)
    found = {key: to_host(values) for key, values in found.items()}
    return np.reshape(model.verdicts.side(found), (-1, 1)) * found["contributions"].astype(float)


def shares_in(explanation: Explanation, position: Any) -> tuple[NDArray[Any], Verdicts, Any, bool]:
    """For a picture: a row's shares, their words, its case, and whether it is a spectrum."""
    verdicts = explanation._verdicts
    case = explanation._case(position)[1]
    return case[verdicts.shares[1]], verdicts, case, explanation._is_spectrum
