#include "cli/batch.h"
#include "cli/commands/commands.h"
#include "cli/console.h"
#include "cli/remote.h"
#include "cli/shared_options.h"
#include "model/corpus/phone_match.h"
#include "model/corpus/timit.h"
#include "model/eval/classifier.h"

#include <string.h>

typedef struct {
    const char *path; /* of the classifier */
    sfe_classifier classifier;
    sfe_labels labels;
    remote_job remote;
    writer *writer;
    bool ignores_case;
    size_t done, scored, right;
} labelling;

/* Capitals are only a habit if no class has one, and no labelled phone has a small letter.
 * Otherwise they distinguish phones, as in SAMPA, whose S is not s. */
static bool can_ignore_case(const sfe_classifier *classifier, const sfe_labels *labels) {
    for (size_t c = 0; c < classifier->class_count; c++)
        if (strpbrk(classifier->names[c], "ABCDEFGHIJKLMNOPQRSTUVWXYZ"))
            return false;
    for (const sfe_label *own = labels->labels; own < labels->labels + labels->count; own++)
        if (!sfe_is_silence(own->name) && strpbrk(own->given, "abcdefghijklmnopqrstuvwxyz"))
            return false;
    return true;
}

/* A segment with no name is not scored, and nor is one that TIMIT's folding drops. */
static void score(labelling *job, const sfe_label *own, const char *guess) {
    const bool folds = job->classifier.folds_phones;
    const bool keeps_case = !folds && !job->ignores_case && !sfe_is_silence(own->name);
    const char *trained, *expected = keeps_case ? own->given : own->name;
    if (folds)
        sfe_timit_fold(own->name, &trained, &expected);
    if (!expected || !*expected)
        return;
    job->scored++;
    job->right += strcmp(guess, expected) == 0 || strcmp(guess, own->given) == 0;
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
        if (!writer_add_label(job->writer, next, error))
            return false;
        score(job, &job->labels.labels[job->done], guess);
    }
    return true;
}

static bool produce(void *user, const sfe_utterance *recording, writer *w, sfe_error *error) {
    labelling *job = user;
    job->writer = w;
    job->remote.model_id = job->classifier.model_id;
    job->remote.labels = &job->labels;
    job->remote.sink = (sfe_sink){.take = label_segments, .user = job};
    return remote_run(&job->remote, recording, error);
}

static bool classify(labelling *job, sfe_label_options labels, const sfe_utterance *recording,
                     destination to, sfe_error *error) {
    if (!sfe_classifier_read(&job->classifier, job->path, error))
        return false;
    if (!sfe_labels_of_recording(&job->labels, labels, recording, &console, error))
        return false;
    if (!job->labels.path)
        return sfe_fail_no_labels(labels, recording, error);
    guard_input(job->labels.path);
    job->ignores_case = can_ignore_case(&job->classifier, &job->labels);
    output_batch b = {.to = to, .produce = produce, .user = job};
    return batch_run_recording(&b, recording, error);
}

int classify_command(int argc, char **argv) {
    labelling job = {0};
    string_list *settings = &job.remote.settings;
    output_request output = OUTPUT_REQUEST("-");
    sfe_label_options labels = {0};
    const option options[] = {
        {"classifier", "FILE", "from eval --save-classifier", .required = true, .text = &job.path},
        {"labels", "FILE", "the segments (default: the label file beside the audio)",
         .text = &labels.path},
        tier_option(&labels.tier),
        {"output", "PATH", "where the labels go (default: standard output)", .letter = 'o',
         .text = &output.path},
        label_format_option(&output),
        socket_option(&job.remote.socket),
        AUDIO_OPTIONS(settings),
        {0},
    };
    const syntax command = {
        .operands = "INPUT --classifier FILE",
        .max_operands = 1,
        .description =
            "Stream a recording through the daemon, and print the start, the end and the\n"
            "phone of each given segment. The daemon must serve the classifier's model.",
        .example =
            "sparsefeat classify speech.wav --labels speech.phn --classifier phones.safetensors",
    };
    const char *input = parse_arguments(argc, argv, &command, options)[0];
    const sfe_options given = options_from(settings);
    const sfe_utterance recording = recording_at(input, &given);
    guard_input(input);
    guard_input(job.path);
    const destination to = destination_for_segments(output);
    console_expect_live_audio(input);

    sfe_error error;
    const bool ok = classify(&job, labels, &recording, to, &error);
    if (ok && job.scored > 0)
        console_print("%zu of %zu agree with the given labels (%.1f%%)", job.right, job.scored,
                      100.0 * (double)job.right / (double)job.scored);
    sfe_labels_free(&job.labels);
    sfe_classifier_free(&job.classifier);
    return exit_status(ok, &error);
}
