"""The array operations and copies to the host in a small fit on a card. It needs no card.

array-api-strict's second device stands in for one. On CuPy each operation is at least a launch,
but those of l_p are fused. It runs on any commit of lpq.
"""

import warnings
from collections import Counter
from contextlib import ExitStack
from typing import Any
from unittest import mock

import array_api_strict as xp
from protocols import Report
from sklearn.datasets import load_iris

import lpq
import lpq._arrays

ARRAY, CARD = type(xp.asarray(0)), xp.Device("device1")
READS = "__float__", "__int__", "__bool__", "__index__", "__dlpack__"


def counted(model: Any, X: Any, y: Any) -> Counter:
    counts = Counter()

    def counting(name: str) -> Any:
        original = getattr(ARRAY, name)
        return lambda *given, **options: counts.update([name]) or original(*given, **options)

    with ExitStack() as patches:
        patches.enter_context(mock.patch.object(lpq._arrays, "_HOST_MEMORY", ()))
        patches.enter_context(mock.patch.object(ARRAY, "_new", staticmethod(counting("_new"))))
        for name in READS:
            patches.enter_context(mock.patch.object(ARRAY, name, counting(name)))
        model.fit(xp.asarray(X, device=CARD), y)
    return counts


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    report, (X, y) = Report(), load_iris(return_X_y=True)
    report.head("on iris", "array operations", "copies to the host")
    for model in lpq.Classifier(), lpq.Regressor(), lpq.GMLVQ():
        counts = counted(model, X, y)
        report.row(f"`{model!r}`", counts["_new"], sum(counts[name] for name in READS))
