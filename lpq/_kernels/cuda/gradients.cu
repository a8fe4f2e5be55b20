// The gradients of the sum of coefficient[row, c] * d(X[row], W[index[row, c]]).
// There is no atomic addition, so every run gives the same bits.

// For roots and maxima a slope depends on all features, through the three numbers of an AnyForm.
// A thread for each coefficient.
extern "C" __global__ void __launch_bounds__(THREADS)
summaries(Form form, Matrix X, Matrix W, Matrix weights, Indices index, Matrix coefficient,
          Matrix summary) {
    Index row = thread_number() / index.columns, c = thread_number() % index.columns;
    if (row >= X.rows || coefficient(row, c) == 0) return;
    AnyForm pair = whole_pair(form, X, row, W, index(row, c), weights);
    summary(row, 3 * c) = pair.top;
    summary(row, 3 * c + 1) = form.root ? pair.value(form, X.columns, ZERO) : pair.total;
    summary(row, 3 * c + 2) = pair.gaps;
}

// Of d, by one feature's difference and by its relevance.
struct Slopes {
    real by_z, by_weight;
};

__device__ Slopes of_maximum(Form form, real z, real weight, AnyForm pair) {
    real size = magnitude(form, weight * z), outer = pair.share(form, size) / pair.total;
    if (form.smoothing != EXACT && form.smoothing != QUASI) {
        outer *= 1 + pair.lifted(form, size) - pair.gaps / pair.total;
    }
    real slope = outer * magnitude_derivative(form, weight * z);
    return {weight * slope, z * slope};
}

// `distance` counts for a rooted form only.
__device__ Slopes of_sum(Form form, real z, real weight, real distance) {
    real size = magnitude(form, z);
    if (form.root && distance > 0) size /= distance;
    // For p < 1 this power has a pole at 0. The floor keeps it finite, and |z|' is 0 there.
    real outer = power(fmax(size, TINY), form.p - 1);
    real by_z = weight * (outer * magnitude_derivative(form, z)), by_weight = outer * size;
    return form.root ? Slopes{by_z, distance / form.p * by_weight} : Slopes{form.p * by_z, by_weight};
}

// A thread for each feature and team of rows. Each team adds to its own copy of by_W, which holds
// zeros, and to its own row of by_weights.
extern "C" __global__ void __launch_bounds__(THREADS)
gradients(Form form, Matrix X, Matrix W, Matrix weights, Indices index, Matrix coefficient,
          Matrix summary, Matrix by_X, Matrix by_W, Matrix by_weights) {
    Index teams = by_weights.rows, team = thread_number() / X.columns, i = thread_number() % X.columns;
    if (team >= teams) return;
    real weight = weights(0, i), by_weight = 0;
    for (Index row = team; row < X.rows; row += teams) {
        real by_x = 0;
        for (Index c = 0; c < index.columns; c++) {
            real factor = coefficient(row, c);
            if (factor == 0) continue;
            Index j = index(row, c);
            real z = difference(X, row, W, j, i, weight);
            AnyForm pair;
            if (form.needs_top()) {
                pair = {summary(row, 3 * c), summary(row, 3 * c + 1), summary(row, 3 * c + 2)};
            }
            Slopes slopes = form.is_maximum() ? of_maximum(form, z, weight, pair)
                                              : of_sum(form, z, weight, pair.total);
            by_x += factor * slopes.by_z;
            by_W(team * W.rows + j, i) -= factor * slopes.by_z;
            by_weight += factor * slopes.by_weight;
        }
        by_X(row, i) = by_x;
    }
    by_weights(team, i) = by_weight;
}
