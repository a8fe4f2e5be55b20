"""From distances to what is wanted of them: the matrix, the two winners or the k smallest.

`results` is as `tiles` leaves it, for the prototypes from `offset` on. `best` and `places` have
that layout too, and hold the distances and the prototypes' numbers so far. Numbers and classes are
floats here, so that they share the lanes and the masks of the distances.
"""

from lpq._arrays import Array
from lpq._kernels.compilation import kernel
from lpq._kernels.simd import any_lane, get, lane_count, load, put, store, transpose, where


@kernel
def unpack(results: Array, offset: int, square: Array, D: Array) -> None:
    """Write the results into D's columns from `offset` on, in whole vectors up to its end."""
    lanes = lane_count(D)
    for first in range(0, len(D), lanes):
        for j in range(0, len(results), lanes):
            for lane in range(lanes):
                put(square, lane, 0, get(results, min(j + lane, len(results) - 1), first))
            transpose(square, 0)
            for lane in range(min(lanes, len(D) - first)):
                store(D, first + lane, offset + j, get(square, lane, 0))


@kernel
def keep_winners(
    results: Array, offset: int, of_rows: Array, of_prototypes: Array, best: Array, places: Array
) -> None:
    """Keep the nearest of each row's own class, and the nearest of any other."""
    for first in range(0, of_rows.shape[1], lane_count(results)):
        own = load(of_rows, 0, first)
        right = get(best, 0, first)
        wrong = get(best, 1, first)
        correct = get(places, 0, first)
        rival = get(places, 1, first)
        for j in range(len(results)):
            value = get(results, j, first)
            is_right = own == of_prototypes[offset + j]
            as_right = where(is_right, value, right)
            as_wrong = where(is_right, wrong, value)
            correct = where(as_right < right, offset + j, correct)
            rival = where(as_wrong < wrong, offset + j, rival)
            right = where(as_right < right, value, right)
            wrong = where(as_wrong < wrong, value, wrong)
        put(best, 0, first, right)
        put(best, 1, first, wrong)
        put(places, 0, first, correct)
        put(places, 1, first, rival)


@kernel
def keep_smallest(
    results: Array, offset: int, rows: int, shifts: Array, best: Array, places: Array
) -> None:
    """Keep the smallest of result + shift, ascending. Of equals, the first stays ahead."""
    last = len(best) - 1
    for first in range(0, rows, lane_count(results)):
        worst = get(best, last, first)
        for j in range(len(results)):
            value = get(results, j, first) + shifts[j]
            if not any_lane(value < worst):
                continue
            # From the end, each place takes what stood before it, or the newcomer, or stays.
            kept = worst
            number = get(places, last, first)
            for place in range(last, 0, -1):
                before = get(best, place - 1, first)
                its_number = get(places, place - 1, first)
                moves = value < before
                enters = value < kept
                put(best, place, first, where(moves, before, where(enters, value, kept)))
                put(
                    places,
                    place,
                    first,
                    where(moves, its_number, where(enters, offset + j, number)),
                )
                kept = before
                number = its_number
            put(best, 0, first, where(value < kept, value, kept))
            put(places, 0, first, where(value < kept, offset + j, number))
            worst = get(best, last, first)


@kernel
def fill_smallest(D: Array, index: Array) -> None:
    """Fill each row of `index` with the columns of D's smallest entries, as a stable sort would."""
    k = index.shape[1]
    for row in range(len(D)):
        worst = D[row, 0]
        for j in range(D.shape[1]):
            value = D[row, j]
            if j < k or value < worst:
                place = min(j, k - 1)
                while place > 0 and value < D[row, index[row, place - 1]]:
                    index[row, place] = index[row, place - 1]
                    place -= 1
                index[row, place] = j
                worst = D[row, index[row, min(j, k - 1)]]
