#include "model/train/share.h"

#include "common/parallel.h"

typedef struct {
    const sfe_share *share;
    sfe_recording recordings[SFE_MAX_THREADS];
    bool was_read[SFE_MAX_THREADS];
    double sums[SHA256_DIGEST_SIZE]; /* of each byte of the digests, in the type that ranks add */
} reading;

static bool read_recording(void *user, size_t worker, size_t index, sfe_error *error) {
    reading *job = user;
    const sfe_share *share = job->share;
    const sfe_monitor *monitor = &share->parallel->monitor;
    const sfe_utterance *utterance = &share->corpus->utterances[index];
    sfe_recording *recording = &job->recordings[worker];
    sfe_buffer_free(&recording->rows);
    *recording = (sfe_recording){.index = index, .user = share->user};
    job->was_read[worker] = false;
    const size_t turn = share->is_by_speaker ? utterance->speaker_index : index;
    if (turn % share->parallel->ranks != share->parallel->rank)
        return true;
    sfe_extract_sinks sinks = {.rows = sfe_sink_into(&recording->rows), .hash = &recording->hash};
    if (share->pack)
        sinks.rows = (sfe_sink){.take = share->pack, .user = recording};
    job->was_read[worker] =
        sfe_extract(share->model, &share->options, utterance, sinks, monitor, error);
    return job->was_read[worker] || sfe_monitor_skip(monitor, error);
}

static bool keep_recording(void *user, size_t worker, size_t index, sfe_error *error) {
    reading *job = user;
    const sfe_share *share = job->share;
    sfe_recording *recording = &job->recordings[worker];
    sfe_monitor_progress(&share->parallel->monitor, "reading", index + 1, share->corpus->count);
    if (!job->was_read[worker])
        return true;
    if (!share->keep(recording, error))
        return false;
    const uint64_t place[] = {index, share->corpus->utterances[index].speaker_index};
    uint8_t digest[SHA256_DIGEST_SIZE];
    sha256_update(&recording->hash, sizeof place, (const uint8_t *)place);
    sfe_sha256_digest(&recording->hash, digest);
    for (size_t i = 0; i < SHA256_DIGEST_SIZE; i++)
        job->sums[i] += digest[i];
    return true;
}

bool sfe_share_read(const sfe_share *share, char fingerprint[SFE_SHA256_TEXT_SIZE],
                    sfe_error *error) {
    reading job = {.share = share};
    const bool ok = sfe_parallel(share->parallel->threads, share->corpus->count, read_recording,
                                 keep_recording, &job, error);
    for (size_t i = 0; i < SFE_MAX_THREADS; i++)
        sfe_buffer_free(&job.recordings[i].rows);
    if (!ok)
        return false;
    sfe_all_reduce(share->parallel, job.sums, SHA256_DIGEST_SIZE);
    sfe_sha256_of(job.sums, sizeof job.sums, fingerprint);
    return true;
}
