"""`Findings`: what the models of all runs say of the features."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lpq._arguments import check_count
from lpq._arrays import nonzero_or_one
from lpq._inspection.explanation.effects import Curve
from lpq._inspection.pipelines import Columns
from lpq._inspection.spectra import band_table, bands_of, by_band, is_spectrum
from lpq._inspection.validation.held_out import HeldOut
from lpq._inspection.validation.intervals import mean_and_spread, padded
from lpq._inspection.validation.outcomes.outcome import NOTABLE
from lpq._inspection.validation.stability import (
    Features,
    directions_and_uses,
    matched_prototypes,
    typical_prototypes,
)
from lpq._inspection.validation.uses import RunFindings
from lpq._model.tables import titled
from lpq._printing import Table, as_objects, as_text, stacked
from lpq._table.column import Column

TOP = 5
LEVEL = 0.05

# A use is against the data if it is so in this share of the runs, the data's direction has that
# many standard deviations, and the use is NOTABLE.
STEADY = 0.8
_CLEAR = 0.1

Tested = tuple[Columns, NDArray[Any]]
"""The p-values of these columns."""


class Findings:
    """The part of a validation that needs an lpq model with prototypes. Else all is None."""

    feature_names: Any = None
    importances: Any = None
    importances_std: Any = None
    relevances: Any = None
    relevances_std: Any = None
    eigenvalues: Any = None
    eigenvalues_std: Any = None
    prototypes: Any = None
    prototypes_std: Any = None
    prototype_z_scores: Any = None
    prototype_z_scores_std: Any = None
    prototype_labels: Any = None
    units_after: Any = None
    p_values: Any = None
    best_params: Any = None
    _held_out: HeldOut

    def __init__(self, runs: Sequence[RunFindings], tested: Tested | None, of: list[str]) -> None:
        """`of` ends the titles of directions and uses: one for each class."""
        if not runs:
            return
        features = Features([each.columns for each in runs] + ([tested[0]] if tested else []))
        self.feature_names = features.names
        self.units_after = runs[0].units_after
        self._of = of
        self._directions, self._uses, self._levels = directions_and_uses(runs, features)
        self.prototype_labels, matched = matched_prototypes(runs, features)
        typical = typical_prototypes(matched)
        self.prototypes, self.prototypes_std = typical[:2]
        self.prototype_z_scores, self.prototype_z_scores_std = typical[2:]
        self._is_spectrum = is_spectrum(
            self.feature_names, self.prototypes, runs[0].has_smooth_rows
        )
        self._curves = [(features.places(run.columns), run.curves) for run in runs]
        self._importances = np.array(
            [features.widened(r.columns, r.importances, 0.0) for r in runs]
        )
        self.importances, self.importances_std = mean_and_spread(self._importances)
        relevances = [
            features.widened(run.columns, run.relevances, 0.0)
            for run in runs
            if run.relevances is not None
        ]
        if relevances:
            self._relevances = np.array(relevances)
            self.relevances, self.relevances_std = mean_and_spread(relevances)
        spectra = [run.eigenvalues for run in runs if run.eigenvalues is not None]
        if spectra:
            self.eigenvalues, self.eigenvalues_std = mean_and_spread(padded(spectra, "constant"))
        if tested:
            self.p_values = features.widened(*tested, 1.0)

    def findings(self, top: int = TOP) -> Table:
        """A table of all features, the most important first. ``pandas.DataFrame`` takes it.

        Its columns are "feature", "importance", "in_top": the share of runs in which the feature
        was among the `top` most important, and "p_value", with `permutations`. A model that has
        `relevances_` also gets their mean "relevance" and its "spread".

        "direction <class>" says how many standard deviations each class's mean lies above the mean
        of all rows, as the model gets them. For a column of unordered levels, that is the share of
        the "level" in which the classes differ most.

        "use <class>" is positive if the model favours the class more when that feature alone rises.
        "against_data" flags a feature whose use and direction differ in sign, run after run.
        """
        self._check_has_findings()
        table = Table(feature=as_objects(self.feature_names))
        table |= self._weights(lambda values: values, top)
        if self.p_values is not None:
            table["p_value"] = self.p_values
        if any(level is not None for level in self._levels):
            table["level"] = self._levels
        table |= self._signs(self._directions, self._uses)
        return table.rows(np.argsort(-self.importances, stable=True))

    def bands(self, top: int = 3) -> Table:
        """`findings` for a spectrum: a row for each band, the most important first.

        A band runs "from" one column "to" another, and is highest at its "peak". It has the sum of
        its channels' importances, relevances and uses, their mean direction, and their least
        p-value.
        """
        self._check_has_findings()
        if self.prototypes.dtype == object:
            raise ValueError("A table with levels or dates is no spectrum. Read findings().")
        directions = np.nan_to_num(self._directions)
        profile = self.importances
        table = band_table(self.feature_names, profile, bands := bands_of(profile))
        table |= self._weights(lambda values: by_band(values, bands), top)
        if self.p_values is not None:
            table["p_value"] = by_band(self.p_values, bands, np.min)
        directions = by_band(directions * profile, bands) / nonzero_or_one(by_band(profile, bands))
        table |= self._signs(directions, by_band(self._uses, bands))
        return table

    def _weights(self, summed: Callable[[NDArray[Any]], NDArray[Any]], top: int) -> Table:
        """Of the features or the bands that this makes of a row for each run."""
        importances = summed(self._importances)
        ranks = np.argsort(np.argsort(-importances, axis=1, stable=True), axis=1)
        table = Table()
        if self.relevances is not None:
            table["relevance"], table["spread"] = mean_and_spread(summed(self._relevances))
        in_top = np.mean((ranks < check_count("top", top)) & (importances > 0), axis=0)
        return Table(table, in_top=in_top, importance=importances.mean(axis=0))

    def _check_has_findings(self) -> None:
        if self.feature_names is None:
            raise ValueError("Only an lpq model with prototypes has findings. Validate a GMLVQ.")

    def _signs(self, directions: NDArray[Any], uses: NDArray[Any]) -> Table:
        """`uses` has those of each run."""
        mean = uses.mean(axis=0)
        is_steady = np.mean(uses * directions < 0, axis=0) >= STEADY
        is_notable = np.abs(mean) >= NOTABLE * np.abs(mean).max()
        table = Table(zip((f"direction{end}" for end in self._of), directions, strict=True))
        table |= zip((f"use{end}" for end in self._of), mean, strict=True)
        table["against_data"] = (is_steady & is_notable & (np.abs(directions) > _CLEAR)).any(axis=0)
        return table

    def _frames(self) -> dict[str, Table]:
        if self.feature_names is None:
            return {}
        prototypes = Table(feature=as_objects(self.feature_names))
        for j, label in enumerate(self.prototype_labels.tolist()):
            prototypes[f"{j}: {label}"] = self.prototypes[j]
        bands = {"bands": self.bands()} if self._is_spectrum else {}
        effects = {}
        folds = FoldEffects(self)
        for j in range(len(self.feature_names)):
            curve, spread = folds.mean(j)
            effects[j] = Table(
                curve.table(folds.outputs), **titled("spread", folds.outputs, spread)
            )
        table = stacked("feature", effects)
        table["feature"] = as_objects(self.feature_names)[table["feature"].astype(int)]
        return {"findings": self.findings(), **bands, "prototypes": prototypes, "effects": table}

    def _paragraphs(self) -> list[str]:
        """For the printed report."""
        parts = []
        if self.best_params:
            chosen, count = Counter(map(str, self.best_params)).most_common(1)[0]
            parts.append(f"The search chose {chosen} in {count} of the runs.")
        if self.importances is not None:
            table = (self.bands() if self._is_spectrum else self.findings()).rows(slice(TOP))
            # With many classes, the directions would not fit a line.
            hidden = ("use", "against_data", "relevance", "spread") + ("direction",) * (
                len(self._of) > 4
            )
            hidden += ("in_top",) * (len(self._importances) == 1)
            hidden += ("level",) * all(level is None for level in table.get("level", ()))
            parts.append(repr(Table({k: v for k, v in table.items() if not k.startswith(hidden)})))
            if against := next(iter(table.values()))[table["against_data"]].tolist():
                which = "the bands from " * self._is_spectrum + ", ".join(map(as_text, against))
                parts.append(f"Used against their direction in the data: {which}.")
        if self.p_values is not None:
            found = np.count_nonzero(self.p_values <= LEVEL)
            parts.append(f"{found} of {len(self.p_values)} features have p <= {LEVEL}.")
        return parts


def held_out_of(result: Findings) -> HeldOut:
    """For the pictures and the report."""
    return result._held_out


class FoldEffects:
    """The effects of all runs of a validation. A column is given by its position among all."""

    def __init__(self, result: Findings) -> None:
        result._check_has_findings()
        self.is_spectrum = result._is_spectrum
        self._width = len(result.feature_names)
        self.verdicts = max((c.verdicts for _, c in result._curves), key=lambda v: len(v.outputs))
        self.outputs = self.verdicts.outputs
        # A fold that lacks a class has other outputs.
        self._runs = [(p, c) for p, c in result._curves if c.verdicts.outputs == self.outputs]

    def __len__(self) -> int:
        return len(self._runs)

    def along(self, j: int, curve: Curve) -> tuple[NDArray[Any], NDArray[Any]]:
        """Their mean and their spread at the places of that curve."""
        found = [own.at(curve) for own in self._of_column(j)]
        return mean_and_spread(found + [0 * curve.values] * (len(self) - len(found)))

    def mean(self, j: int) -> tuple[Curve, NDArray[Any]]:
        """At the places of one run, with the spread."""
        none = Curve(Column(), np.empty(0), np.empty(0), np.empty((0, len(self.outputs))))
        curve = max(self._of_column(j), key=lambda own: len(own.places), default=none)
        mean, spread = self.along(j, curve)
        return curve._replace(values=mean), spread

    def slopes(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """The mean and the spread of `Curves.slopes`."""
        found = np.zeros((len(self), self._width, len(self.outputs)))
        for own, (places, curves) in zip(found, self._runs, strict=True):
            own[places] = curves.slopes()
        return mean_and_spread(found)

    def _of_column(self, j: int) -> list[Curve]:
        return [curves[int(np.argmax(own == j))] for own, curves in self._runs if j in own]
