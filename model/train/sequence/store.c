#include "model/train/sequence/store.h"

#include "dsp/pause.h"
#include "model/train/share.h"

#include <math.h>

/* This gives steps of 0.01 dB, over the range of any audio that is not far beyond full scale. */
static const float fixed_point_scale = 512, max_log = 63;

typedef struct {
    sfe_frame_store *store;
    const sfe_store_source *source;
} loading;

void sfe_frame_store_logs(const sfe_frame_store *store, size_t frame, size_t count, float *logs) {
    const int16_t *rows = (const int16_t *)sfe_buffer_data(&store->logs) + frame * store->width;
    for (size_t i = 0; i < count * store->width; i++)
        logs[i] = (float)rows[i] / fixed_point_scale;
}

void sfe_frame_store_energies(const sfe_frame_store *store, size_t frame, size_t count,
                              float *energies) {
    sfe_frame_store_logs(store, frame, count, energies);
    for (size_t i = 0; i < count * store->width; i++)
        energies[i] = expf(energies[i]);
}

void sfe_frame_store_free(sfe_frame_store *store) {
    sfe_buffer_free(&store->logs);
    sfe_buffer_free(&store->targets);
    sfe_buffer_free(&store->utterances);
}

static int16_t to_fixed_point(float log_energy) {
    return (int16_t)lrintf(fixed_point_scale * fminf(log_energy, max_log));
}

/* Returns room for the targets of the next utterance, which start as none; or NULL. */
static uint16_t *blank_targets(sfe_frame_store *store, size_t frames, sfe_error *error) {
    uint16_t *targets = sfe_buffer_room(&store->targets, (frames + 1) * sizeof *targets, error);
    for (size_t t = 0; targets && t < frames; t++)
        targets[t] = SFE_NO_TARGET;
    return targets;
}

/* Its logs and its targets have been written. */
static bool end_utterance(sfe_frame_store *store, size_t index, size_t frames, sfe_error *error) {
    const sfe_stored_utterance utterance = {.index = index, .first = store->count, .count = frames};
    store->count += frames;
    sfe_buffer_keep(&store->targets, frames * sizeof(uint16_t));
    return sfe_buffer_append(&store->utterances, &utterance, sizeof utterance, error);
}

bool sfe_frame_store_add(sfe_frame_store *store, const float *energies, size_t frames,
                         sfe_error *error) {
    const size_t count = frames * store->width;
    int16_t *logs = sfe_buffer_room(&store->logs, count * sizeof *logs, error);
    if (!logs || !blank_targets(store, frames, error))
        return false;
    for (size_t i = 0; i < count; i++)
        logs[i] = to_fixed_point(logf(fmaxf(energies[i], FLT_EPSILON)));
    sfe_buffer_keep(&store->logs, count * sizeof *logs);
    return end_utterance(store, sfe_frame_store_utterance_count(store), frames, error);
}

/* A row begins with the bands, and then the first static, which is the frame's log energy. */
static bool pack_rows(void *user, const float *rows, size_t count, size_t width, sfe_error *error) {
    sfe_recording *recording = user;
    const loading *job = recording->user;
    const size_t kept = job->store->width;
    int16_t *room = sfe_buffer_room(&recording->rows, count * kept * sizeof *room, error);
    if (!room)
        return false;
    for (const float *row = rows; row < rows + count * width; row += width) {
        if (job->source->drops_digital_silence && sfe_is_digital_silence(row + kept - 1))
            continue;
        for (size_t i = 0; i < kept; i++)
            *room++ = to_fixed_point(row[i]);
        sfe_buffer_keep(&recording->rows, kept * sizeof *room);
    }
    return true;
}

static bool keep_recording(sfe_recording *recording, sfe_error *error) {
    const loading *job = recording->user;
    const sfe_store_source *source = job->source;
    const size_t size = sfe_buffer_size(&recording->rows);
    const size_t frames = size / sizeof(int16_t) / job->store->width;
    uint16_t *targets = blank_targets(job->store, frames, error);
    if (!targets)
        return false;
    if (source->label && !source->label(source->user, recording->index, frames, targets, error))
        return sfe_monitor_skip(&source->parallel->monitor, error);
    if (frames == 0)
        return true;
    sha256_update(&recording->hash, frames * sizeof *targets, (const uint8_t *)targets);
    if (!sfe_buffer_append(&job->store->logs, sfe_buffer_data(&recording->rows), size, error))
        return false;
    return end_utterance(job->store, recording->index, frames, error);
}

bool sfe_frame_store_read(sfe_frame_store *store, const sfe_store_source *source,
                          char fingerprint[SFE_SHA256_TEXT_SIZE], sfe_error *error) {
    loading job = {.store = store, .source = source};
    sfe_share share = {.corpus = source->corpus,
                       .model = source->front,
                       .options = *source->audio,
                       .parallel = source->parallel,
                       .pack = pack_rows,
                       .keep = keep_recording,
                       .user = &job};
    store->width = source->front->frontend.bands + 1;
    if (!sfe_options_set(&share.options, "stage=fbank,mfcc", error))
        return false;
    return sfe_share_read(&share, fingerprint, error);
}
