#include "cli/cmvn_stats.h"
#include "cli/commands/commands.h"
#include "cli/console.h"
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
    sfe_output output;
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
        char guess[256];
        if (!sfe_classifier_predict(&job->classifier, vectors + i * width, NULL, 1, 1, &class,
                                    error))
            return false;
        snprintf(guess, sizeof guess, "%s", job->classifier.names[class]);
        sfe_text_sanitise(guess);
        const sfe_segment segment = job->labels.segments[job->done];
        fprintf(job->output.file, "%.7f\t%.7f\t%s\n", segment.start, segment.end, guess);
        fflush(job->output.file);
        const char *truth = expected(job, job->labels.labels[job->done].name);
        job->scored += truth != NULL;
        job->right += truth && strcmp(truth, guess) == 0;
    }
    return true;
}

static bool read_segments(labelling *job, const char *path, const sfe_utterance *recording,
                          const char *output, sfe_error *error) {
    if (!sfe_labels_read_or_find(&job->labels, path, recording, error))
        return false;
    if (!job->labels.path)
        return sfe_fail(error, SFE_E_DATA,
                        "%s: no label file beside it; give the segments with --labels",
                        recording->path);
    if (sfe_is_same_file(job->labels.path, output))
        return sfe_fail(error, SFE_E_OPTION, "%s is both the given labels and the output", output);
    return true;
}

static bool classify(labelling *job, remote_job *remote, const char *labels,
                     const sfe_utterance *recording, const char *output, sfe_error *error) {
    if (!sfe_classifier_read(&job->classifier, job->path, error))
        return false;
    remote->model_id = job->classifier.model_id;
    if (!read_segments(job, labels, recording, output, error))
        return false;
    if (!sfe_output_open(&job->output, output, error))
        return false;
    if (!remote_run(remote, error))
        return false;
    return sfe_output_commit(&job->output, false, error);
}

int classify_command(int argc, char **argv) {
    labelling job = {0};
    remote_job remote = {.sink = {.take = label_segments, .user = &job}, .labels = &job.labels};
    const char *labels = NULL, *stats = NULL, *output = "-";
    const option options[] = {
        {"classifier", "FILE", "from eval --save-classifier", .required = true, .text = &job.path},
        {"labels", "FILE", "the segments (default: the label file beside the audio)",
         .text = &labels},
        {"output", "PATH", "where the labels go (default: standard output)", .letter = 'o',
         .text = &output},
        socket_option(&remote.socket),
        cmvn_stats_option(&stats),
        stream_option("raw", &remote.settings),
        stream_option("channel", &remote.settings),
        stream_option("strict-rate", &remote.settings),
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
    remote.input = parse_arguments(argc, argv, &command)[0];
    const sfe_utterance recording = {.path = (char *)remote.input,
                                     .raw_rate = options_from(&remote.settings).audio.raw.rate};
    refuse_overwriting(remote.input, output);
    refuse_overwriting(job.path, output);
    add_cmvn_stats(&remote.settings, stats);

    sfe_error error;
    const bool ok = classify(&job, &remote, labels, &recording, output, &error);
    if (ok && job.scored > 0)
        console_print("%zu of %zu agree with the given labels (%.1f%%)", job.right, job.scored,
                      100.0 * (double)job.right / (double)job.scored);
    sfe_output_discard(&job.output);
    sfe_labels_free(&job.labels);
    sfe_classifier_free(&job.classifier);
    return exit_status(ok, &error);
}
