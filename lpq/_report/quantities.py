"""The sections that only the report of a regressor has."""

import numpy as np

from lpq import plot
from lpq._inspection.findings import NOTABLE
from lpq._printing import Table, as_objects, short_text
from lpq._report.blocks import Block, Grid, Picture
from lpq._report.study import WORST, Study

CAUTIONS = [
    "An interval holds for nine rows in ten overall. Some kinds of row may be missed more often: "
    "look for a funnel in the residuals."
]


def headline(study: Study) -> str:
    result, spread = study.result, study.data.truth.std()
    text = (
        f"On rows that it had not seen, the model's typical error (RMSE) was {result.rmse:.3g}. "
        f"Always answering with the mean would err by {spread:.3g}. So it explains "
        f"{result.pooled_r2:.1%} of the variance (R²)."
    )
    return f"{text} Its 90% intervals held {result.coverage:.1%} of those rows."


def outcomes(study: Study) -> Grid:
    quartiles = np.quantile(study.data.truth, [0, 0.25, 0.5, 0.75, 1])
    titles = "lowest outcome", "lower quartile", "median", "upper quartile", "highest"
    return Grid.of(Table(zip(titles, as_objects(map(short_text, quartiles))[:, None], strict=True)))


def validation(study: Study) -> list[Block]:
    captions = {
        plot.predictions: "Predicted against observed. On the line, a prediction is exact.",
        plot.residuals: "The errors. A bend is something that the model misses, and a funnel means "
        "that it errs more at one end.",
    }
    return [[Picture.of(draw, study.result, caption=text) for draw, text in captions.items()]]


def mistakes(study: Study) -> list[Block]:
    found = study.result.predictions
    worst = np.argsort(-np.abs(found["residual"]), stable=True)[:WORST]
    table = Table({name: found[name][worst] for name in ("row", "true", "predicted", "residual")})
    table |= study.leading_cells(study.held_out_rows[worst])
    text = "These rows were furthest off when they were held out. Look at them for a wrong entry."
    return [text, Grid.of(table)]


def directions(study: Study, found: Table) -> Table:
    """For some findings or bands: in words, how the outcome and the prediction go with each."""
    table = Table()
    for kind, title in ("direction", "with more, the outcome"), ("use", "the prediction"):
        values = np.nan_to_num(found[kind])
        is_notable = np.abs(values) > NOTABLE * np.abs(values).max()
        table[title] = np.where(is_notable, np.where(values > 0, "rises", "falls"), "no clear way")
    return table
