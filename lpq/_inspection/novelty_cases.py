"""`explain` for a `NoveltyDetector`: the columns or the bands that make a row odd."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lpq._arrays import Array, nonzero_or_one, to_host
from lpq._inspection.cases import Case, Cases, cases_of, largest_of, row_of
from lpq._inspection.pipelines import FittedPipeline
from lpq._inspection.spectra import band_table, bands_of, by_band
from lpq._model.novelty import Novelty
from lpq._model.prototypes import Distances
from lpq._printing import SHOWN, Table, as_objects, as_text


@dataclass(frozen=True, repr=False, eq=False)
class NoveltyExplanation(Cases):
    """What `explain` returns for a `NoveltyDetector`. It prints as a table.

    Attributes
    ----------
    odd : boolean array of shape (n_rows,)
    remoteness : array of shape (n_rows,)
        The row's distance to its nearest prototype, over the limit. Above 1 it is odd.
    winner : array of shape (n_rows,)
        The position of that prototype.
    shares : array of shape (n_rows, n_features)
        Each cell's part in that distance; a row adds up to 1. A cell can be odd at an ordinary
        value, if that does not go with the row's other cells.
    feature_names, row_ids, values, missing, prototypes, units_after
        As for a classifier.
    """

    odd: Array
    remoteness: Array
    winner: Array
    shares: Array

    def row(self, position: Any) -> Table:
        """One row's case: each "feature" with its "share", its "value" and the "winner"'s."""
        i = self._position(position)
        verdict = "odd" if row_of(self.odd, i) else "genuine"
        heading = (
            f"row {self.row_ids[i]}: {verdict}, at {row_of(self.remoteness, i):.3g} times the limit"
        )
        columns = self._columns(i, "share", self.shares, winner=int(row_of(self.winner, i)))
        return Case(columns, heading)

    def bands(self, position: Any) -> Table:
        """For a spectrum, one row's bands "from" one column "to" another, with their "share"."""
        shares = row_of(self.shares, self._position(position))
        bands = bands_of(shares)
        return Table(band_table(self.feature_names, shares, bands), share=by_band(shares, bands))

    def __repr__(self) -> str:
        table = Table(row=self.row_ids, verdict=np.where(to_host(self.odd), "odd", "genuine"))
        table["remoteness"] = to_host(self.remoteness)
        if self._is_spectrum():
            table["largest shares"] = as_objects(map(self._text, range(len(self.row_ids))[:SHOWN]))
        else:
            table["largest shares"] = largest_of(self.shares, self.feature_names, sign="")
        return repr(table)

    def _text(self, position: int) -> str:
        bands = zip(*self.bands(position).rows(slice(2)).values(), strict=True)
        return ", ".join(f"{as_text(a)} to {as_text(b)} {share:.2f}" for a, b, _, share in bands)


def explain_novelty(pipeline: FittedPipeline, model: Novelty, X: Any) -> NoveltyExplanation:
    def of_block(block: Array, D: Distances, _: int) -> tuple[Array, ...]:
        scores, parts = model.scores(D), model.space.encoding.by_column(model.parts(block, D))
        shares = parts / nonzero_or_one(scores)[:, None]
        return model.is_genuine(D) < 0, scores / (model.limit or 1.0), D.nearest, shares

    table = pipeline.table(X)
    return NoveltyExplanation(*model.map_rows(table, of_block), **cases_of(pipeline, X, table))
