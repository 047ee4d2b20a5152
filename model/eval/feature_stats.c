#include "model/eval/feature_stats.h"

#include <math.h>

/* Treves and Rolls' ratio: 1 when all `count` values are equal, and 1 / count when one has it all.
 */
static double evenness(double sum, double squares, double count) {
    return squares > 0 ? sum * sum / (count * squares) : 0;
}

static bool take_rows(void *user, const float *rows, size_t count, size_t width, sfe_error *error) {
    sfe_feature_stats *stats = user;
    if (!stats->sums.values) {
        stats->sums = sfe_matrix_zeros(2, width);
        stats->products = sfe_matrix_zeros(width, width);
    }
    sfe_matrix block = sfe_matrix_zeros(count, width);
    if (!sfe_matrices_ok(error, &stats->sums, &stats->products, &block)) {
        sfe_matrix_free(&block);
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        double *row = sfe_row(block, i), size = 0;
        for (size_t j = 0; j < width; j++) {
            row[j] = rows[i * width + j];
            size += fabs(row[j]);
            sfe_row(stats->sums, 0)[j] += row[j];
            sfe_row(stats->sums, 1)[j] += fabs(row[j]);
        }
        stats->population += 1 - evenness(size, sfe_dot(row, row, width), (double)width);
    }
    sfe_matrix_replace(&block, sfe_matmul_tn(block, block));
    if (!sfe_matrix_ok(block, error))
        return false;
    sfe_add_scaled(stats->products.values, 1, block.values, width * width);
    stats->rows += (double)count;
    sfe_matrix_free(&block);
    return true;
}

sfe_sink sfe_feature_stats_sink(sfe_feature_stats *stats) {
    return (sfe_sink){.take = take_rows, .user = stats};
}

void sfe_feature_stats_free(sfe_feature_stats *stats) {
    sfe_matrices_free(&stats->sums, &stats->products);
}

bool sfe_feature_stats_measures(const sfe_feature_stats *stats, sfe_measures *measures,
                                sfe_error *error) {
    if (stats->rows < 2)
        return sfe_fail(error, SFE_E_DATA,
                        "too little data: it gives fewer than two rows of features");
    const size_t width = stats->products.rows;
    const double *sums = sfe_row(stats->sums, 0), *sizes = sfe_row(stats->sums, 1);
    sfe_matrix scatter = sfe_matrix_copy(stats->products);
    double lifetime = 0, energy_squares = 0;
    for (size_t j = 0; scatter.values && j < width; j++) {
        const double energy = sfe_row(scatter, j)[j];
        lifetime += 1 - evenness(sizes[j], energy, stats->rows);
        energy_squares += energy * energy;
        sfe_add_scaled(sfe_row(scatter, j), -sums[j] / stats->rows, sums, width);
    }
    *measures = (sfe_measures){
        .population_sparsity = stats->population / stats->rows,
        .lifetime_sparsity = lifetime / (double)width,
        .dispersal = evenness(sfe_trace(stats->products), energy_squares, (double)width),
        .effective_rank = sfe_effective_rank(scatter),
    };
    sfe_matrix_free(&scatter);
    if (isnan(measures->effective_rank))
        return sfe_fail_memory(error);
    return true;
}
