"""From the X, y and weights of any estimator's `fit` or `partial_fit` to `TrainingData`."""

from dataclasses import replace
from functools import partial
from typing import Any

from lpq._arguments import warn
from lpq._arrays import floats_like, indices_like, on_device, to_host
from lpq._dissimilarities.adapter import adapted
from lpq._dissimilarities.contract import Dissimilarity, overrides
from lpq._dissimilarities.declarations import Requirements, allowed, skips_gaps
from lpq._metrics.metrics import Metric
from lpq._model.space import FeatureSpace
from lpq._rows.source import ArrayRows, Block, RowSource, chained
from lpq._table import resolution
from lpq._table.census import Census
from lpq._table.classes import EncodedLabels, Encoder, without_labels
from lpq._table.encoding import Encoding
from lpq._table.extrapolation import tame_cells
from lpq._table.matrices import InputTable, column_label
from lpq._table.reading import Clues, fit_encoding
from lpq._table.scaling import Fences
from lpq._table.wild_cells import survey_columns, warn_of_wild_cells
from lpq._training.data import TrainingData
from lpq._training.plan import SpacePlan
from lpq._training.scaling_steps import fit_scaling, scaling_steps
from lpq._training.solvers.stochastic import MAX_STEP_WEIGHT


def read(
    plan: SpacePlan, X: Any, y: Any, sample_weight: Any, encode: Encoder, groups: Any = None
) -> TrainingData:
    """Check the first rows of a model, and fit its encoding and its scaling to them."""
    clues = Clues(
        sample_weight=sample_weight,
        labels=None if encode is without_labels else y,
        groups=groups,
        skips_gaps=skips_gaps(plan.dissimilarity),
        keeps_ranks=plan.looks_up,
        seeks_novelty=plan.seeks_novelty,
    )
    encoding, table = fit_encoding(X, clues)
    if plan.like is not None:
        table = table.mapped(partial(floats_like, like=plan.like))
    requirements = _requirements(plan, encoding)
    found = _weighted_rows(requirements, encoding, table, y, sample_weight, encode, None)
    rows, labels, _ = found
    steps = scaling_steps(plan, requirements, encoding.n_features)
    every_step = frozenset().union(*steps)
    moments, fences, seen = survey_columns(rows, encoding, len(labels.classes), every_step)
    if fences is not None:
        warn_of_wild_cells(fences, table, encoding, None if rows.is_chunked else labels.weights)
    sample = rows.sampled(Census.size(encoding.n_features))
    space = FeatureSpace(
        encoding=encoding,
        moments=moments,
        census=_census(sample.whole(), len(rows), labels, encoding, seen),
        resolutions=resolution.resolutions(sample.sample(resolution.ROWS).X, moments),
        scaling=fit_scaling(plan, requirements, steps, moments, encoding),
        fences=fences if plan.clips_wild_cells else None,
        seen=seen,
        requirements=requirements,
        dissimilarity=requirements.dissimilarity,
        metric=Metric(),
    )
    return _scaled(space, *found, table, y, hides_wild_cells=plan.looks_up)


def read_more(
    space: FeatureSpace,
    table: InputTable,
    y: Any,
    sample_weight: Any,
    encode: Encoder,
    earlier_unit: float | None = None,
) -> TrainingData:
    """`read` for a space that is fitted already. With `earlier_unit`, it is one more batch."""
    found = _weighted_rows(
        space.requirements, space.encoding, table, y, sample_weight, encode, earlier_unit
    )
    return _scaled(space, *found, table, y)


def one_hot_space(plan: SpacePlan, data: TrainingData) -> FeatureSpace:
    """The space that this plan would have fitted to a table that was read to be looked up."""
    space = data.space.with_one_hot(data.rows)
    encoding = space.encoding
    requirements = _requirements(plan, encoding)
    steps = scaling_steps(plan, requirements, encoding.n_features)
    return replace(
        space,
        scaling=fit_scaling(plan, requirements, steps, space.moments, encoding),
        requirements=requirements,
        dissimilarity=requirements.dissimilarity,
    )


def moved_into(space: FeatureSpace, data: TrainingData) -> TrainingData:
    """The same rows, in a `one_hot_space`."""
    recoded = data.space.recoder(space.encoding)
    rows = data.rows.scaled(lambda Z: space.scaling(space.as_trained_on(recoded(Z))), True)
    return replace(data, rows=rows, space=space)


