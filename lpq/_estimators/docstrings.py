"""A whole docstring for each estimator, from entries that are written once.

An argument or attribute is documented in the class that declares it. Those that several estimators
declare, without a common base, are documented here.
"""

import inspect
import re
from dataclasses import dataclass, field, fields
from typing import Any, TypeVar, dataclass_transform

_Class = TypeVar("_Class", bound=type)

_SHARED = """
Parameters
----------
activation : {"sigmoid", "swish", "identity"} or function
    The f of the cost: f(μ) = 1/(1 + e^{−βμ}), μ times that, or μ. A function gets an array of μ.
    It returns f(μ), whose slope is then a finite difference, or the pair of f(μ) and f'(μ).
cost : Cost or str
    A cost of your own, or its name, in place of f(μ).
penalty : Penalty or str
    A penalty of your own on the metric, or its name. It is added to `regularization`'s.
blind_to : column, list of columns, or array of shape (n_directions, n_features)
    What Ω must not see. A column, by name or position, is a confounder such as the hospital: Ω
    ignores it, and the directions in which it shifts the other columns within a class. An array
    gives directions in the units of X: moving a complete row along them changes nothing.
beta : float or "auto"
    β. The larger it is, the more the rows near a boundary decide. "auto" is 24/p, kept between 12
    and 24, and 24 for p = ∞ and rooted forms. Swish takes a sixth of that.
metric : {"relevances", "matrix"}
    What to learn about the features: a weight λ for each, or a matrix Ω that mixes them.
regularization : float or "auto"
    Pulls the metric toward its start, which keeps it from collapsing, with this weight over the
    number of rows. "auto" is 0.5 for relevances and 2 for a matrix. A matrix is held firmly against
    mixing features, most of all those with heavy tails, and lightly against rescaling them. Beside
    `sparsity`, "auto" drops the pull against rescaling, which would undo it.
sparsity : float
    The weight of a penalty that drives small relevances to 0: the mean of √λ, or of the norms of
    Ω's columns. Try 0.03 to 0.3. For a matrix with more columns than rows, set `n_components` too.
relevances_init : array of shape (n_features,)
    Where the relevances start, in any scale. By default they are equal. A 0 stays 0.
n_components : int
    The rows of Ω. By default it is square and starts as the identity; with more columns than rows
    it is then learned on the span of the data only, in far less memory, or beside `blind_to` or
    `penalty` it gets one row fewer than X. With fewer rows it starts along the directions in which
    the classes differ most.
omega_init : array of shape (n_components, n_features)
    Where Ω starts, in any scale. Like `omega_`, it applies to the scaled features.
omega_mask : boolean array of shape (n_components, n_features)
    The entries of Ω that may differ from 0, such as a band or blocks. A square mask with a full
    diagonal starts at the identity, and any other along the leading directions within it.
neighborhood : float, pair of floats or "auto"
    The range at the start and from 70 % of `max_iter` on; one number holds it fixed. "auto" goes
    from half the number of prototypes that are ranked to 0.01.

Attributes
----------
classes_ : NumPy array of shape (n_classes,)
    The sorted labels.
prototypes_ : array of shape (n_prototypes, n_features)
    In the units of X. Assign to it, and the model predicts with yours.
relevances_ : array of shape (n_features,)
    With a learned metric, how much each feature counts: λ, or the diagonal of Λ. The sum is 1.
    Directions in which the training rows do not vary are left out.
feature_importances_ : array of shape (n_features,)
    `relevances_` by the name that `SelectFromModel` reads; of local metrics, their mean.
omega_ : array of shape (n_components, n_features)
    With a learned matrix, Ω. Its non-zero rows have a mean squared length of 1.
lambda_ : array of shape (n_features, n_features)
    Λ = ΩᵀΩ, scaled to trace 1. It defines the dissimilarity for p = 2 only.
"""


@dataclass_transform(kw_only_default=True, eq_default=False, field_specifiers=(field,))
def estimator(kind: _Class) -> _Class:
    """Make the constructor from the fields, and list all arguments and attributes in `__doc__`."""
    made: Any = dataclass(kw_only=True, eq=False, repr=False)(kind)
    if estimator.__doc__ is None:  # python -OO has dropped the docstrings
        return made
    ours = [base for base in made.__mro__ if base.__module__.startswith("lpq.")]
    sources = [_sections(base.__doc__ or "") for base in ours]
    shared = _sections(_SHARED)
    own = sources[0]
    arguments = _entries(shared["Parameters"])
    attributes = _entries(shared["Attributes"])
    attributes = {name: entry for name, entry in attributes.items() if hasattr(made, name)}
    for source in reversed(sources):
        arguments |= _entries(source.get("Parameters", ""))
        attributes |= _entries(source.get("Attributes", ""))
    in_order = sorted(fields(made), key=lambda each: each.kw_only is True)
    sections = {
        "Parameters": "\n".join(_with_default(arguments[f.name], f.default) for f in in_order),
        "Attributes": "\n".join(attributes.values()),
        "Examples": own["Examples"],
    }
    titled = (f"{title}\n{'-' * len(title)}\n{text}" for title, text in sections.items())
    made.__doc__ = "\n\n".join([own[""], *titled])
    return made


def _sections(docstring: str) -> dict[str, str]:
    """By title. The text before the first has none."""
    parts = ["", *re.split(r"(?m)^(\w+)\n-+\n", inspect.cleandoc(docstring))]
    return {title: text.strip() for title, text in zip(parts[::2], parts[1::2], strict=True)}


def _entries(section: str) -> dict[str, str]:
    """By name. An entry is a line "name : type" and the indented ones below it."""
    return {entry.split()[0]: entry for entry in re.split(r"\n(?=\S)", section) if entry}


def _with_default(entry: str, default: object) -> str:
    note = "optional" if default is None else f"default={default!r}".replace("'", '"')
    return entry.replace("\n", f", {note}\n", 1)
