/* The portable kernel. In OpenBLAS a row's bits depend on the size of the product and the row's
 * place in it, so every call has the same height, and row t always sits at t modulo that. */
#include "model/encoder/kernel/blas.h"

#include "dsp/simd.h"
#include "model/encoder/kernel/kernel.h"

#include <cblas.h>
#include <pthread.h>

/* Small enough that OpenBLAS never splits a call between threads. */
enum { HEIGHT = 16, WIDTH = 64, DEPTH = 256 };

/* Private to OpenBLAS, and only in its threaded builds; hence weak. No public call stops the
 * workers, and OPENBLAS_NUM_THREADS is read before main, so only starting the program over could
 * take its place. Without it we lose CPU time, and nothing else. */
extern int blas_thread_shutdown_(void) __attribute__((weak));

void sfe_blas_use_one_thread(void) {
    openblas_set_num_threads(1);
    /* Its idle workers, started before main, would each spin for 80 ms. */
    if (openblas_get_parallel() == OPENBLAS_THREAD && blas_thread_shutdown_)
        blas_thread_shutdown_();
}

/* Debian's build has buffers for 128 callers, and crashes past that. */
enum { MAX_CALLERS = 64 };
static pthread_mutex_t callers_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t caller_left = PTHREAD_COND_INITIALIZER;
static int callers;

void sfe_blas_enter(void) {
    const int limit = openblas_get_parallel() == OPENBLAS_SEQUENTIAL ? 1 : MAX_CALLERS;
    pthread_mutex_lock(&callers_lock);
    while (callers >= limit)
        pthread_cond_wait(&caller_left, &callers_lock);
    callers++;
    pthread_mutex_unlock(&callers_lock);
}

void sfe_blas_leave(void) {
    pthread_mutex_lock(&callers_lock);
    callers--;
    pthread_cond_signal(&caller_left);
    pthread_mutex_unlock(&callers_lock);
}

/* Adds the product over depths from `k`, for `rows` rows from `row`, which sit from `slot`. */
static void add_block(const sfe_gemm_args *job, size_t row, size_t rows, size_t slot, size_t k) {
    const size_t depth = sfe_min(DEPTH, job->depth - k);
    float left[HEIGHT][DEPTH] = {{0}}, sums[HEIGHT][WIDTH];
    for (size_t i = 0; i < rows; i++)
        for (size_t d = 0; d < depth; d++)
            left[slot + i][d] = job->left[(row + i) * job->left_row + (k + d) * job->left_step];

    for (size_t column = 0; column < job->columns; column += WIDTH) {
        const size_t width = sfe_min(WIDTH, job->columns - column);
        sfe_blas_enter();
        cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, HEIGHT, (int)width, (int)depth, 1,
                    *left, DEPTH, job->right + k * job->right_step + column, (int)job->right_step,
                    0, *sums, WIDTH);
        sfe_blas_leave();
        for (size_t i = 0; i < rows; i++) {
            float *out = job->out + (row + i) * job->out_row + column;
            const float *start = k ? out : job->start + (row + i) * job->start_row + column;
            for (size_t j = 0; j < width; j++)
                out[j] = start[j] + sums[slot + i][j];
        }
    }
}

static void multiply(const sfe_gemm_args *job) {
    for (size_t row = 0, rows; row < job->rows; row += rows) {
        const size_t slot = (job->first_row + row) % HEIGHT;
        rows = sfe_min(HEIGHT - slot, job->rows - row);
        for (size_t k = 0; k < job->depth; k += DEPTH)
            add_block(job, row, rows, slot, k);
    }
}

static bool is_supported(void) {
    return true;
}

const sfe_kernel sfe_kernel_blas = {
    .name = "blas",
    .needs_row_index = true,
    .is_supported = is_supported,
    .multiply = multiply,
    .multiply_int8 = sfe_multiply_int8_plain,
    .multiply_sparse = sfe_multiply_sparse_plain,
    .sample_product = sfe_sample_product_plain,
};
