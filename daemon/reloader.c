#include "daemon/reloader.h"

#include <errno.h>

static void *run(void *argument) {
    reloader *r = argument;
    pthread_mutex_lock(&r->lock);
    while (r->is_running) {
        const uint64_t ticket = r->requested;
        if (ticket == r->answered) {
            pthread_cond_wait(&r->changed, &r->lock);
            continue;
        }
        pthread_mutex_unlock(&r->lock);
        sfe_error error;
        const bool succeeded = r->reload(r->user, &error);
        pthread_mutex_lock(&r->lock);
        r->answered = ticket;
        r->outcome = succeeded ? (sfe_error){.code = SFE_OK} : error;
        r->finished(r->user);
    }
    pthread_mutex_unlock(&r->lock);
    return NULL;
}

bool reloader_start(reloader *r, sfe_error *error) {
    pthread_mutex_init(&r->lock, NULL);
    pthread_cond_init(&r->changed, NULL);
    r->is_running = true;
    errno = pthread_create(&r->thread, NULL, run, r);
    if (errno == 0)
        return true;
    r->is_running = false;
    return sfe_fail_system(error, "reloader", "start a thread");
}

void reloader_stop(reloader *r) {
    if (!r->is_running)
        return;
    pthread_mutex_lock(&r->lock);
    r->is_running = false;
    pthread_cond_signal(&r->changed);
    pthread_mutex_unlock(&r->lock);
    pthread_join(r->thread, NULL);
}

uint64_t reloader_request(reloader *r) {
    pthread_mutex_lock(&r->lock);
    const uint64_t ticket = ++r->requested;
    pthread_cond_signal(&r->changed);
    pthread_mutex_unlock(&r->lock);
    return ticket;
}

bool reloader_is_over(reloader *r, uint64_t ticket, sfe_error *outcome) {
    pthread_mutex_lock(&r->lock);
    const bool is_over = r->answered >= ticket;
    *outcome = r->outcome;
    pthread_mutex_unlock(&r->lock);
    return is_over;
}
