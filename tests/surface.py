"""The public API as text. `python -m tests.surface` rewrites surface.txt, to add to it."""

import dataclasses
import importlib
import inspect
import warnings
from pathlib import Path

from sklearn.datasets import load_iris

import lpq
from tests.learners import ESTIMATORS, with_metric

PINNED = Path(__file__).with_name("surface.txt")
MODULES = ["lpq", "lpq.smooth", "lpq.plot", "lpq.testing"]
MODULES += ["lpq_divergences", "lpq_functional", "lpq_kernels", "lpq_terms"]


def signature(function):
    """Names, kinds and defaults. Annotations are no promise."""
    bare = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name != "self"
    ]
    return str(inspect.Signature(bare))


def members(kind, instance=None):
    """What lpq gives a class, as against what scikit-learn's bases or Python's do."""
    own = [base for base in kind.__mro__ if base.__module__.startswith("lpq")]
    names = {name for base in own for name in vars(base)} | set(getattr(instance, "__dict__", ()))
    if dataclasses.is_dataclass(kind):
        names |= {field.name for field in dataclasses.fields(kind)}
    names -= set(instance.get_params(deep=False) if hasattr(instance, "get_params") else ())
    if lpq.Dissimilarity in kind.__mro__[1:]:
        names -= set(dir(lpq.Dissimilarity))
    for name in sorted(names):
        # scikit-learn adds a set_fit_request and so on, which differ by its version.
        if name == "__call__" or not (name.startswith("_") or name.endswith("_request")):
            member = getattr(kind, name, None)
            yield name + (signature(member) if inspect.isfunction(member) else "")


def fitted(kind, X, y):
    if kind is lpq.Combined:
        return lpq.GLVQ(dissimilarity=kind([("lp", None)]), max_iter=0).fit(X, y).dissimilarity_
    if kind is lpq.RelationalLVQ:
        return kind().fit(lpq.pairwise(X, X), y)
    if kind is lpq.Clusterer:
        return kind(2).fit(X)
    if kind in (lpq.Regressor, lpq.NoveltyDetector):
        return kind(max_prototypes=1).fit(X, y)
    return with_metric(kind, max_iter=0).fit(X, y) if kind in ESTIMATORS else None


def lines():
    X, y = load_iris(return_X_y=True, as_frame=True)
    for module in MODULES:
        for name in sorted(importlib.import_module(module).__all__):
            thing = getattr(importlib.import_module(module), name)
            is_plain = inspect.isclass(thing) or inspect.isfunction(thing)
            yield f"{module}.{name}{signature(thing) if is_plain else ''}"
            if inspect.isclass(thing):
                yield f"    {', '.join(members(thing, fitted(thing, X, y)))}"
    model = lpq.GMLVQ(max_iter=0).fit(X, y)
    comparison = lpq.compare({"a": model, "b": model}, X, y, cv=2, verbose=False)
    regressor = fitted(lpq.Regressor, X, y)
    results = {
        "describe": lpq.describe(model),
        "explain": lpq.explain(model, X),
        "reject": lpq.reject(model, X),
        "rejection_curve": lpq.rejection_curve(model, X, y),
        "validate": lpq.validate(model, X, y, cv=2, verbose=False),
        "counterfactual": lpq.counterfactual(model, X[:1]),
        "certify": lpq.certify(model, X[:1]),
        "irma": lpq.irma(model, X, y, max_directions=1, cv=2),
        "panels": lpq.panels(model, X, y, sizes=[2], cv=2, verbose=False),
        "validate on a regressor": lpq.validate(regressor, X, y, cv=2, verbose=False),
        "explain on a regressor": lpq.explain(regressor, X),
        "explain on a detector": lpq.explain(fitted(lpq.NoveltyDetector, X, y), X),
        "validate on a clusterer": lpq.validate(lpq.KMeans(2), X, cv=2, verbose=False),
        "validate on a detector": lpq.validate(lpq.NoveltyDetector(), X, cv=2, verbose=False),
        "compare": comparison,
        "compare(...).difference": comparison.difference("a", "b"),
    }
    for name, result in results.items():
        yield f"the result of lpq.{name}"
        yield f"    {', '.join(members(type(result), result))}"


def text():
    with warnings.catch_warnings(action="ignore"):
        return "\n".join(line for line in lines() if line.strip()) + "\n"


if __name__ == "__main__":
    PINNED.write_text(text(), "utf-8")
