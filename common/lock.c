#include "common/lock.h"

#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* A child of fork has no thread to release the lock, so none may hold it then. */
__attribute__((constructor)) static void guard_forks(void) {
    pthread_atfork(sfe_lock, sfe_unlock, sfe_unlock);
}

void sfe_lock(void) {
    pthread_mutex_lock(&lock);
}

void sfe_unlock(void) {
    pthread_mutex_unlock(&lock);
}