def adapted_dissimilarity(plan: SpacePlan, data: TrainingData, metric: Metric) -> Dissimilarity:
    """With defaults such as a kernel's width set from the rows, as the metric projects them."""
    requirements = data.space.requirements
    d = requirements.dissimilarity
    if overrides(d, "adapt"):
        d = adapted(d, metric.project(data.unweighted_sample()))
    if d.learned and plan.cannot_learn is not None:
        raise ValueError(
            f"{plan.learner} cannot learn {next(iter(d.learned))!r} of {requirements}: "
            f"{plan.cannot_learn}. Keep it fixed."
        )
    return d


def unlearned_space(plan: SpacePlan, data: TrainingData) -> FeatureSpace:
    """The space of a model that has no metric."""
    return replace(data.space, dissimilarity=adapted_dissimilarity(plan, data, Metric()))


def warn_of_new_columns(data: TrainingData) -> None:
    """For the later rows of a model: a column that was empty at first cannot be used."""
    is_empty = to_host(data.space.moments.weight) == 0
    if is_empty.any() and (is_new := is_empty & data.observed().any(axis=0)).any():
        column = column_label(data.space.columns, int(is_new.argmax()))
        warn(
            f"Column {column} was empty in the model's first rows, "
            "so it has no scale and stays ignored. To use it, start anew."
        )


def _census(
    sample: Block, rows: int, labels: EncodedLabels, encoding: Encoding, seen: Fences
) -> Census:
    """Of the rows as the user weighed them, without the weights of the classes."""
    weights = to_host(sample.weights).astype(float)
    if labels.row_units is not None and len(labels.row_units) > 1:
        weights = weights / labels.row_units[to_host(sample.labels)]
    return Census.of(tame_cells(encoding, seen, sample.X), weights, encoding, rows)


def _requirements(plan: SpacePlan, encoding: Encoding) -> Requirements:
    d = plan.dissimilarity._for_table(encoding.names, encoding.width, encoding.features_of)
    if plan.cannot_learn is not None:
        d = d._without_optional_learning()
    requirements = Requirements(d, plan.name)
    if plan.learns is not None:
        mend = "Use GLVQ with it, or another learner without a metric."
        if plan.learns == "matrix" and "relevances" in allowed(d):
            mend = "Use GRLVQ with it, or metric='relevances'."
        requirements.require(plan.learns, plan.learner, mend)
    return requirements


def _weighted_rows(
    requirements: Requirements,
    encoding: Encoding,
    table: InputTable,
    y: Any,
    sample_weight: Any,
    encode: Encoder,
    earlier_unit: float | None,
) -> tuple[RowSource, EncodedLabels, float]:
    """The checked rows, their labels, and the unit that their weights were divided by.

    Weights near 1 suit every float type.
    """
    X = table.values
    has_gaps = requirements.check_table(X, table.columns)
    if table.chunks is not None:
        from lpq._training.chunks import read_chunks

        return read_chunks(table.chunks, y, sample_weight, requirements, encoding, X, encode)
    labels = encode(y, X.shape[0], sample_weight)
    unit = float(labels.weights.sum() / len(labels.kept))
    if earlier_unit is not None:
        # A heavier batch counts for more than the first, up to what a step can take.
        unit = max(earlier_unit, unit / MAX_STEP_WEIGHT)
    block = Block(X, indices_like(labels.codes, X), floats_like(labels.weights / unit, X))
    kept = None if len(labels.kept) == X.shape[0] else labels.kept
    return ArrayRows(block, kept, has_gaps=has_gaps), labels, unit


def _scaled(
    space: FeatureSpace,
    rows: RowSource,
    labels: EncodedLabels,
    unit: float,
    table: InputTable,
    y: Any,
    hides_wild_cells: bool = False,
) -> TrainingData:
    """Wild cells become missing ones, or else are as the space was trained on them."""
    tamed = space.without_wild_cells if hides_wild_cells else space.as_trained_on
    scaling = space.scaling
    is_wild = space.fences is not None
    if is_wild and hides_wild_cells:
        rows = replace(rows, has_gaps=True)  # type: ignore[type-var]
    return TrainingData(
        rows=rows.scaled(chained(tamed, scaling) if is_wild else scaling),
        space=space,
        classes=labels.classes,
        weight_unit=unit,
        row_units=None if rows.is_chunked else labels.row_units,
        labels_are_on_device=on_device(getattr(y, "_meta", y)),  # a Dask array's chunks count
        table=table,
        sample_weight=None if rows.is_chunked else labels.weights,
    )
