// A step of proximal Adam on the additive model, in five launches. It restates objective.py and
// steps.py in _training/additive, and is tested step for step against them.
//
// The table's lanes are the prototypes, then the outputs. Its gradient has one more, for the hits.

constexpr Index GAUSSIAN = 0, TWEEDIE = 2, QUANTILE = 3, HAZARD = 4;  // as in likelihood_spec.py
constexpr real LARGEST_EXPONENT = 30;
enum { VALUE, MEAN, SQUARE, GRADIENT, RATE, L1, L2, LOW, HIGH };  // the rows of the state

// Views into one row of the state. `steps` has a row for each knot, and vectors are rows.
struct Parameters {
    Matrix stretches, relevances, centres, steps, slopes, bias, reaches, effects, free;
};

// The numeric ones, as in Layout. `terms` and `grid` are those of `tabulated`.
struct Columns {
    Matrix shares, warp, rises, origins, terms, grid;
};

struct Rows {
    Places places;
    Matrix targets, weights;
};

struct Stage {
    Indices batches;
    Matrix schedule, visits, mean_gates, masks;
    Matrix numbers;  // a batch's weight, the likelihood's argument, Adam's two decays and its floor
};

struct Scratch {
    Matrix table, by_table;  // the gradient has a copy for each team of rows
    Matrix by_positions;     // for each knot and prototype
    Matrix sums, by_sums, gates;  // for each row of the batch
};

__device__ real stretched(const Parameters& x, const Columns& columns, Index j, Index m) {
    return columns.rises(j, m) * exp(x.stretches(j, m));
}

// The position before the first knot.
__device__ real origin(const Parameters& x, const Columns& columns, Index j) {
    real reached = ZERO, mean = ZERO;
    for (Index m = 0; m < columns.shares.columns; m++) {
        reached += stretched(x, columns, j, m);
        mean += columns.shares(j, m) * reached;
    }
    return columns.origins(j, 0) - mean;
}

struct Term {
    real value, slope;  // the slope is by position - centre
};

__device__ Term term(const Columns& columns, Index j, Index m, real position, real centre) {
    bool is_shared = columns.terms.rows == 1;
    real place = ((is_shared ? position : ZERO) - centre - columns.grid(j, 0)) * columns.grid(j, 1);
    place = fmin(fmax(place, ZERO), real(columns.terms.columns - 1) - real(0.001));
    Index row = is_shared ? 0 : j * columns.shares.columns + m, below = Index(place);
    real low = columns.terms(row, below), rise = columns.terms(row, below + 1) - low;
    real unit = columns.grid(j, 2);
    return {(low + (place - real(below)) * rise) / unit, rise * columns.grid(j, 1) / unit};
}

// The sum of the teams' gradients.
__device__ real by_line(const Scratch& scratch, Index line, Index lane) {
    real sum = ZERO;
    for (; line < scratch.by_table.rows; line += scratch.table.rows) {
        sum += scratch.by_table(line, lane);
    }
    return sum;
}

// A thread for each numeric column and lane, for each free cell, and for each cell of the gradient.
extern "C" __global__ void __launch_bounds__(THREADS)
fill_table(Parameters x, Columns columns, Scratch scratch) {
    const Matrix &table = scratch.table, &by_table = scratch.by_table;
    Index i = thread_number(), count = x.reaches.columns, most = columns.shares.columns;
    Index j = i / table.columns, lane = i % table.columns;
    if (i < by_table.rows * by_table.columns) by_table(i / by_table.columns, i % by_table.columns) = 0;
    if (j < x.free.rows) table(table.rows - x.free.rows + j, lane) = x.free(j, lane);
    if (j >= columns.shares.rows) return;
    real reached = lane < count ? origin(x, columns, j) : ZERO, mean = ZERO;
    for (Index m = 0; m < most; m++) {
        real& cell = table(j * most + m, lane);
        if (lane < count) {
            reached += stretched(x, columns, j, m);
            cell = x.relevances(j, lane) * term(columns, j, m, reached, x.centres(j, lane)).value;
        } else {
            reached += x.steps(j * most + m, lane - count);
            cell = reached + x.slopes(j, lane - count) * columns.warp(j, m);
        }
        mean += columns.shares(j, m) * cell;
    }
    for (Index m = 0; m < most; m++) table(j * most + m, lane) -= mean;
}

__device__ real bounded_exp(real x) { return exp(fmin(x, LARGEST_EXPONENT)); }

