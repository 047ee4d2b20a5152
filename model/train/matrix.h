/* Dense row-major matrices of doubles, for the small algebra around each pass over the examples.
 *
 * A result lives in the arena that is given, and has no values if that arena has failed. A formula
 * can therefore be written straight through, and its arena checked once, at the end. */
#pragma once

#include "model/train/arena.h"

typedef struct {
    size_t rows, columns;
    double *values;
} sfe_matrix;

static inline double *sfe_row(sfe_matrix a, size_t row) {
    return a.values + row * a.columns;
}

static inline size_t sfe_matrix_size(sfe_matrix a) {
    return a.rows * a.columns;
}

sfe_matrix sfe_matrix_zeros(sfe_arena *arena, size_t rows, size_t columns);
sfe_matrix sfe_matrix_identity(sfe_arena *arena, size_t size);

/* A copy of the first columns of the first rows. */
sfe_matrix sfe_matrix_corner(sfe_arena *arena, sfe_matrix a, size_t rows, size_t columns);

/* A copy in which each row has length 1, unless it is zero. */
sfe_matrix sfe_unit_rows(sfe_arena *arena, sfe_matrix a);

/* A factor that has no values fails the arena, whichever arena that factor came from. */
sfe_matrix sfe_matmul(sfe_arena *arena, sfe_matrix a, sfe_matrix b);     /* a b */
sfe_matrix sfe_matmul_nt(sfe_arena *arena, sfe_matrix a, sfe_matrix b);  /* a b' */
sfe_matrix sfe_matmul_tn(sfe_arena *arena, sfe_matrix a, sfe_matrix b);  /* a' b */
sfe_matrix sfe_congruence(sfe_arena *arena, sfe_matrix a, sfe_matrix b); /* a b a' */

/* The eigenvectors of a symmetric matrix, in rows, and their eigenvalues, largest first. */
typedef struct {
    sfe_matrix vectors;
    double *values;
    size_t rank; /* how many of the values stand above the rounding of floats */
} sfe_eigen;

sfe_eigen sfe_eigen_of(sfe_arena *arena, sfe_matrix symmetric);

/* e to the entropy of the shares that a covariance's eigenvalues have of their sum. */
double sfe_effective_rank(sfe_arena *arena, sfe_matrix covariance);

/* These need matrices that have values. */
double sfe_trace(sfe_matrix a);
double sfe_dot(const double *a, const double *b, size_t count);
double sfe_row_dot(sfe_matrix a, sfe_matrix b, size_t row);

/* to += gain x from */
void sfe_add_scaled(double *to, double gain, const double *from, size_t count);
void sfe_scale(double *values, double gain, size_t count);
