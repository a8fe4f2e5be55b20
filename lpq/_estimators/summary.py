"""What a fitted front door prints, and shows in a notebook."""

from collections.abc import Callable
from html import escape
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lpq._arrays import indices_like, on_its_device, take_rows, to_host
from lpq._model.local_linear import LocalLinear
from lpq._model.mixture import Mixture
from lpq._model.novelty import Novelty
from lpq._model.prototypes import Prototypes
from lpq._printing import Table, as_objects, as_text, cell_text, cell_texts

_COLUMNS, _PROTOTYPES = 18, 10  # that are printed
_NAMED, _NOTABLE = 3, 0.1  # a subtype's columns, and the least share of its difference for one


class Summary(NamedTuple):
    """Some sentences, the prototypes side by side, and what sets each subtype apart."""

    head: list[str]
    table: Table
    notes: list[str]

    def text(self) -> str:
        blocks = "\n".join(self.head), repr(self.table), "\n".join(self.notes)
        return "\n\n".join(block for block in blocks if block)

    def html(self) -> str:
        def row(tag: str, cells: Any) -> str:
            return f"<tr>{''.join(f'<{tag}>{escape(str(cell))}</{tag}>' for cell in cells)}</tr>"

        body = "".join(
            row("td", cells) for cells in zip(*map(cell_texts, self.table.values()), strict=True)
        )
        head, notes = ("<br>".join(map(escape, lines)) for lines in (self.head, self.notes))
        return f"<p>{head}</p><table>{row('th', self.table)}{body}</table><p>{notes}</p>"


def summary_of(model: Mixture, choice: dict[str, Any]) -> Summary:
    """With the columns that count most, and the prototypes that stand for most of their class."""
    with on_its_device(model.space.like):
        shares, relevances = to_host(model.class_shares), to_host(model.relevances())
        own = _own_probabilities(model)
        cells, differences = _cells(model), _differences(model, shares)
    names, shown, table, last_notes = _frame(model, relevances, ["share of class", "P(class) here"])
    labels, mains, notes = model.host_labels().tolist(), _main_prototypes(model.codes(), shares), []
    for j in np.sort(np.argsort(-shares, stable=True)[:_PROTOTYPES]):
        texts = [f"{shares[j]:.0%}", f"{own[j]:.2f}", *(cells(j, i) for i in shown)]
        table[f"{j}: {labels[j]}"] = as_objects(texts)
        if differences[j].any():
            apart = (
                f"{as_text(names[i])}: {cells(j, i)} for {cells(mains[j], i)}"
                for i in _largest(differences[j])
            )
            notes.append(f"Subtype {j} differs from prototype {mains[j]} in {'; '.join(apart)}.")
    title = f"Classifier with {len(labels)} prototypes for {len(model.classes)} classes"
    return Summary([title, _sentence(choice)], table, notes + last_notes)


def regression_summary(model: LocalLinear, choice: dict[str, Any]) -> Summary:
    """Beside each cell of a prototype stands its slope."""
    with on_its_device(model.space.like):
        shares, relevances = to_host(model.shares), to_host(model.relevances())
        values, slopes, cells = (
            to_host(model.values),
            to_host(model.slopes_by_column()),
            _cells(model),
        )
    assert model.errors is not None
    _, shown, table, notes = _frame(model, relevances, ["share of rows", "value"])
    reach = model.errors.limit(0.1) * (model.noise or 0)
    for j in np.sort(np.argsort(-shares, stable=True)[:_PROTOTYPES]):
        texts = (f"{cells(j, i)} ({slopes[j, i]:+.2g})" for i in shown)
        table[j] = as_objects([f"{shares[j]:.0%}", cell_text(float(values[j]), 10 * reach), *texts])
    head = [
        f"Regressor with {_counted(len(shares))}{', on warped columns' * choice['warps']}",
        f"Nine in ten held-out errors were within ±{reach:.3g}",
    ]
    legend = "In brackets: what a standard deviation of that column adds there."
    return Summary(head, table, [legend, *notes])


