"""How much rows, classes and mistakes count: `sample_weight`, `class_weight`, `cost_matrix`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_array

from lpq._arguments import check_option, check_positive
from lpq._arrays import nonzero_or_one, to_host
from lpq._table.frames import as_vector, has_index


def row_weights(sample_weight: Any, rows: int) -> NDArray[Any]:
    """`checked_weights` of a whole table."""
    if not (weights := checked_weights(sample_weight, rows)).any():
        raise ValueError("sample_weight is zero in every row. Give some rows a positive weight.")
    return weights


def checked_weights(sample_weight: Any, rows: int, first_row: int = 0) -> NDArray[Any]:
    """`sample_weight`, checked, or ones."""
    if sample_weight is None:
        return np.ones(rows)
    weights = as_vector(sample_weight)
    if weights.shape != (rows,):
        raise ValueError(f"sample_weight must have shape ({rows},), got {weights.shape}.")
    weights = check_array(weights, dtype=np.float64, ensure_2d=False, input_name="sample_weight")
    if weights.min() < 0:
        row = first_row + weights.argmin()
        raise ValueError(f"sample_weight is negative in row {row}. Use 0 to leave a row out.")
    return weights


def class_weights(
    class_weight: Any, classes: NDArray[Any], totals: NDArray[Any], all_classes: NDArray[Any] | None
) -> NDArray[Any]:
    """The factor on each of the classes, whose rows have these total weights."""
    if not hasattr(class_weight, "items"):
        check_option("class_weight, unless it is a dict by label,", class_weight, ["balanced"])
        return totals.sum() / np.count_nonzero(totals) / nonzero_or_one(totals)
    # scikit-learn's compute_class_weight would read the labels "1" and "01" as the number 1.
    known = classes.tolist()
    class_weight = dict(class_weight.items())
    # A fold may lack a class, so a spare key is a mistake only if some class has no weight.
    possible = known if all_classes is None else all_classes.tolist()
    spare = [label for label in class_weight if label not in possible]
    if spare and any(label not in class_weight for label in known):
        raise ValueError(f"class_weight has the keys {spare}, but the classes are {known}.")
    factors = [
        check_positive(f"class_weight[{label!r}]", class_weight.get(label, 1), zero=True)
        for label in known
    ]
    return np.array(factors)


def cost_prices(cost_matrix: Any, classes: NDArray[Any]) -> NDArray[Any]:
    """`cost_matrix` in the order of the classes, scaled to mean 1 off its diagonal."""
    count = len(classes)
    known = classes.tolist()
    if has_index(cost_matrix):  # a pandas frame, by label
        if not set(known) <= set(cost_matrix.index) & set(cost_matrix.columns):
            raise ValueError(f"cost_matrix must have the classes {known} as index and as columns.")
        cost_matrix = cost_matrix.loc[known, known]
    prices = to_host(cost_matrix)
    if prices.shape != (count, count):
        raise ValueError(
            f"cost_matrix must have a row and a column for each of {known}, got the shape "
            f"{prices.shape}. Give nested lists, an array or a data frame."
        )
    prices = check_array(prices, dtype=float, input_name="cost_matrix")
    if prices.min() < 0 or np.diag(prices).any() or not prices.any():
        raise ValueError(
            "cost_matrix must be 0 on its diagonal, nowhere negative and somewhere positive. "
            "Subtract from each row what its right answer costs."
        )
    return prices * (count * (count - 1) / prices.sum())
