// A thread for each row and lane.
extern "C" __global__ void __launch_bounds__(THREADS)
lookup(Matrix table, Places places, Matrix sums) {
    Index row = thread_number() / sums.columns, lane = thread_number() % sums.columns;
    if (row < sums.rows) sums(row, lane) = looked_up(table, places, row, lane);
}

// A thread for each team of rows, column and lane. by_table holds a copy of zeros for each team.
extern "C" __global__ void __launch_bounds__(THREADS)
add_rows(Matrix by_sums, Places places, Index teams, Matrix by_table) {
    Index lane = thread_number() % by_sums.columns, rest = thread_number() / by_sums.columns;
    Index j = rest % places.lines.columns, team = rest / places.lines.columns;
    if (team >= teams) return;
    for (Index row = team; row < by_sums.rows; row += teams) {
        add_cell(by_table, team * (by_table.rows / teams), places, row, j, lane, by_sums(row, lane));
    }
}
