"""What a fitted front door prints, and shows in a notebook."""

from collections.abc import Callable
from html import escape
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lpq._arrays import on_its_device, to_host
from lpq._model.cards import Wording
from lpq._model.clusters import Clusters
from lpq._model.hazards import SparseHazards
from lpq._model.mixture import Mixture
from lpq._model.novelty import Novelty
from lpq._model.profiles import PROFILE_LEGEND, STABILITY_LEGEND, ProfileWords
from lpq._model.prototypes import Prototypes
from lpq._model.quantities import Quantities
from lpq._model.sparse import Sparse
from lpq._model.verdicts import factor_text
from lpq._printing import (
    Table,
    as_objects,
    as_text,
    cell_text,
    cell_texts,
    plain_text,
    short_text,
    whole_text,
)
from lpq._rows.agreement import DOUBTFUL
from lpq._table.events import round_time, step_at

_COLUMNS = 15  # the most that are printed: columns
_SIDE_BY_SIDE = 8  # classes or prototypes
_FEW_ROWS = 50
_FAINT = 0.005  # the relevance below which a column is not


class Summary(NamedTuple):
    """Paragraphs and tables."""

    parts: list[str | Table]

    def text(self) -> str:
        return "\n\n".join(
            part if isinstance(part, str) else whole_text(part) for part in self.parts if part
        )

    def html(self) -> str:
        return "".join(map(_as_html, filter(None, self.parts)))


def classifier_summary(model: Mixture, choice: dict[str, Any]) -> Summary:
    """Each class's typical case, and then the curves and the prototypes."""
    names, shown, hidden = _columns(model)
    labels = model.classes.tolist()
    table = _first_columns(model, names, shown, "share of rows")
    if (typical := model.typical) is not None:
        for code in np.sort(np.argsort(-typical.shares, stable=True)[:_SIDE_BY_SIDE]):
            cells = _texts(model, typical.cells[code], typical.level_shares[code])[shown]
            table[f"typical {as_text(labels[code])}"] = np.r_[
                [f"{typical.shares[code]:.0%}"], cells
            ]
    head = f"Classifier for {len(labels)} classes"
    if not isinstance(model, Sparse):
        head += f", with {_counted(sum(model.counts))}\n{_sentence(choice)}"
        typical_part = [table, hidden] if typical is not None else [hidden]
        return Summary([head, *typical_part, *_whole_prototypes(model, names, shown)])
    outputs = [""] if len(labels) == 2 else [f"{as_text(label)} " for label in labels]
    unit = f"the log-odds of {as_text(labels[1])}" if len(labels) == 2 else "a class's log-odds"
    table[f"effect on {unit}"] = np.r_[[""], _courses(model, shown, outputs)]
    head += f", with {_contents(model)}\n{_sentence(choice)}"
    return Summary([head, table, hidden, *_cards(model, names, outputs, unit)])


def regression_summary(model: Quantities) -> Summary:
    """The typical case, the curves and the prototypes."""
    names, shown, hidden = _columns(model)
    error = f"Nine in ten held-out errors were within ±{short_text(model.usual_error())}"
    if not isinstance(model, Sparse):
        head = f"Regressor with {_counted(model.prototypes.shape[0])}\n{error}"
        return Summary([head, hidden, *_whole_prototypes(model, names, shown)])
    return Summary(
        [f"Regressor with {_contents(model)}\n{error}", *_curves_and_cards(model, "prediction")]
    )


def survival_summary(model: SparseHazards) -> Summary:
    """The curves, the prototypes, and the Kaplan–Meier curve of each one's rows at a few times."""
    times = np.unique([round_time(model.times[-1] * share) for share in (0.1, 0.25, 0.5, 0.75)])
    table = Table(
        {
            "rows of": as_objects(
                f"prototype {k}" if k in model.learned else "all" for k in range(len(model.curves))
            )
        }
    )
    for time in times.tolist():
        shares = (step_at(model.times, curve, time, 1.0) for curve in model.curves)
        table[f"at {plain_text(time)}"] = as_objects(f"{s:.0%}" * bool(s == s) for s in shares)
    legend = "The share of the training rows without the event, after Kaplan and Meier."
    return Summary(
        [
            f"Survival with {_contents(model)}",
            *_curves_and_cards(model, "log hazard ratio"),
            legend,
            table,
        ]
    )


