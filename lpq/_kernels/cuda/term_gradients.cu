// As `gradients` in gradients.cu, for a traced term. Its results are the slopes by x, by w and by
// each parameter, and last its value. Each team has a row of `others` for all but the first two.

constexpr int OTHERS = RESULTS - 2;

extern "C" __global__ void __launch_bounds__(THREADS)
gradients(Form form, Matrix X, Matrix W, Matrix weights, Indices index, Matrix coefficient,
          Matrix by_X, Matrix by_W, Matrix others) {
    Index teams = others.rows / OTHERS;
    Index team = thread_number() / X.columns, i = thread_number() % X.columns;
    if (team >= teams) return;
    real weight = weights(0, i), sums[OTHERS] = {};
    for (Index row = team; row < X.rows; row += teams) {
        real by_x = 0;
        for (Index c = 0; c < index.columns; c++) {
            real factor = coefficient(row, c), results[RESULTS];
            if (factor == 0) continue;
            Index j = index(row, c);
            steps(form, {X(row, i), W(j, i)}, results);
            by_x += factor * weight * results[0];
            by_W(team * W.rows + j, i) += factor * weight * results[1];
            for (int k = 0; k < OTHERS; k++) {
                sums[k] += (k < OTHERS - 1 ? factor * weight : factor) * results[k + 2];
            }
        }
        by_X(row, i) = by_x;
    }
    for (int k = 0; k < OTHERS; k++) others(team * OTHERS + k, i) = sums[k];
}
