#include "model/train/supervised/frames.h"

#include "model/train/share.h"

#include <math.h>
#include <stdlib.h>

/* This gives steps of 0.01 dB, over the range of any audio that is not far beyond full scale. */
static const float fixed_point_scale = 512, max_log = 63;

enum {
    HELD_OUT_PART = 20, /* A twentieth is wanted. */
    MAX_HELD_OUT_PART = 8,
    MAX_WANTED_SECONDS = 1200,
    BLOCK_FRAMES = 256, /* Where no speaker can be held out, blocks of this size are. */
};

typedef struct {
    sfe_labelled_speech *speech;
    const sfe_targets *targets;
    const sfe_model *model;
    const sfe_parallel_context *parallel;
    size_t misfits;
} loading;

uint16_t sfe_frames_get(const sfe_frames *frames, size_t index, float *logs) {
    const int16_t *row = (const int16_t *)sfe_buffer_data(&frames->logs) + index * frames->width;
    for (size_t i = 0; i < frames->width; i++)
        logs[i] = (float)row[i] / fixed_point_scale;
    return ((const uint16_t *)sfe_buffer_data(&frames->states))[index];
}

void sfe_labelled_speech_free(sfe_labelled_speech *speech) {
    sfe_buffer_free(&speech->training.logs);
    sfe_buffer_free(&speech->training.states);
    sfe_buffer_free(&speech->held_out.logs);
    sfe_buffer_free(&speech->held_out.states);
    free(speech->is_held_out);
}

/* Goes through the speakers by strides, since neighbours in a corpus tend to be alike. */
static bool choose_speakers(loading *job, sfe_error *error) {
    const sfe_dataset *dataset = job->targets->dataset;
    const size_t speakers = dataset->corpus.speaker_count;
    double *seconds = calloc(speakers, sizeof *seconds), total = 0, held = 0;
    if (!seconds)
        return sfe_fail_memory(error);
    for (size_t i = 0; i < dataset->corpus.count; i++) {
        for (size_t j = 0; j < dataset->labels[i].count; j++) {
            const sfe_segment segment = dataset->labels[i].segments[j];
            seconds[dataset->corpus.utterances[i].speaker_index] += segment.end - segment.start;
            total += segment.end - segment.start;
        }
    }
    const double wanted = fmin(total / HELD_OUT_PART, MAX_WANTED_SECONDS);
    const size_t stride = sfe_max(HELD_OUT_PART, (size_t)(total / wanted));
    for (size_t first = 0; first < stride; first++) {
        for (size_t s = first; s < speakers && held < wanted; s += stride) {
            if (seconds[s] == 0 || held + seconds[s] > total / MAX_HELD_OUT_PART)
                continue;
            held += seconds[s];
            job->speech->is_held_out[s] = true;
            job->speech->held_out_speakers++;
        }
    }
    free(seconds);
    if (held < wanted / 2)
        job->speech->held_out_speakers = 0;
    return true;
}

/* A row begins with the bands, and then the first static, which is the frame's log energy. */
static bool pack_rows(void *user, const float *rows, size_t count, size_t width, sfe_error *error) {
    sfe_recording *recording = user;
    const loading *job = recording->user;
    const size_t kept = job->speech->training.width, size = count * kept * sizeof(int16_t);
    int16_t *room = sfe_buffer_room(&recording->rows, size, error);
    if (!room)
        return false;
    for (size_t t = 0; t < count; t++)
        for (size_t i = 0; i < kept; i++)
            *room++ = (int16_t)lrintf(fixed_point_scale * fminf(rows[t * width + i], max_log));
    sfe_buffer_keep(&recording->rows, size);
    return true;
}

static bool add_frame(sfe_frames *frames, const int16_t *logs, uint16_t state, sfe_error *error) {
    frames->count++;
    frames->labelled += state != SFE_NO_STATE;
    if (!sfe_buffer_append(&frames->logs, logs, frames->width * sizeof *logs, error))
        return false;
    return sfe_buffer_append(&frames->states, &state, sizeof state, error);
}