// Of the loss, by output c. The outputs stand in the row's sums, from `first` on.
__device__ real loss_slope(const Matrix& sums, Index turn, Index first, Index c, real target,
                           Index likelihood, real argument) {
    real raw = sums(turn, first + c);
    if (likelihood == GAUSSIAN) return raw - target;
    if (likelihood == QUANTILE) return real(raw > target) - argument;
    if (likelihood == HAZARD) {
        real baseline = expm1(fmin(fabs(target) * argument, LARGEST_EXPONENT)) / argument;
        return bounded_exp(raw) * baseline - real(target > 0);
    }
    if (likelihood == TWEEDIE) {
        return bounded_exp((2 - argument) * raw) - target * bounded_exp((1 - argument) * raw);
    }
    if (sums.columns == first + 1) return 1 / (1 + bounded_exp(-raw)) - target;
    real whole = ZERO;
    for (Index other = first; other < sums.columns; other++) {
        whole += bounded_exp(sums(turn, other) - raw);
    }
    return 1 / whole - real(target == real(c));
}

// A block for each row of the batch, and a thread for each lane.
extern "C" __global__ void __launch_bounds__(THREADS)
through_rows(Parameters x, Rows rows, Stage stage, Scratch scratch, Index likelihood, Index step) {
    const Matrix &sums = scratch.sums, &by_sums = scratch.by_sums;
    Index turn = blockIdx.x, row = stage.batches(step, turn);
    Index count = x.reaches.columns, outputs = x.bias.columns;
    Index mask = (step * sums.rows + turn) % stage.masks.rows;
    for (Index lane = threadIdx.x; lane < sums.columns; lane += THREADS) {
        sums(turn, lane) = looked_up(scratch.table, rows.places, row, lane);
        if (lane >= count) continue;
        real h = x.reaches(0, lane) - sums(turn, lane), inverse = 1 / sqrt(1 + h * h);
        real kept = stage.masks(mask, lane);
        scratch.gates(turn, lane) = ((1 + h * inverse) / 2 - stage.mean_gates(0, lane)) * kept;
        by_sums(turn, lane) = -inverse * inverse * inverse / 2 * kept;
    }
    __syncthreads();
    for (Index c = threadIdx.x; c < outputs; c += THREADS) {
        real added = x.bias(0, c);
        for (Index k = 0; k < count; k++) added += scratch.gates(turn, k) * x.effects(k, c);
        sums(turn, count + c) += added;
    }
    __syncthreads();
    for (Index c = threadIdx.x; c < outputs; c += THREADS) {
        real target = rows.targets(0, row), weight = stage.numbers(0, 0) * rows.weights(0, row);
        by_sums(turn, count + c) =
            weight * loss_slope(sums, turn, count, c, target, likelihood, stage.numbers(0, 1));
    }
    __syncthreads();
    for (Index k = threadIdx.x; k < count; k += THREADS) {
        real by_gate = ZERO;
        for (Index c = 0; c < outputs; c++) by_gate += by_sums(turn, count + c) * x.effects(k, c);
        by_sums(turn, k) *= by_gate;
    }
}

// A thread for each team of rows, column and lane of the gradient.
extern "C" __global__ void __launch_bounds__(THREADS)
add_batch(Rows rows, Stage stage, Scratch scratch, Index step) {
    const Matrix &by_table = scratch.by_table, &by_sums = scratch.by_sums;
    Index lane = thread_number() % by_table.columns, rest = thread_number() / by_table.columns;
    Index j = rest % rows.places.lines.columns, team = rest / rows.places.lines.columns;
    Index teams = by_table.rows / scratch.table.rows;
    if (team >= teams) return;
    for (Index turn = team; turn < by_sums.rows; turn += teams) {
        real by_sum = lane < by_sums.columns ? by_sums(turn, lane) : real(1);
        add_cell(by_table, team * scratch.table.rows, rows.places, stage.batches(step, turn), j, lane,
                 by_sum);
    }
}

// By the bias, the reaches and the effects, for one lane.
__device__ void from_outputs(const Parameters& by_x, const Scratch& scratch, Index lane) {
    const Matrix& by_sums = scratch.by_sums;
    Index count = by_x.reaches.columns;
    real sum = ZERO;
    for (Index turn = 0; turn < by_sums.rows; turn++) sum += by_sums(turn, lane);
    if (lane >= count) {
        by_x.bias(0, lane - count) = sum;
        return;
    }
    by_x.reaches(0, lane) = -sum;
    for (Index c = 0; c < by_x.bias.columns; c++) {
        sum = ZERO;
        for (Index turn = 0; turn < by_sums.rows; turn++) {
            sum += scratch.gates(turn, lane) * by_sums(turn, count + c);
        }
        by_x.effects(lane, c) = sum;
    }
}

