#include "model/train/blas.h"

#include <cblas.h>
#include <pthread.h>

/* No public call stops OpenBLAS's workers, and it reads OPENBLAS_NUM_THREADS before main. This
 * private function is weak because only threaded builds have it. Without it, only CPU time is
 * lost. */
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
