// Distances in tiles of 64 rows by 64 prototypes, one tile to a block of threads.
// Chunks of features pass through shared memory, and each thread keeps 4 x 4 pairs in registers.
// `Pair` is AnyForm, one of the quick forms, or a traced Term.

constexpr int TILE = 64, OWN = 4, SIDE = TILE / OWN;
constexpr int DEPTH = 64 / sizeof(real);  // features in a chunk

struct alignas(16) Shared {
    real x[DEPTH][TILE + OWN], w[DEPTH][TILE + OWN];  // the padding spreads the banks
    real weights[DEPTH];
    real D[TILE][TILE + 1];
};

// Tiles of X from `row` on and of W from `column` on. Cells beyond an edge are 0.
struct Tile {
    Form form;
    Matrix X, W, weights;
    Index row, column;

    __device__ static int up_to(int most, Index left) { return left < most ? int(left) : most; }
    __device__ int rows() const { return up_to(TILE, X.rows - row); }
    __device__ int columns() const { return up_to(TILE, W.rows - column); }

    __device__ void load(Shared& shared, Index first, int depth) const {
        int i = threadIdx.x % DEPTH;
        real weight = i < depth ? weights(0, first + i) : ZERO;
        __syncthreads();
        for (int r = threadIdx.x / DEPTH; r < TILE; r += THREADS / DEPTH) {
            shared.x[i][r] = weight > 0 && r < rows() ? X(row + r, first + i) : ZERO;
            shared.w[i][r] = weight > 0 && r < columns() ? W(column + r, first + i) : ZERO;
        }
        if (threadIdx.x < DEPTH) shared.weights[i] = weight;
        __syncthreads();
    }

    // Show every feature to this thread's pairs, and return the sum of the relevances.
    template <bool LOOKING, class P>
    __device__ real sweep(Shared& shared, P (&pairs)[OWN][OWN], int top, int left) const {
        real mass = 0;
        for (Index first = 0; first < X.columns; first += DEPTH) {
            int depth = up_to(DEPTH, X.columns - first);
            load(shared, first, depth);
            for (int i = 0; i < depth; i++) {
                real weight = shared.weights[i];
                mass += weight;
                #pragma unroll
                for (int own = 0; own < OWN * OWN; own++) {
                    int a = own / OWN, b = own % OWN;
                    real x = shared.x[i][top + a], w = shared.w[i][left + b];
                    if constexpr (LOOKING) pairs[a][b].look(form, x - w, weight);
                    else if constexpr (P::IS_TERM) pairs[a][b].add(form, x, w, weight);
                    else pairs[a][b].add(form, x - w, weight);
                }
            }
            #pragma unroll
            for (int own = 0; own < OWN * OWN; own++) pairs[own / OWN][own % OWN].end_chunk(form);
        }
        return mass;
    }

    // Fill shared.D. All threads of the block must call it.
    template <class P>
    __device__ void measure(Shared& shared) const {
        int top = threadIdx.x / SIDE * OWN, left = threadIdx.x % SIDE * OWN;
        P pairs[OWN][OWN];
        if constexpr (P::LOOKS_FIRST) {
            if (P::needs_top(form)) {
                sweep<true>(shared, pairs, top, left);
                #pragma unroll
                for (int own = 0; own < OWN * OWN; own++) {
                    pairs[own / OWN][own % OWN].end_looking(form);
                }
            }
        }
        real mass = sweep<false>(shared, pairs, top, left);
        [[maybe_unused]] unsigned unsound = 0;
        #pragma unroll
        for (int own = 0; own < OWN * OWN; own++) {
            const P& pair = pairs[own / OWN][own % OWN];
            shared.D[top + own / OWN][left + own % OWN] = pair.value(form, X.columns, mass);
            if constexpr (P::IS_QUICK) unsound |= unsigned(!pair.is_sound(form, mass)) << own;
        }
        if constexpr (P::IS_QUICK) {
            for (int own = 0; unsound >> own; own++) {
                int r = top + own / OWN, c = left + own % OWN;
                if (unsound >> own & 1 && r < rows() && c < columns()) {
                    shared.D[r][c] = P::again(form, X, row + r, W, column + c, weights);
                }
            }
        }
        __syncthreads();
    }
};

// As in argmin, NaN wins.
__device__ bool precedes(real a, real b) { return a < b || (isnan(a) && !isnan(b)); }

// D = d(X, W). A block for each tile.
extern "C" __global__ void __launch_bounds__(THREADS)
pairwise(Form form, Matrix X, Matrix W, Matrix weights, Matrix D) {
    __shared__ Shared shared;
    Index across = (W.rows + TILE - 1) / TILE;
    Tile tile{form, X, W, weights, blockIdx.x / across * TILE, blockIdx.x % across * TILE};
    tile.measure<Pair>(shared);
    for (int r = threadIdx.x / TILE, c = threadIdx.x % TILE; r < tile.rows(); r += THREADS / TILE) {
        if (c < tile.columns()) D(tile.row + r, tile.column + c) = shared.D[r][c];
    }
}

// The k nearest, ascending, within each span of rows of W. Those of the spans lie side by side.
// A block for each tile of X and span.
extern "C" __global__ void __launch_bounds__(THREADS)
nearest(Form form, Matrix X, Matrix W, Matrix weights, Index span, Matrix best, Indices index) {
    __shared__ Shared shared;
    Index spans = (W.rows + span - 1) / span, k = best.columns / spans, part = blockIdx.x % spans;
    Tile tile{form, X, W, weights, blockIdx.x / spans * TILE, part * span};
    Index row = tile.row + threadIdx.x, first = part * k, kept = 0;
    real worst = 0;
    for (; tile.column < (part + 1) * span && tile.column < W.rows; tile.column += TILE) {
        tile.measure<Pair>(shared);
        for (int c = 0; int(threadIdx.x) < tile.rows() && c < tile.columns(); c++) {
            real value = shared.D[threadIdx.x][c];
            if (kept == k && !precedes(value, worst)) continue;
            if (kept < k) kept++;
            Index place = first + kept - 1;
            for (; place > first && precedes(value, best(row, place - 1)); place--) {
                best(row, place) = best(row, place - 1);
                index(row, place) = index(row, place - 1);
            }
            best(row, place) = value;
            index(row, place) = tile.column + c;
            worst = best(row, first + kept - 1);
        }
    }
}

// The nearest prototype of the row's class, then the nearest of any other.
// A block for each tile of X.
extern "C" __global__ void __launch_bounds__(THREADS)
winners(Form form, Matrix X, Matrix W, Matrix weights, Indices labels, Indices prototype_labels,
        Matrix best, Indices index) {
    __shared__ Shared shared;
    Tile tile{form, X, W, weights, Index(blockIdx.x) * TILE, 0};
    bool has_row = int(threadIdx.x) < tile.rows();
    Index row = tile.row + threadIdx.x, label = has_row ? labels(0, row) : 0;
    Index own = -1, rival = -1;
    real right = 0, wrong = 0;
    for (; tile.column < W.rows; tile.column += TILE) {
        tile.measure<Pair>(shared);
        for (int c = 0; has_row && c < tile.columns(); c++) {
            real value = shared.D[threadIdx.x][c];
            Index j = tile.column + c;
            if (prototype_labels(0, j) == label) {
                if (own < 0 || precedes(value, right)) own = j, right = value;
            } else if (rival < 0 || precedes(value, wrong)) {
                rival = j, wrong = value;
            }
        }
    }
    if (has_row) {
        best(row, 0) = right, best(row, 1) = wrong;
        index(row, 0) = own, index(row, 1) = rival;
    }
}
