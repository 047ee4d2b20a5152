#include "common/parallel.h"

#include <pthread.h>
#include <sched.h>

typedef struct {
    sfe_step *work, *collect;
    void *user;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t turn_changed;
    size_t workers, next, turn;
    size_t failed_at; /* the lowest index that failed, or the number of steps */
    sfe_error *error;
} parallel_loop;

static void *run_worker(void *argument) {
    parallel_loop *loop = argument;
    sfe_error error;
    pthread_mutex_lock(&loop->lock);
    const size_t worker = loop->workers++;
    while (loop->next < loop->failed_at) {
        const size_t index = loop->next++;
        pthread_mutex_unlock(&loop->lock);
        bool ok = loop->work(loop->user, worker, index, &error);
        pthread_mutex_lock(&loop->lock);
        while (ok && loop->collect && loop->turn != index && index < loop->failed_at)
            pthread_cond_wait(&loop->turn_changed, &loop->lock);
        if (ok && loop->collect && index < loop->failed_at) {
            pthread_mutex_unlock(&loop->lock);
            ok = loop->collect(loop->user, worker, index, &error);
            pthread_mutex_lock(&loop->lock);
            loop->turn++;
        }
        if (!ok && index < loop->failed_at) {
            loop->failed_at = index;
            *loop->error = error;
        }
        pthread_cond_broadcast(&loop->turn_changed);
    }
    pthread_mutex_unlock(&loop->lock);
    return NULL;
}

bool sfe_parallel(size_t threads, size_t count, sfe_step *work, sfe_step *collect, void *user,
                  sfe_error *error) {
    parallel_loop loop = {.work = work,
                          .collect = collect,
                          .user = user,
                          .lock = PTHREAD_MUTEX_INITIALIZER,
                          .turn_changed = PTHREAD_COND_INITIALIZER,
                          .failed_at = count,
                          .error = error};
    pthread_t others[SFE_MAX_THREADS];
    size_t started = 0;
    /* If a thread cannot be had, the rest do its share. */
    const size_t wanted = sfe_min(sfe_min(threads, count), SFE_MAX_THREADS);
    for (; started + 1 < wanted; started++)
        if (pthread_create(&others[started], NULL, run_worker, &loop) != 0)
            break;
    run_worker(&loop);
    while (started > 0)
        pthread_join(others[--started], NULL);
    return loop.failed_at == count;
}

size_t sfe_core_count(void) {
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) != 0)
        return 1;
    return sfe_min((size_t)CPU_COUNT(&cores), SFE_MAX_THREADS);
}
