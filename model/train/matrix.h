/* Dense row-major matrices of doubles, for the small algebra around each pass over the examples.
 *
 * An operation that fails leaves the matrix without values, and so does any operation on such a
 * matrix. A formula can therefore be written straight through and checked once, at its end. */
#pragma once

#include "common/error.h"

#include <stddef.h>

typedef struct {
    size_t rows, columns;
    double *values; /* owned by whoever made the matrix */
} sfe_matrix;

sfe_matrix sfe_matrix_zeros(size_t rows, size_t columns);
sfe_matrix sfe_matrix_identity(size_t size);
sfe_matrix sfe_matrix_copy(sfe_matrix a);
void sfe_matrix_free(sfe_matrix *a);

/* Takes pointers to any number of matrices. */
#define sfe_matrices_free(...) sfe_matrix_free_each((sfe_matrix *[]){__VA_ARGS__, NULL})
void sfe_matrix_free_each(sfe_matrix *const *list);

/* Frees `a` and puts `b` in its place. */
void sfe_matrix_replace(sfe_matrix *a, sfe_matrix b);

static inline bool sfe_matrix_ok(sfe_matrix a, sfe_error *error) {
    return sfe_allocated(a.values, error) != NULL;
}

/* Takes pointers to any number of matrices, and fails if one has no values. */
#define sfe_matrices_ok(error, ...) sfe_matrix_each_ok((sfe_matrix *[]){__VA_ARGS__, NULL}, error)
bool sfe_matrix_each_ok(sfe_matrix *const *list, sfe_error *error);

static inline double *sfe_row(sfe_matrix a, size_t row) {
    return a.values + row * a.columns;
}

static inline size_t sfe_matrix_size(sfe_matrix a) {
    return a.rows * a.columns;
}

sfe_matrix sfe_matmul(sfe_matrix a, sfe_matrix b);     /* a b */
sfe_matrix sfe_matmul_nt(sfe_matrix a, sfe_matrix b);  /* a b' */
sfe_matrix sfe_matmul_tn(sfe_matrix a, sfe_matrix b);  /* a' b */
sfe_matrix sfe_congruence(sfe_matrix a, sfe_matrix b); /* a b a' */

double sfe_dot(const double *a, const double *b, size_t count);

/* to += gain x from */
void sfe_add_scaled(double *to, double gain, const double *from, size_t count);
void sfe_scale(double *values, double gain, size_t count);

/* Of a symmetric matrix: returns the eigenvectors as rows, largest eigenvalue first, and makes
 * `values` a row of the eigenvalues. The caller frees both. */
sfe_matrix sfe_eigen(sfe_matrix symmetric, sfe_matrix *values);

/* Of eigenvalues, largest first: how many stand above the rounding of floats. */
size_t sfe_rank(sfe_matrix eigenvalues);

/* Of a covariance: e to the entropy of its eigenvalues' shares. NAN when out of memory. */
double sfe_effective_rank(sfe_matrix covariance);

double sfe_trace(sfe_matrix a);

/* Scales each row to length 1, unless it is zero. */
void sfe_normalise_rows(sfe_matrix a);

/* A copy of the first columns of the first rows. */
sfe_matrix sfe_matrix_corner(sfe_matrix a, size_t rows, size_t columns);
