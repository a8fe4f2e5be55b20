// Any l_p form for one pair of vectors, step by step as in lpq.Lp.

constexpr int QUASI = 0, EXACT = 2;

constexpr bool IS_SINGLE = sizeof(real) == 4;
constexpr real TINY = IS_SINGLE ? 1.1754943508222875e-38 : 2.2250738585072014e-308;
constexpr real EPS = IS_SINGLE ? 1.1920928955078125e-07 : 2.220446049250313e-16;
constexpr real HALF = 0.5, ONE = 1, LOG4 = 1.3862943611198906;
constexpr real SATURATED = 40;  // from alpha x = 40 on, exp(-alpha x) vanishes beside 1

struct Form {
    real p, alpha;
    int smoothing, root, centered;

    __device__ bool is_maximum() const { return isinf(p); }
    __device__ bool needs_top() const { return root || is_maximum(); }
    __device__ real offset() const { return centered ? ZERO : LOG4 / alpha; }
};

// Never inlined, so the largest entry gives the same bits each time and its gap is exactly 0.
__device__ __noinline__ real magnitude(Form form, real z) {
    real size = fabs(z);
    if (form.smoothing == EXACT) return size;
    real curved = fmin(size, SATURATED / form.alpha), steep = HALF * form.alpha * curved;
    if (form.smoothing != QUASI) return size * tanh(steep);
    real g = expm1(steep);
    return 2 / form.alpha * log1p(g * g / (2 + 2 * g)) + (size - curved) + form.offset();
}

__device__ real magnitude_derivative(Form form, real z) {
    if (form.smoothing == EXACT) return z == 0 ? ZERO : copysign(ONE, z);
    real steep = HALF * form.alpha * fmin(fabs(z), SATURATED / form.alpha), slope = tanh(steep);
    if (form.smoothing != QUASI) slope += steep * (1 - slope * slope);
    return copysign(slope, z);
}

__device__ __noinline__ real power(real x, real p) {
    return p == 0 ? ONE : p == 1 ? x : p == 2 ? x * x : pow(x, p);
}

// A feature of relevance 0 must neither overflow nor set a scale.
__device__ real counted(real x, real weight) { return weight > 0 ? x : ZERO; }

// Takes a pair's features one by one. If the form needs the largest size, it looks at all first.
struct AnyForm {
    static constexpr bool LOOKS_FIRST = true, IS_QUICK = false, IS_TERM = false;
    real top = 0, total = 0, gaps = 0;

    __device__ static bool needs_top(Form form) { return form.needs_top(); }

    __device__ static real weighed(Form form, real z, real weight) {
        return form.is_maximum() ? weight * z : z;
    }

    __device__ void look(Form form, real z, real weight) {
        top = larger(top, fabs(weighed(form, z, weight)));
    }

    __device__ void end_looking(Form form) { top = magnitude(form, top); }

    // alpha (size - top), held where an entry has stopped counting.
    __device__ real steep_gap(Form form, real size) const {
        return form.alpha * fmax(size - top, -2 * SATURATED / form.alpha);
    }

    // An entry's weight in the maximum, before the weights are scaled to sum to 1.
    __device__ real share(Form form, real size) const {
        return form.smoothing == EXACT ? real(size == top) : exp(steep_gap(form, size));
    }

    // The smooth maxima are taken about top - near, which is 0 for small sizes: nothing cancels.
    __device__ real near(Form form) const { return fmin(top, SATURATED / form.alpha); }

    __device__ real lifted(Form form, real size) const {
        return form.alpha * fmax(size - top + near(form), -2 * SATURATED / form.alpha);
    }

    __device__ void add(Form form, real z, real weight) {
        real size = magnitude(form, weighed(form, z, weight));
        if (!form.is_maximum()) {
            total += weight * power(form.root && top > 0 ? size / top : size, form.p);
        } else {
            real part = share(form, size), lift = lifted(form, size);
            total += part;
            gaps += form.smoothing == QUASI ? expm1(lift) : part * lift;
        }
    }

    __device__ void end_chunk(Form) {}

    __device__ real value(Form form, Index features, real) const {
        if (!form.is_maximum()) return form.root ? top * power(total, 1 / form.p) : total;
        if (form.smoothing == EXACT) return top;
        real base = top - near(form), n = features;
        if (form.smoothing != QUASI) return base + gaps / total / form.alpha;
        return base + (log1p(gaps / n) + (form.centered ? ZERO : log(n))) / form.alpha;
    }
};

__device__ real difference(Matrix X, Index row, Matrix W, Index j, Index i, real weight) {
    return counted(X(row, i) - W(j, i), weight);
}

// All features of X[row] and W[j], straight from memory.
__device__ AnyForm whole_pair(Form form, Matrix X, Index row, Matrix W, Index j, Matrix weights) {
    AnyForm pair;
    if (form.needs_top()) {
        for (Index i = 0; i < X.columns; i++) {
            pair.look(form, difference(X, row, W, j, i, weights(0, i)), weights(0, i));
        }
        pair.end_looking(form);
    }
    for (Index i = 0; i < X.columns; i++) {
        pair.add(form, difference(X, row, W, j, i, weights(0, i)), weights(0, i));
    }
    return pair;
}
