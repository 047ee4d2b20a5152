#include "common/parallel.h"

#include "common/sizes.h"

#include <pthread.h>
#include <sched.h>

typedef struct {
    sfe_step *work, *collect;
    void *user;
    size_t count;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t turn_changed;
    size_t workers, next, turn;
    size_t failed_at; /* the lowest index that failed, or `count` */
    sfe_error *error;
} loop;

static void *run_worker(void *argument) {
    loop *l = argument;
    sfe_error error;
    pthread_mutex_lock(&l->lock);
    const size_t worker = l->workers++;
    while (l->next < l->failed_at) {
        const size_t index = l->next++;
        pthread_mutex_unlock(&l->lock);
        bool ok = l->work(l->user, worker, index, &error);
        pthread_mutex_lock(&l->lock);
        while (ok && l->collect && l->turn != index && index < l->failed_at)
            pthread_cond_wait(&l->turn_changed, &l->lock);
        if (ok && l->collect && index < l->failed_at) {
            pthread_mutex_unlock(&l->lock);
            ok = l->collect(l->user, worker, index, &error);
            pthread_mutex_lock(&l->lock);
            l->turn++;
        }
        if (!ok && index < l->failed_at) {
            l->failed_at = index;
            *l->error = error;
        }
        pthread_cond_broadcast(&l->turn_changed);
    }
    pthread_mutex_unlock(&l->lock);
    return NULL;
}

bool sfe_parallel(size_t threads, size_t count, sfe_step *work, sfe_step *collect, void *user,
                  sfe_error *error) {
    loop l = {.work = work,
              .collect = collect,
              .user = user,
              .count = count,
              .lock = PTHREAD_MUTEX_INITIALIZER,
              .turn_changed = PTHREAD_COND_INITIALIZER,
              .failed_at = count,
              .error = error};
    pthread_t others[SFE_MAX_THREADS];
    size_t started = 0;
    /* If a thread cannot be had, the rest do its share. */
    const size_t wanted = sfe_min(sfe_min(threads, count), SFE_MAX_THREADS);
    for (; started + 1 < wanted; started++)
        if (pthread_create(&others[started], NULL, run_worker, &l) != 0)
            break;
    run_worker(&l);
    while (started > 0)
        pthread_join(others[--started], NULL);
    return l.failed_at == count;
}

size_t sfe_core_count(void) {
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) != 0)
        return 1;
    return sfe_min((size_t)CPU_COUNT(&cores), SFE_MAX_THREADS);
}