static sfe_frames *set_for_next_frame(const loading *job, const sfe_utterance *utterance) {
    sfe_labelled_speech *speech = job->speech;
    const size_t block = (speech->training.labelled + speech->held_out.labelled) / BLOCK_FRAMES;
    const bool is_held_out = speech->held_out_speakers
                                 ? speech->is_held_out[utterance->speaker_index]
                                 : block % HELD_OUT_PART == 1;
    return is_held_out ? &speech->held_out : &speech->training;
}

static bool keep_frames(sfe_recording *recording, sfe_error *error) {
    loading *job = recording->user;
    const size_t index = recording->index;
    const sfe_dataset *dataset = job->targets->dataset;
    const int16_t *logs = sfe_buffer_data(&recording->rows);
    const size_t width = job->speech->training.width;
    const size_t count = sfe_buffer_size(&recording->rows) / sizeof *logs / width;
    const double seconds = (double)count * sfe_frontend_period(&job->model->frontend);
    if (!sfe_labels_check_length(&dataset->labels[index], seconds, error)) {
        job->misfits++;
        return sfe_monitor_skip(&job->parallel->monitor, error);
    }
    uint16_t *states = malloc((count + 1) * sizeof *states);
    if (!states)
        return sfe_fail_memory(error);
    sfe_targets_label(job->targets, index, count, states);
    sha256_update(&recording->hash, count * sizeof *states, (const uint8_t *)states);
    bool ok = true;
    for (size_t t = 0; ok && t < count; t++) {
        sfe_frames *set = set_for_next_frame(job, &dataset->corpus.utterances[index]);
        ok = add_frame(set, logs + t * width, states[t], error);
    }
    free(states);
    return ok;
}

/* Where most labels run past their audio, those that happen not to are no more to be trusted. */
static bool check_enough_left(const loading *job, sfe_error *error) {
    const size_t count = job->targets->dataset->corpus.count;
    double misfits = (double)job->misfits, held_out = (double)job->speech->held_out.labelled;
    sfe_all_reduce(job->parallel, &misfits, 1);
    sfe_all_reduce(job->parallel, &held_out, 1);
    if (2 * misfits > (double)count)
        return sfe_fail(error, SFE_E_DATA,
                        "the labels of %.0f of the %zu recordings do not fit their audio", misfits,
                        count);
    if (job->speech->training.labelled == 0)
        return sfe_fail(error, SFE_E_DATA, "no labelled recording is left to train on%s",
                        job->parallel->ranks > 1 ? " for one of the ranks" : "");
    if (held_out == 0)
        return sfe_fail(error, SFE_E_DATA, "no labelled speech is left to hold out");
    return true;
}

bool sfe_labelled_speech_load(sfe_labelled_speech *speech, const sfe_targets *targets,
                              const sfe_model *model, const sfe_options *audio,
                              const sfe_parallel_context *parallel, sfe_error *error) {
    const sfe_corpus *corpus = &targets->dataset->corpus;
    loading job = {.speech = speech, .targets = targets, .model = model, .parallel = parallel};
    sfe_share share = {.corpus = corpus,
                       .model = model,
                       .options = *audio,
                       .parallel = parallel,
                       .pack = pack_rows,
                       .keep = keep_frames,
                       .user = &job};
    speech->training.width = speech->held_out.width = model->frontend.bands + 1;
    speech->is_held_out = sfe_allocated(calloc(corpus->speaker_count, sizeof(bool)), error);
    if (!speech->is_held_out)
        return false;
    if (!sfe_options_set(&share.options, "stage=fbank,mfcc", error))
        return false;
    if (!choose_speakers(&job, error))
        return false;
    if (!sfe_share_read(&share, speech->fingerprint, error))
        return false;
    return check_enough_left(&job, error);
}
