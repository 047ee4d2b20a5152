#include "model/train/matrix.h"

#include "model/encoder/kernel/blas.h"

#include <assert.h>
#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

sfe_matrix sfe_matrix_zeros(size_t rows, size_t columns) {
    return (sfe_matrix){
        .rows = rows, .columns = columns, .values = calloc(rows * columns + 1, sizeof(double))};
}

sfe_matrix sfe_matrix_identity(size_t size) {
    sfe_matrix a = sfe_matrix_zeros(size, size);
    for (size_t i = 0; a.values && i < size; i++)
        sfe_row(a, i)[i] = 1;
    return a;
}

sfe_matrix sfe_matrix_copy(sfe_matrix a) {
    if (!a.values)
        return a;
    sfe_matrix copy = sfe_matrix_zeros(a.rows, a.columns);
    if (copy.values)
        memcpy(copy.values, a.values, sfe_matrix_size(a) * sizeof *a.values);
    return copy;
}

void sfe_matrix_free(sfe_matrix *a) {
    free(a->values);
    a->values = NULL;
}

void sfe_matrix_free_each(sfe_matrix *const *list) {
    while (*list)
        sfe_matrix_free(*list++);
}

bool sfe_matrix_each_ok(sfe_matrix *const *list, sfe_error *error) {
    for (; *list; list++)
        if (!(*list)->values)
            return sfe_fail_memory(error);
    return true;
}

void sfe_matrix_replace(sfe_matrix *a, sfe_matrix b) {
    free(a->values);
    *a = b;
}

static sfe_matrix multiply(sfe_matrix a, bool transpose_a, sfe_matrix b, bool transpose_b) {
    if (!a.values || !b.values)
        return (sfe_matrix){0};
    const size_t depth = transpose_a ? a.rows : a.columns;
    assert(depth == (transpose_b ? b.columns : b.rows));
    sfe_matrix c =
        sfe_matrix_zeros(transpose_a ? a.columns : a.rows, transpose_b ? b.rows : b.columns);
    if (!c.values)
        return c;
    sfe_blas_enter();
    cblas_dgemm(CblasRowMajor, transpose_a ? CblasTrans : CblasNoTrans,
                transpose_b ? CblasTrans : CblasNoTrans, (int)c.rows, (int)c.columns, (int)depth, 1,
                a.values, (int)a.columns, b.values, (int)b.columns, 0, c.values, (int)c.columns);
    sfe_blas_leave();
    return c;
}

sfe_matrix sfe_matmul(sfe_matrix a, sfe_matrix b) {
    return multiply(a, false, b, false);
}

sfe_matrix sfe_matmul_nt(sfe_matrix a, sfe_matrix b) {
    return multiply(a, false, b, true);
}

sfe_matrix sfe_matmul_tn(sfe_matrix a, sfe_matrix b) {
    return multiply(a, true, b, false);
}

sfe_matrix sfe_congruence(sfe_matrix a, sfe_matrix b) {
    sfe_matrix result = sfe_matmul(a, b);
    sfe_matrix_replace(&result, sfe_matmul_nt(result, a));
    return result;
}

double sfe_dot(const double *a, const double *b, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

void sfe_add_scaled(double *to, double gain, const double *from, size_t count) {
    for (size_t i = 0; i < count; i++)
        to[i] += gain * from[i];
}

void sfe_scale(double *values, double gain, size_t count) {
    for (size_t i = 0; i < count; i++)
        values[i] *= gain;
}

sfe_matrix sfe_eigen(sfe_matrix symmetric, sfe_matrix *values) {
    const int n = (int)symmetric.rows;
    sfe_matrix vectors = sfe_matrix_copy(symmetric);
    int status = -1;
    *values = sfe_matrix_zeros(1, symmetric.rows);
    if (vectors.values && values->values) {
        /* LAPACK sorts upwards, so it is given the negated matrix. */
        sfe_scale(vectors.values, -1, sfe_matrix_size(vectors));
        sfe_blas_enter();
        status = LAPACKE_dsyevd(LAPACK_COL_MAJOR, 'V', 'U', n, vectors.values, n, values->values);
        sfe_blas_leave();
        sfe_scale(values->values, -1, values->columns);
    }
    if (status != 0) {
        sfe_matrix_free(&vectors);
        sfe_matrix_free(values);
    }
    return vectors;
}

size_t sfe_rank(sfe_matrix eigenvalues) {
    size_t rank = eigenvalues.values ? eigenvalues.columns : 0;
    while (rank > 1 && eigenvalues.values[rank - 1] < 1e-9 * eigenvalues.values[0])
        rank--;
    return rank;
}

double sfe_effective_rank(sfe_matrix covariance) {
    sfe_matrix values, vectors = sfe_eigen(covariance, &values);
    if (!values.values)
        return NAN;
    const double total = sfe_trace(covariance);
    double entropy = 0;
    for (size_t i = 0; total > 0 && i < values.columns && values.values[i] > 0; i++)
        entropy -= values.values[i] / total * log(values.values[i] / total);
    sfe_matrices_free(&values, &vectors);
    return exp(entropy);
}

double sfe_trace(sfe_matrix a) {
    double sum = 0;
    for (size_t i = 0; i < a.rows; i++)
        sum += sfe_row(a, i)[i];
    return sum;
}

void sfe_normalise_rows(sfe_matrix a) {
    for (size_t i = 0; a.values && i < a.rows; i++) {
        const double length = sqrt(sfe_dot(sfe_row(a, i), sfe_row(a, i), a.columns));
        sfe_scale(sfe_row(a, i), length > 0 ? 1 / length : 0, a.columns);
    }
}

sfe_matrix sfe_matrix_corner(sfe_matrix a, size_t rows, size_t columns) {
    sfe_matrix corner = a.values ? sfe_matrix_zeros(rows, columns) : a;
    for (size_t i = 0; corner.values && i < rows; i++)
        memcpy(sfe_row(corner, i), sfe_row(a, i), columns * sizeof *a.values);
    return corner;
}