def novelty_summary(model: Novelty) -> Summary:
    """Its prototypes are many, and none says much by itself."""
    assert model.held_out is not None
    rows = round(1 / model.held_out.rates[-1]) - 1
    head = [
        f"NoveltyDetector with {_counted(model.prototypes.shape[0])}",
        f"Its limit, {model.limit:.4g}, is for {100 * model.rate:g}% of false alarms, and comes "
        f"from {rows} held-out rows",
    ]
    return Summary(head, Table(), [])


def _counted(prototypes: int) -> str:
    return f"{prototypes} prototype{'s' * (prototypes > 1)}"


def _frame(
    model: Prototypes, relevances: NDArray[Any], titles: list[str]
) -> tuple[NDArray[Any], NDArray[Any], Table, list[str]]:
    """All names, the columns to show, a table that begins with these rows, and what is left out."""
    names = as_objects(model.space.names or (f"x{i}" for i in range(len(relevances))))
    count = np.clip(np.count_nonzero(relevances), 1, _COLUMNS)
    shown, hidden = np.split(np.argsort(-relevances, stable=True), [count])
    table, notes = Table(column=as_objects([*titles, *names[shown]])), []
    table["relevance"] = np.r_[[np.nan] * len(titles), relevances[shown]]
    if len(hidden):
        weight = relevances[hidden].sum()
        notes.append(
            f"Not shown: {len(hidden)} of the columns, with {weight:.0%} of the relevance."
        )
    if (more := model.prototypes.shape[0] - _PROTOTYPES) > 0:
        notes.append(f"Not shown: {more} of the prototypes. prototypes_ has all.")
    return names, shown, table, notes


def _cells(model: Prototypes) -> Callable[[int, int], str]:
    """From a prototype and a column to text. A level has its share of the prototype's rows."""
    space, W = model.space, to_host(model.prototypes)
    values, spreads = (
        space.encoding.decode(W),
        to_host(space.encoding.by_column(space.moments.deviation)),
    )
    shares = np.full(values.shape, np.nan)
    if isinstance(model, Mixture):
        shares = space.encoding.level_shares(W, to_host(model.row_means))

    def text(j: int, i: int) -> str:
        if not np.isnan(shares[j, i]):
            return f"{values[j, i]} ({shares[j, i]:.0%})"
        is_number = isinstance(values[j, i], float | np.floating)
        return cell_text(float(values[j, i]), spreads[i]) if is_number else as_text(values[j, i])

    return text


def _own_probabilities(model: Mixture) -> NDArray[Any]:
    """Of each prototype's class, for a row that equals it. Of a rare class it may well be low."""
    P = to_host(model.probabilities(model.distance_function(len(model.codes()))(model.scaled)))
    return P[np.arange(len(P)), model.codes()]


def _largest(parts: NDArray[Any]) -> NDArray[Any]:
    """The positions of the few that make up most of a sum."""
    first = np.argsort(-parts, stable=True)[:_NAMED]
    return first[parts[first] >= min(_NOTABLE * parts.sum(), parts.max())]


def _main_prototypes(codes: NDArray[Any], shares: NDArray[Any]) -> NDArray[Any]:
    """For each prototype, the one that stands for most of its class."""
    return np.where(codes[:, None] == codes, shares, -1).argmax(axis=1)


def _differences(model: Mixture, shares: NDArray[Any]) -> NDArray[Any]:
    """Each prototype's distances to and from the main one of its class, by column."""
    W, main = model.scaled, _main_prototypes(model.codes(), shares)
    own = indices_like(np.arange(len(main)), W)
    parts = model.space.parts(W, W, indices_like(main, W))
    parts = parts + model.space.parts(take_rows(W, main), W, own)
    return np.abs(to_host(model.space.encoding.by_column(parts)))


def _sentence(choice: dict[str, Any]) -> str:
    parts = [f"{choice['cost']} cost", choice["dissimilarity"], choice["metric"]]
    parts += ["warped columns"] * choice["warps"]
    parts += [] if choice["penalty"] is None else [f"penalty {choice['penalty']:.2g}"]
    return f"Chosen on held-out rows: {', '.join(part for part in parts if part != 'none')}"