def _curves_and_cards(model: Any, title: str) -> list[str | Table]:
    """Of a `SparseQuantity`, whose prediction has that title."""
    names, shown, hidden = _columns(model)
    unit = model.verdicts.multiplies or "the prediction"
    position = model.typical_position
    with on_its_device(model.space.like):
        value = to_host(model.values)[position]
        cells = to_host(model.prototypes)[position]
    table = _first_columns(model, names, shown, title)
    table["typical"] = np.r_[[short_text(value)], _texts(model, cells)[shown]]
    table[f"effect on {unit}"] = np.r_[[""], _courses(model, shown, [""])]
    return [table, hidden, *_cards(model, names, [""], unit)]


def cluster_summary(model: Clusters, is_chosen: bool) -> Summary:
    """Each cluster's size, stability and traits, and then the clusters side by side."""
    _, shown, hidden = _columns(model)
    words = ProfileWords(model.profiles, model.space.encoding, model.classes)
    count = len(model.classes)
    if count == 1:
        why = "\nOn held-out rows, no clusters fitted clearly better than one cloud of rows."
        why += " Among so few rows, even clear ones may not." * bool(model.sizes[0] < _FEW_ROWS)
        head = f"Clusterer with one cluster of {model.sizes[0]} rows{why * is_chosen}"
        return Summary([head, PROFILE_LEGEND, words.table(words.leading_columns()[:_COLUMNS])])
    how = "chosen on held-out rows" if is_chosen else "as was asked"
    how += ". None of them holds up in halves of the rows" * bool(model.stability.max() < DOUBTFUL)
    return Summary(
        [
            f"Clusterer with {count} clusters, {how}",
            words.overview(model.sizes, model.stability),
            f"{STABILITY_LEGEND}\n{PROFILE_LEGEND}",
            words.table(shown, _relevances(model)),
            hidden,
        ]
    )


def novelty_summary(model: Novelty) -> Summary:
    """Its prototypes are many, and none says much by itself."""
    head = (
        f"NoveltyDetector with {_counted(model.prototypes.shape[0])}\n"
        f"Its limit, {model.limit:.4g}, is for {100 * model.rate:g}% of false alarms, and comes "
        f"from {model.cases} held-out rows"
    )
    faulty = f"It did not learn from {model.faulty:.1%} of the rows, which lay far from the others."
    return Summary([head, faulty * bool(model.faulty), model.caution()])


def _counted(prototypes: int) -> str:
    return f"{prototypes} prototype{'s' * (prototypes > 1)}"


def _contents(model: Sparse) -> str:
    count = len(model.learned)
    return "a curve for each column" + f" and {_counted(count)}" * (count > 0)


def _sentence(choice: dict[str, Any]) -> str:
    parts = [f"{choice['cost']} cost", choice["dissimilarity"], choice["metric"]]
    return f"Chosen on held-out rows: {', '.join(part for part in parts if part != 'none')}"


def _columns(model: Prototypes) -> tuple[NDArray[Any], NDArray[Any], str]:
    """All names, the positions of the columns to show, and a note on the others."""
    relevances = _relevances(model)
    names = as_objects(map(as_text, model.space.names or (f"x{i}" for i in range(len(relevances)))))
    count = np.clip(np.count_nonzero(relevances >= _FAINT), 1, _COLUMNS)
    shown, hidden = np.split(np.argsort(-relevances, stable=True), [count])
    weight = relevances[hidden].sum()
    note = f"Not shown: {len(hidden)} of the columns, with {weight:.0%} of the relevance."
    return names, shown, note if len(hidden) else ""


def _relevances(model: Prototypes) -> NDArray[Any]:
    with on_its_device(model.space.like):
        return to_host(model.column_importances())


def _first_columns(
    model: Prototypes, names: NDArray[Any], shown: NDArray[Any], title: str
) -> Table:
    """With a first row under that title."""
    relevances = np.r_[np.nan, _relevances(model)[shown]]
    return Table(column=as_objects([title, *names[shown]]), relevance=relevances)


def _texts(model: Prototypes, cells: NDArray[Any], shares: Any = None) -> NDArray[Any]:
    """From one row of `Encoding.cells`. Beside a level stands any share."""
    encoding = model.space.encoding
    with on_its_device(model.space.like):
        spreads = encoding.by_column(to_host(model.space.moments.deviation))

    def text(j: int, number: float) -> str:
        if shares is not None and shares[j] == shares[j]:
            return f"{as_text(encoding.column(j).cell(number)) or 'blank'} ({shares[j]:.0%})"
        return plain_text(encoding.column(j).cell(number), spreads[j])

    return as_objects(text(j, number) for j, number in enumerate(cells.tolist()))


