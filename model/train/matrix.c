#include "model/train/matrix.h"

#include "model/train/blas.h"

#include <assert.h>
#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>

sfe_matrix sfe_matrix_zeros(sfe_arena *arena, size_t rows, size_t columns) {
    double *values = sfe_arena_allocate(arena, rows * columns, sizeof *values);
    return (sfe_matrix){.rows = rows, .columns = columns, .values = values};
}

sfe_matrix sfe_matrix_identity(sfe_arena *arena, size_t size) {
    const sfe_matrix a = sfe_matrix_zeros(arena, size, size);
    for (size_t i = 0; a.values && i < size; i++)
        sfe_row(a, i)[i] = 1;
    return a;
}

sfe_matrix sfe_matrix_corner(sfe_arena *arena, sfe_matrix a, size_t rows, size_t columns) {
    const sfe_matrix corner = sfe_matrix_zeros(arena, rows, columns);
    for (size_t i = 0; corner.values && i < rows; i++)
        memcpy(sfe_row(corner, i), sfe_row(a, i), columns * sizeof *a.values);
    return corner;
}

sfe_matrix sfe_unit_rows(sfe_arena *arena, sfe_matrix a) {
    const sfe_matrix unit = sfe_matrix_corner(arena, a, a.rows, a.columns);
    for (size_t i = 0; unit.values && i < a.rows; i++) {
        const double length = sqrt(sfe_row_dot(a, a, i));
        sfe_scale(sfe_row(unit, i), length > 0 ? 1 / length : 0, a.columns);
    }
    return unit;
}

static sfe_matrix multiply(sfe_arena *arena, sfe_matrix a, bool transpose_a, sfe_matrix b,
                           bool transpose_b) {
    const size_t depth = transpose_a ? a.rows : a.columns;
    assert(depth == (transpose_b ? b.columns : b.rows));
    arena->has_failed |= !a.values || !b.values;
    const sfe_matrix c =
        sfe_matrix_zeros(arena, transpose_a ? a.columns : a.rows, transpose_b ? b.rows : b.columns);
    if (!c.values)
        return c;
    sfe_blas_enter();
    cblas_dgemm(CblasRowMajor, transpose_a ? CblasTrans : CblasNoTrans,
                transpose_b ? CblasTrans : CblasNoTrans, (int)c.rows, (int)c.columns, (int)depth, 1,
                a.values, (int)a.columns, b.values, (int)b.columns, 0, c.values, (int)c.columns);
    sfe_blas_leave();
    return c;
}

sfe_matrix sfe_matmul(sfe_arena *arena, sfe_matrix a, sfe_matrix b) {
    return multiply(arena, a, false, b, false);
}

sfe_matrix sfe_matmul_nt(sfe_arena *arena, sfe_matrix a, sfe_matrix b) {
    return multiply(arena, a, false, b, true);
}

sfe_matrix sfe_matmul_tn(sfe_arena *arena, sfe_matrix a, sfe_matrix b) {
    return multiply(arena, a, true, b, false);
}

sfe_matrix sfe_congruence(sfe_arena *arena, sfe_matrix a, sfe_matrix b) {
    sfe_arena scratch = {0};
    const sfe_matrix result = sfe_matmul_nt(arena, sfe_matmul(&scratch, a, b), a);
    sfe_arena_free(&scratch);
    return result;
}

sfe_eigen sfe_eigen_of(sfe_arena *arena, sfe_matrix symmetric) {
    const size_t size = symmetric.rows;
    const sfe_matrix vectors = sfe_matrix_corner(arena, symmetric, size, size);
    double *values = sfe_arena_allocate(arena, size, sizeof *values);
    if (!values)
        return (sfe_eigen){.vectors = vectors};
    /* LAPACK sorts upwards, so it is given the negated matrix. */
    sfe_scale(vectors.values, -1, size * size);
    sfe_blas_enter();
    const int status =
        LAPACKE_dsyevd(LAPACK_COL_MAJOR, 'V', 'U', (int)size, vectors.values, (int)size, values);
    sfe_blas_leave();
    arena->has_failed = status != 0;
    sfe_scale(values, -1, size);
    size_t rank = size;
    while (rank > 1 && values[rank - 1] < 1e-9 * values[0])
        rank--;
    return (sfe_eigen){.vectors = vectors, .values = values, .rank = rank};
}

double sfe_effective_rank(sfe_arena *arena, sfe_matrix covariance) {
    const double *values = sfe_eigen_of(arena, covariance).values;
    if (!values)
        return NAN;
    const double total = sfe_trace(covariance);
    double entropy = 0;
    for (size_t i = 0; total > 0 && i < covariance.rows && values[i] > 0; i++)
        entropy -= values[i] / total * log(values[i] / total);
    return exp(entropy);
}

double sfe_trace(sfe_matrix a) {
    double sum = 0;
    for (size_t i = 0; i < a.rows; i++)
        sum += sfe_row(a, i)[i];
    return sum;
}

double sfe_dot(const double *a, const double *b, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

double sfe_row_dot(sfe_matrix a, sfe_matrix b, size_t row) {
    return sfe_dot(sfe_row(a, row), sfe_row(b, row), a.columns);
}

void sfe_add_scaled(double *to, double gain, const double *from, size_t count) {
    for (size_t i = 0; i < count; i++)
        to[i] += gain * from[i];
}

void sfe_scale(double *values, double gain, size_t count) {
    for (size_t i = 0; i < count; i++)
        values[i] *= gain;
}
