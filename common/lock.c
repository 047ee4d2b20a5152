#include "common/lock.h"

#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void sfe_lock(void) {
    pthread_mutex_lock(&lock);
}

void sfe_unlock(void) {
    pthread_mutex_unlock(&lock);
}