def _courses(model: Sparse, shown: NDArray[Any], outputs: list[str]) -> NDArray[Any]:
    """Each column's whole effect, in a few cells. Of several outputs, on the one it moves most."""
    wording = Wording(model.space, model.function)
    texts = []
    style = _style(model, model.effects[wording.function.shares > 0])
    for column in shown.tolist():
        lines = wording.knots.columns[wording.knots.owners] == column
        output = np.argmax(wording.function.shares[lines] @ np.abs(model.effects[lines]))
        course = wording.course(column, model.effects[:, output])
        text = ", ".join(f"{style(effect)} at {cell}" for cell, effect in course)
        texts.append(outputs[output] + text if text else "")
    return as_objects(texts)


def _cards(model: Sparse, names: NDArray[Any], outputs: list[str], unit: str) -> list[str | Table]:
    if not (cards := model.cards()):
        return ["No prototype paid on held-out rows, so the curves carry the model."]
    style = _style(model, model.regions.effects)
    lines = []
    for card in cards:
        output = int(np.argmax(card.effects))
        share = f"{card.share:.0%}" if card.share >= 0.01 else f"{card.share:.1%}"
        where = "; ".join(f"{names[j]} {text}" for j, text in card.ranges.items())
        lines.append((card.position, outputs[output] + style(card.effects[output]), share, where))
    titles = (
        "prototype",
        "factor" if model.verdicts.multiplies else "adds",
        "for rows",
        "that meet all of",
    )
    table = Table(zip(titles, map(as_objects, zip(*lines, strict=True)), strict=True))
    legend = f"What each prototype adds to {unit} in its rows, beside the others."
    if model.verdicts.multiplies:
        legend = f"Each prototype's factor on {unit} in its rows, beside the others."
    return [f"{legend}\nThe effects above hold the average of that already.", table]


def _style(model: Sparse, effects: NDArray[Any]) -> Callable[[float], str]:
    """As a factor, or with a sign and the digits that the larger of these need."""
    if model.verdicts.multiplies:
        return lambda effect: f"×{factor_text(effect)}"
    size = 30 * float(np.sqrt(np.mean(effects**2))) if effects.size else 0.0
    return lambda effect: ("+" + cell_text(float(effect), size)).replace("+-", "-")


def _whole_prototypes(model: Any, names: NDArray[Any], shown: NDArray[Any]) -> list[str | Table]:
    """Those of a model of distances side by side, the ones that stand for most rows."""
    space = model.space
    is_labelled = hasattr(model, "classes")
    with on_its_device(space.like):
        W = to_host(model.prototypes)
        shares = to_host(model.class_shares if is_labelled else model.shares)
        labels = model.host_labels() if is_labelled else to_host(model.values)
        levels = [None] * len(W)
        if is_labelled:
            levels = space.encoding.level_shares(W, to_host(model.row_means))
    cells = space.encoding.nearest_cells(W)
    table = _first_columns(
        model, names, shown, "share of class" if is_labelled else "share of rows"
    )
    for k in np.sort(np.argsort(-shares, stable=True)[:_SIDE_BY_SIDE]):
        texts = _texts(model, cells[k], levels[k])[shown]
        table[f"{k}: {short_text(labels.tolist()[k])}"] = np.r_[[f"{shares[k]:.0%}"], texts]
    more = len(W) - _SIDE_BY_SIDE
    note = f"Not shown: {more} of the prototypes. prototypes_ has all." * (more > 0)
    return [
        "A row goes by the nearest prototypes. One may exaggerate the rows that it stands for.",
        table,
        note,
    ]


def _as_html(part: str | Table) -> str:
    def row(tag: str, cells: Any) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(str(cell))}</{tag}>' for cell in cells)}</tr>"

    if isinstance(part, str):
        return f"<p>{'<br>'.join(map(escape, part.splitlines()))}</p>"
    body = (row("td", cells) for cells in zip(*map(cell_texts, part.values()), strict=True))
    return f"<table>{row('th', part)}{''.join(body)}</table>"
