/* The first pass that speaker CMVN needs. */
#include "model/corpus/extract.h"

#include "common/parallel.h"

#include <stdlib.h>

typedef struct {
    const sfe_model *model;
    sfe_options options;
    const sfe_corpus *corpus;
    const sfe_monitor *monitor;
    sfe_cmvn_stats *speakers;
    sfe_cmvn_stats *utterances; /* the one that each worker has in hand */
} measuring;

static bool count_rows(void *stats, const float *rows, size_t count, size_t width,
                       sfe_error *error) {
    (void)error;
    sfe_cmvn_count(stats, rows, count, width);
    return true;
}

static bool measure(void *user, size_t worker, size_t index, sfe_error *error) {
    const measuring *job = user;
    const sfe_monitor quiet = {.stop = job->monitor->stop};
    sfe_cmvn_stats stats = {0};
    const bool ok = sfe_extract(job->model, &job->options, &job->corpus->utterances[index],
                                (sfe_sink){count_rows, &stats}, &quiet, error);
    job->utterances[worker] = ok ? stats : (sfe_cmvn_stats){0};
    return ok || (error->code != SFE_E_STOPPED && error->code != SFE_E_MEMORY);
}

static bool add(void *user, size_t worker, size_t index, sfe_error *error) {
    (void)error;
    const measuring *job = user;
    sfe_cmvn_add(&job->speakers[job->corpus->utterances[index].speaker_index],
                 &job->utterances[worker]);
    sfe_monitor_progress(job->monitor, "speakers", index + 1, job->corpus->count);
    return true;
}

sfe_cmvn_stats *sfe_measure_speakers(const sfe_model *model, const sfe_options *options,
                                     const sfe_corpus *corpus, size_t threads,
                                     const sfe_monitor *monitor, sfe_error *error) {
    sfe_cmvn_stats *all =
        sfe_allocated(calloc(corpus->speaker_count + threads, sizeof *all), error);
    if (!all)
        return NULL;
    measuring job = {model,  sfe_options_for(*options, SFE_STAGE_MFCC),
                     corpus, monitor,
                     all,    all + corpus->speaker_count};
    if (sfe_parallel(threads, corpus->count, measure, add, &job, error))
        return all;
    free(all);
    return NULL;
}
