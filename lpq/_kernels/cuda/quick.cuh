// The commonest forms in a few instructions a term. Each stands in for AnyForm in a tile.
// `mass` is the sum of the relevances. A pair that is not sound is computed again by AnyForm.

struct Quick {
    static constexpr bool LOOKS_FIRST = false, IS_QUICK = true, IS_TERM = false;
    real total = 0;

    __device__ void end_chunk(Form) {}
    __device__ bool is_sound(Form, real) const { return true; }
    __device__ real value(Form, Index, real) const { return total; }

    __device__ static real again(Form form, Matrix X, Index row, Matrix W, Index j, Matrix weights) {
        return whole_pair(form, X, row, W, j, weights).value(form, X.columns, ZERO);
    }
};

struct ExactL1 : Quick {
    __device__ void add(Form, real z, real weight) { total += weight * fabs(z); }
};

struct ExactMaximum : Quick {
    __device__ void add(Form, real z, real weight) { total = larger(total, weight * fabs(z)); }
};

struct Squares : Quick {
    __device__ void add(Form, real z, real weight) { total += weight * z * z; }
    __device__ real value(Form form, Index, real) const { return form.root ? sqrt(total) : total; }

    // The root of squares that left the float range would be within it.
    __device__ bool is_sound(Form form, real) const {
        return !form.root || (total >= TINY / EPS && !isinf(total));
    }
};

__device__ float quick_exp(float x) { return __expf(x); }
__device__ float quick_log(float x) { return __logf(x); }
__device__ double quick_exp(double x) { return exp(x); }
__device__ double quick_log(double x) { return log(x); }

// Centred quasi-abs is |z| + (2/alpha) log(factor), with factor = (1 + exp(-alpha |z|))/2.
struct WeightedQuasiL1 : Quick {
    __device__ static real factor(Form form, real z) {
        return HALF * quick_exp(-form.alpha * fabs(z)) + HALF;
    }

    __device__ void add(Form form, real z, real weight) {
        total += weight * (fabs(z) + 2 / form.alpha * quick_log(factor(form, z)));
    }

    __device__ real value(Form form, Index, real mass) const { return total + mass * form.offset(); }

    // Below this mean of alpha * term, too much of the two parts cancels.
    __device__ bool is_sound(Form form, real mass) const {
        return total >= real(0.2) * mass / form.alpha;
    }
};

// Without relevances, one logarithm serves the product of a whole chunk's factors.
struct QuasiL1 : WeightedQuasiL1 {
    real product = 1;

    __device__ void add(Form form, real z, real) {
        total += fabs(z);
        product *= factor(form, z);
    }

    __device__ void end_chunk(Form form) {
        total += 2 / form.alpha * quick_log(product);
        product = 1;
    }
};
