#include "cli/cmvn_stats.h"
#include "cli/commands/commands.h"
#include "cli/console.h"
#include "cli/label_batch.h"
#include "cli/output/guard.h"
#include "cli/remote.h"
#include "cli/shared_options.h"
#include "common/text.h"
#include "model/corpus/timit.h"
#include "model/eval/classifier.h"

#include <string.h>

typedef struct {
    const char *path; /* of the classifier */
    sfe_classifier classifier;
    sfe_labels labels;
    remote_job remote;
    label_writer *writer;
    size_t done, scored, right;
} labelling;

/* What the classifier would call the given label; NULL if that cannot be scored. */
static const char *expected(const labelling *job, const char *given) {
    const char *trained, *scored = *given ? given : NULL;
    if (job->classifier.folds_phones)
        sfe_timit_fold(given, &trained, &scored);
    return scored;
}

static bool label_segments(void *user, const float *vectors, size_t count, size_t width,
                           sfe_error *error) {
    labelling *job = user;
    if (width != job->classifier.width)
        return sfe_fail(error, SFE_E_MODEL, "%s: takes vectors of %zu values, not %zu", job->path,
                        job->classifier.width, width);
    for (size_t i = 0; i < count; i++, job->done++) {
        uint8_t class;
        if (!sfe_classifier_predict(&job->classifier, vectors + i * width, NULL, 1, 1, &class,
                                    error))
            return false;
        const char *guess = job->classifier.names[class];
        const label next = {
            .time = job->labels.segments[job->done], .name = guess, .confidence = -1};
        if (!label_writer_add(job->writer, next, error))
            return false;
        const char *truth = expected(job, job->labels.labels[job->done].name);
        job->scored += truth != NULL;
        job->right += truth && (strcmp(truth, guess) == 0 ||
                                strcmp(job->labels.labels[job->done].given, guess) == 0);
    }
    return true;
}

static bool read_segments(labelling *job, sfe_label_options place, const sfe_utterance *recording,
                          sfe_error *error) {
    if (!sfe_labels_of_recording(&job->labels, place, recording, &console, error))
        return false;
    if (!job->labels.path)
        return sfe_fail_no_labels(place, recording, error);
    guard_input(job->labels.path);
    return true;
}

static bool produce(void *user, const sfe_utterance *recording, label_writer *w, sfe_error *error) {
    labelling *job = user;
    job->writer = w;
    job->remote.input = recording;
    job->remote.model_id = job->classifier.model_id;
    job->remote.labels = &job->labels;
    job->remote.sink = (sfe_sink){.take = label_segments, .user = job};
    return remote_run(&job->remote, error);
}

static bool classify(labelling *job, sfe_label_options labels, const sfe_utterance *recording,
                     const label_batch *b, sfe_error *error) {
    if (!sfe_classifier_read(&job->classifier, job->path, error))
        return false;
    if (!read_segments(job, labels, recording, error))
        return false;
    return label_batch_run_recording(b, recording, error);
}

int classify_command(int argc, char **argv) {
    labelling job = {0};
    label_batch b = {.output = "-", .kind = WRITES_LABELS, .produce = produce, .user = &job};
    string_list *settings = &job.remote.settings;
    const char *stats = NULL;
    sfe_label_options labels = {0};
    int format = -1;
    const option options[] = {
        {"classifier", "FILE", "from eval --save-classifier", .required = true, .text = &job.path},
        {"labels", "FILE", "the segments (default: the label file beside the audio)",
         .text = &labels.path},
        tier_option(&labels.tier),
        {"output", "PATH", "where the labels go (default: standard output)", .letter = 'o',
         .text = &b.output},
        label_format_option(&format),
        socket_option(&job.remote.socket),
        cmvn_stats_option(&stats),
        stream_option("raw", settings),
        stream_option("channel", settings),
        stream_option("strict-rate", settings),
        {0},
    };
    const syntax command = {
        .operands = "INPUT --classifier FILE",
        .min_operands = 1,
        .max_operands = 1,
        .description =
            "Stream a recording through the daemon, and print the start, the end and the\n"
            "phone of each given segment. The daemon must serve the classifier's model.",
        .example =
            "sparsefeat classify speech.wav --labels speech.phn --classifier phones.safetensors",
        .options = options,
    };
    const char *input = parse_arguments(argc, argv, &command)[0];
    const sfe_options given = options_from(settings);
    const sfe_utterance recording = recording_at(input, &given);
    b.format = label_format_for(b.output, format);
    b.format = b.format ? b.format : &labels_tsv;
    guard_input(input);
    guard_input(job.path);
    guard_input(stats);
    guard_require(b.output);
    add_cmvn_stats(settings, stats);
    console_expect_live_audio(input);

    sfe_error error;
    const bool ok = classify(&job, labels, &recording, &b, &error);
    if (ok && job.scored > 0)
        console_print("%zu of %zu agree with the given labels (%.1f%%)", job.right, job.scored,
                      100.0 * (double)job.right / (double)job.scored);
    sfe_labels_free(&job.labels);
    sfe_classifier_free(&job.classifier);
    return exit_status(ok, &error);
}
