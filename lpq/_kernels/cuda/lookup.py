"""The CUDA kernels of the lookup table: their outputs, their grids and their arguments."""

from typing import Any, NamedTuple

from lpq._arrays import Array, array_namespace, as_dtype_of
from lpq._kernels.cuda.programs import LOOKUPS, STEPS
from lpq._kernels.cuda.route import THREADS, CudaDevice, parts
from lpq._rows.blocks import DEVICE_BLOCK_CELLS

_TEAM = 32  # rows, that a thread adds one after the other


class StepArguments(NamedTuple):
    """The structs of lookup_steps.cu, each as a tuple of matrices in its order."""

    state: Array
    x: tuple[Array, ...]
    by_x: tuple[Array, ...]
    columns: tuple[Array, ...]
    rows: tuple[Array, ...]
    stage: tuple[Array, ...]


class CudaLookup(CudaDevice):
    """It has the functions of `_kernels/lookup.py`, and takes steps."""

    def places(self, knots: Any, X: Array) -> Any:
        return knots.places(X)

    def sums(self, function: Any, X: Array) -> Array:
        return self.lookup(function.table, *function.knots.places(X))

    def lookup(self, table: Array, lines: Array, fractions: Array) -> Array:
        sums = array_namespace(table).empty((len(lines), table.shape[1]), dtype=table.dtype)
        self._run("lookup", sums.size, table, as_places(lines, fractions, table), sums)
        return sums

    def added_into_lines(self, by_sums: Array, lines: Array, fractions: Array, count: int) -> Array:
        xp = array_namespace(by_sums)
        lanes = by_sums.shape[1]
        teams = _teams(len(lines), count * lanes)
        by_table = xp.zeros((teams * count, lanes), dtype=by_sums.dtype)
        places = as_places(lines, fractions, by_sums)
        self._run("add_rows", teams * lines.shape[1] * lanes, by_sums, places, teams, by_table)
        return xp.sum(xp.reshape(by_table, (teams, count, lanes)), axis=0)

    def _run(self, kernel: str, threads: int, *arguments: Any) -> None:
        program = LOOKUPS[arguments[0].itemsize]
        packed = tuple(map(self._packed, arguments))
        self._launch(program, kernel, parts(threads, THREADS), packed)

    def take_steps(self, given: StepArguments, likelihood: int) -> None:
        """They change the state. Nothing is read from the card, and nothing sent but arguments."""
        xp = array_namespace(given.state)
        steps, batch = given.stage[0].shape
        free = given.x[-1]
        shares = given.columns[0]
        lanes = free.shape[1]
        lines = shares.size + len(free)
        teams = _teams(batch, lines * lanes)
        shapes = (lines, lanes), (teams * lines, lanes + 1), (shares.size, lanes)
        room = tuple(xp.empty(own, dtype=free.dtype) for own in (*shapes, *[(batch, lanes)] * 3))
        state, x, by_x, columns, rows, stage, scratch = map(self._packed, (*given, room))
        program, kind, free_cells = (
            STEPS[free.itemsize],
            *map(self._packed, (likelihood, free.size)),
        )
        to_fill, to_add, to_move = (
            parts(threads, THREADS)
            for threads in (
                room[1].size,
                teams * given.rows[0].shape[1] * (lanes + 1),
                given.state.shape[1],
            )
        )
        for step in map(self._packed, range(steps)):
            self._launch(program, "fill_table", to_fill, (x, columns, scratch))
            self._launch(program, "through_rows", batch, (x, rows, stage, scratch, kind, step))
            self._launch(program, "add_batch", to_add, (rows, stage, scratch, step))
            self._launch(program, "from_table", len(shares) + 1, (x, by_x, columns, scratch))
            self._launch(program, "move", to_move, (state, stage, scratch, free_cells, step))


def as_places(lines: Array, fractions: Array, like: Array) -> tuple[Array, Array]:
    """In the dtypes that the kernels read."""
    xp = array_namespace(lines)
    return xp.astype(lines, xp.int64, copy=False), as_dtype_of(fractions, like)


def _teams(rows: int, cells: int) -> int:
    """Each has its own copy of a table of so many cells."""
    return max(min(rows // _TEAM, DEVICE_BLOCK_CELLS // cells), 1)
