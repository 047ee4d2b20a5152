#include "model/eval/feature_stats.h"

#include <math.h>

/* Treves and Rolls' ratio: 1 when all `count` values are equal, and 1 / count when one has all. */
static double evenness(double sum, double squares, double count) {
    return squares > 0 ? sum * sum / (count * squares) : 0;
}

static bool take_rows(void *user, const float *rows, size_t count, size_t width, sfe_error *error) {
    sfe_feature_stats *stats = user;
    if (!stats->sums.values) {
        stats->sums = sfe_matrix_zeros(&stats->arena, 2, width);
        stats->products = sfe_matrix_zeros(&stats->arena, width, width);
    }
    if (!sfe_arena_check(&stats->arena, error))
        return false;
    sfe_arena scratch = {0};
    const sfe_matrix block = sfe_matrix_zeros(&scratch, count, width);
    for (size_t i = 0; block.values && i < count; i++) {
        double *row = sfe_row(block, i), magnitude = 0;
        for (size_t j = 0; j < width; j++) {
            row[j] = rows[i * width + j];
            magnitude += fabs(row[j]);
            sfe_row(stats->sums, 0)[j] += row[j];
            sfe_row(stats->sums, 1)[j] += fabs(row[j]);
        }
        stats->population += 1 - evenness(magnitude, sfe_dot(row, row, width), (double)width);
    }
    const sfe_matrix products = sfe_matmul_tn(&scratch, block, block);
    const bool ok = sfe_arena_check(&scratch, error);
    if (ok)
        sfe_add_scaled(stats->products.values, 1, products.values, width * width);
    stats->rows += (double)count;
    sfe_arena_free(&scratch);
    return ok;
}

sfe_sink sfe_feature_stats_sink(sfe_feature_stats *stats) {
    return (sfe_sink){.take = take_rows, .user = stats};
}

bool sfe_feature_stats_measures(const sfe_feature_stats *stats, sfe_measures *measures,
                                sfe_error *error) {
    if (stats->rows < 2)
        return sfe_fail(error, SFE_E_DATA,
                        "too little data: it gives fewer than two rows of features");
    const size_t width = stats->products.rows;
    const double *sums = sfe_row(stats->sums, 0), *magnitudes = sfe_row(stats->sums, 1);
    sfe_arena scratch = {0};
    const sfe_matrix scatter = sfe_matrix_corner(&scratch, stats->products, width, width);
    double lifetime = 0, energy_squares = 0;
    for (size_t j = 0; scatter.values && j < width; j++) {
        const double energy = sfe_row(scatter, j)[j];
        lifetime += 1 - evenness(magnitudes[j], energy, stats->rows);
        energy_squares += energy * energy;
        sfe_add_scaled(sfe_row(scatter, j), -sums[j] / stats->rows, sums, width);
    }
    *measures = (sfe_measures){
        .population_sparsity = stats->population / stats->rows,
        .lifetime_sparsity = lifetime / (double)width,
        .dispersal = evenness(sfe_trace(stats->products), energy_squares, (double)width),
        .effective_rank = sfe_effective_rank(&scratch, scatter),
    };
    const bool ok = sfe_arena_check(&scratch, error);
    sfe_arena_free(&scratch);
    return ok;
}
