// A sum of one traced term. CONSTANTS and RESULTS are defined before this, and `steps` after it.

struct Form {
    real constants[CONSTANTS];
};

__device__ real smaller(real a, real b) { return b < a || isnan(b) ? b : a; }

__device__ void steps(const Form& form, const real (&inputs)[2], real (&results)[RESULTS]);

struct Term {
    static constexpr bool LOOKS_FIRST = false, IS_QUICK = false, IS_TERM = true;
    real total = 0;

    __device__ void add(const Form& form, real x, real w, real weight) {
        real results[RESULTS];
        steps(form, {x, w}, results);
        if (weight > 0) total += weight * results[0];
    }

    __device__ void end_chunk(const Form&) {}
    __device__ real value(const Form&, Index, real) const { return total; }
};
