// The lookup table: a row adds up its lines, and its gradient goes back into them.

struct Places {
    Indices lines;
    Matrix fractions;
};

// One lane of a row's sum. A cell without a fraction may lie on the last line.
__device__ real looked_up(const Matrix& table, const Places& places, Index row, Index lane) {
    real sum = ZERO;
    for (Index j = 0; j < places.lines.columns; j++) {
        Index line = places.lines(row, j);
        real low = table(line, lane), fraction = places.fractions(row, j);
        sum += fraction == 0 ? low : low + fraction * (table(line + 1, lane) - low);
    }
    return sum;
}

// Into the copy of the table that begins at `first`. No two columns share a line, so a thread
// for each copy, column and lane needs no atomic addition, and every run gives the same bits.
__device__ void add_cell(const Matrix& by_table, Index first, const Places& places, Index row,
                         Index j, Index lane, real by_sum) {
    Index line = first + places.lines(row, j);
    real fraction = places.fractions(row, j);
    by_table(line, lane) += (1 - fraction) * by_sum;
    if (fraction != 0) by_table(line + 1, lane) += fraction * by_sum;
}