// The way back through fill_table, for one column and lane.
__device__ void from_lane(const Parameters& x, const Parameters& by_x, const Columns& columns,
                          const Scratch& scratch, Index j, Index lane) {
    Index count = x.reaches.columns, most = columns.shares.columns, first = j * most;
    real whole = ZERO, by_factor = ZERO, sum = ZERO;
    for (Index m = 0; m < most; m++) whole += by_line(scratch, first + m, lane);
    if (lane >= count) {
        for (Index m = most - 1; m >= 0; m--) {
            real own = by_line(scratch, first + m, lane) - columns.shares(j, m) * whole;
            by_x.steps(first + m, lane - count) = sum += own;
            by_factor += own * columns.warp(j, m);
        }
        by_x.slopes(j, lane - count) = by_factor;
        return;
    }
    real position = origin(x, columns, j);
    for (Index m = 0; m < most; m++) {
        position += stretched(x, columns, j, m);
        real own = by_line(scratch, first + m, lane) - columns.shares(j, m) * whole;
        Term found = term(columns, j, m, position, x.centres(j, lane));
        by_factor += own * found.value;
        sum += scratch.by_positions(first + m, lane) = own * x.relevances(j, lane) * found.slope;
    }
    by_x.relevances(j, lane) = by_factor;
    by_x.centres(j, lane) = -sum;
}

// A block for each numeric column, and one more for what the table does not hold.
extern "C" __global__ void __launch_bounds__(THREADS)
from_table(Parameters x, Parameters by_x, Columns columns, Scratch scratch) {
    Index j = blockIdx.x, most = columns.shares.columns, count = x.reaches.columns;
    bool is_column = j < columns.shares.rows;
    for (Index lane = threadIdx.x; lane < scratch.table.columns; lane += THREADS) {
        if (is_column) from_lane(x, by_x, columns, scratch, j, lane);
        else from_outputs(by_x, scratch, lane);
    }
    if (!is_column) return;
    __syncthreads();
    for (Index m = threadIdx.x; m < most; m += THREADS) {
        real sum = ZERO;
        for (Index k = 0; k < count; k++) sum += scratch.by_positions(j * most + m, k);
        by_x.stretches(j, m) = sum;
    }
    __syncthreads();
    if (threadIdx.x) return;
    real by_origin = ZERO, beyond = ZERO;
    for (Index m = 0; m < most; m++) by_origin += by_x.stretches(j, m);
    for (Index m = most - 1; m >= 0; m--) {
        beyond += by_x.stretches(j, m) - columns.shares(j, m) * by_origin;
        by_x.stretches(j, m) = beyond * stretched(x, columns, j, m);
    }
}

// A thread for each parameter. The free lines come last, and move only where the batch has rows.
extern "C" __global__ void __launch_bounds__(THREADS)
move(Matrix state, Stage stage, Scratch scratch, Index free_cells, Index step) {
    Index i = thread_number(), lanes = scratch.table.columns;
    if (i >= state.columns) return;
    real slope = state(GRADIENT, i), exposure = 1, x = state(VALUE, i);
    if (i >= state.columns - free_cells) {
        Index cell = scratch.table.rows * lanes - (state.columns - i), line = cell / lanes;
        exposure = by_line(scratch, line, lanes) / stage.visits(0, line);
        if (exposure == 0) return;
        slope = by_line(scratch, line, cell % lanes);
    }
    real decay = stage.numbers(0, 2), slow_decay = stage.numbers(0, 3), least = stage.numbers(0, 4);
    slope += 2 * exposure * state(L2, i) * x;
    real mean = state(MEAN, i) = decay * state(MEAN, i) + (1 - decay) * slope;
    real square = state(SQUARE, i) = slow_decay * state(SQUARE, i) + (1 - slow_decay) * slope * slope;
    real rate = stage.schedule(0, step) * state(RATE, i) / (sqrt(square) + least);
    real pull = rate * exposure * state(L1, i);
    x -= rate * mean;
    x -= fmin(fmax(x, -pull), pull);
    state(VALUE, i) = fmin(fmax(x, state(LOW, i)), state(HIGH, i));
}
