"""From a winning function to the fields of a `Sparse` model."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lpq._arrays import Array, floats_like, to_host
from lpq._model.additive import Additive
from lpq._model.cards import Regions
from lpq._model.typical import TypicalCases
from lpq._rows.blocks import sample_positions
from lpq._search.functions import Bench
from lpq._table.extrapolation import within_range
from lpq._training.additive.digest import Digest, whole_effects

_ROWS = 2048  # the most rows whose contributions are taken
_CELLS = 2**21  # the most contributions in all


class Listing(NamedTuple):
    """The typical cases come first here, and then the function's prototypes."""

    members: NDArray[Any]  # whether each row of the sample counts in each one's medians
    order: NDArray[Any]  # in which the model lists them
    regions: Regions


def digest_of(function: Additive, bench: Bench) -> Digest:
    """On some rows of the sample."""
    rows, width = bench.rows.X.shape
    count = min(max(_CELLS // (width * len(function.bias)), 128), _ROWS)
    return Digest(function, bench.rows.taken(sample_positions(rows, count)))


def medians_of(members: NDArray[Any], bench: Bench) -> NDArray[Any]:
    """The typical case of each group of the sample's rows, in the units of X."""
    sample = bench.sample
    weights = members * bench.rows.weights[:, None]
    space = sample.data.space
    cells = to_host(space.scaling.undo(sample.rows.X)).astype(float)
    return TypicalCases.of(cells, weights, space.encoding).cells


def sparse_fields(
    function: Additive, digest: Digest, listing: Listing, bench: Bench
) -> dict[str, Any]:
    """Those that a classifier and a regression have alike."""
    space = bench.sample.data.space

    def moved(array: NDArray[Any]) -> Array:
        return floats_like(array, space.like)

    prototypes = moved(medians_of(listing.members[:, listing.order], bench))
    first_learned = len(listing.order) - function.count
    return {
        "space": space,
        "prototypes": within_range(space.moments, prototypes),
        "function": function.with_arrays(moved),
        "learned": np.argsort(listing.order)[first_learned:].tolist(),
        "regions": listing.regions,
        "effects": whole_effects(function, digest.rows),
        "unknown": moved(digest.unknown(len(bench.every))),
        "completion": None if bench.recipe.ways else digest.completion(space.like),
        "importances": moved(digest.importances),
    }
