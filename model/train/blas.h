/* The terms on which OpenBLAS gives exact, repeatable results. */
#pragma once

/* For the top of main: keeps OpenBLAS on the calling thread, since its own threads change bits. */
void sfe_blas_use_one_thread(void);

/* Put these around every call into OpenBLAS. They limit how many threads are inside it. The limit
 * is one for its serial build, which is not reentrant. */
void sfe_blas_enter(void);
void sfe_blas_leave(void);
