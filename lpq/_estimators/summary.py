"""What a fitted `Classifier` prints, and shows in a notebook."""

from html import escape
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lpq._arrays import indices_like, on_its_device, take_rows, to_host
from lpq._model.mixture import Mixture
from lpq._tables import Table, as_objects, as_text, cell_texts

_COLUMNS, _PROTOTYPES = 19, 10  # that are printed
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
    space, codes = model.space, model.codes()
    with on_its_device(space.like):
        shares, relevances = to_host(model.class_shares), to_host(model.relevances())
        values, differences = to_host(space.decoded(model.prototypes)), _differences(model, shares)
    names = space.names or [f"x{i}" for i in range(len(relevances))]
    columns = np.argsort(-relevances, stable=True)[
        : min(_COLUMNS, max(np.count_nonzero(relevances), 1))
    ]
    table = Table(column=as_objects(["share of class", *(names[i] for i in columns)]))
    table["relevance"] = np.r_[np.nan, relevances[columns]]
    titles, notes = [f"{j}: {label}" for j, label in enumerate(model.host_labels().tolist())], []
    for j in np.sort(np.argsort(-shares, stable=True)[:_PROTOTYPES]):
        table[titles[j]] = as_objects(
            [f"{shares[j]:.0%}", *map(_shown, values[j, columns].tolist())]
        )
        own, main = differences[j], _main_prototypes(codes, shares)[j]
        notable = [
            i for i in np.argsort(-own, stable=True)[:_NAMED] if own[i] > _NOTABLE * own.sum()
        ]
        if main != j and own.any():
            pairs = (
                (as_text(names[i]), *map(_shown, values[[j, main], i].tolist()))
                for i in notable or [own.argmax()]
            )
            texts = (
                name if this == that else f"{name} ({this} for {that})"
                for name, this, that in pairs
            )
            notes.append(f"Subtype {j} differs from prototype {main} in {', '.join(texts)}.")
    if hidden := len(names) - len(columns):
        weight = 1 - relevances[columns].sum() if np.count_nonzero(relevances) > len(columns) else 0
        notes.append(f"Not shown: {hidden} of the columns, with {weight:.0%} of the relevance.")
    if len(codes) > _PROTOTYPES:
        notes.append(
            f"Not shown: {len(codes) - _PROTOTYPES} of the prototypes. prototypes_ has all."
        )
    return Summary(
        [
            f"Classifier with {len(codes)} prototypes for {len(model.classes)} classes",
            _sentence(choice),
        ],
        table,
        notes,
    )


def _main_prototypes(codes: NDArray[Any], shares: NDArray[Any]) -> NDArray[Any]:
    """For each prototype, the one that stands for most of its class."""
    return np.where(codes[:, None] == codes, shares, -1).argmax(axis=1)


def _differences(model: Mixture, shares: NDArray[Any]) -> NDArray[Any]:
    """Each prototype's distances to and from the main one of its class, by column."""
    W, main = model.scaled, _main_prototypes(model.codes(), shares)
    own = indices_like(np.arange(len(main)), W)
    parts = model.space.parts(W, W, indices_like(main, W))
    parts = parts + model.space.parts(take_rows(W, main), W, own)
    return np.abs(to_host(model.space.summed_by_column(parts)))


def _sentence(choice: dict[str, Any]) -> str:
    parts = [f"{choice['cost']} cost", choice["dissimilarity"], choice["metric"]]
    parts += ["warped columns"] * choice["warps"]
    parts += [] if choice["penalty"] is None else [f"penalty {choice['penalty']:.2g}"]
    return f"Chosen on held-out rows: {', '.join(part for part in parts if part != 'none')}"


def _shown(value: Any) -> str:
    """A number has four digits, or all before the point."""
    if not isinstance(value, float):
        return as_text(value)
    return f"{value:.0f}" if 1e3 <= abs(value) < 1e9 else f"{round(value, 15):.4g}"
