#include "cli/commands.h"
#include "cli/common.h"
#include "cli/console.h"
#include "cli/writer.h"
#include "dsp/text.h"
#include "model/parallel.h"

#include <stdlib.h>

typedef struct {
    sfe_model *model;
    sfe_options options;
    sfe_corpus corpus;
    const char *output;
    file_format format;
    atomic_size_t done, skipped;
} batch;

static bool extract_to(const batch *b, const sfe_utterance *utterance, const char *path,
                       sfe_error *error) {
    writer w;
    const bool ok = writer_open(&w, path, b->format, error) &&
                    sfe_extract(b->model, &b->options, utterance, writer_sink(&w), &console, error);
    return writer_close(&w, ok, error);
}

static bool extract_member(void *user, size_t worker, size_t index, sfe_error *error) {
    (void)worker;
    batch *b = user;
    const sfe_utterance *utterance = &b->corpus.utterances[index];
    char *path = sfe_text_format("%s/%s%s", b->output, utterance->key, format_extension(b->format));
    bool ok = sfe_allocated(path, error) && sfe_file_make_parents(path, error);
    if (ok && !extract_to(b, utterance, path, error)) {
        ok = error->code != SFE_E_STOPPED;
        b->skipped++;
        say("%s", error->text);
    }
    free(path);
    sfe_monitor_progress(&console, "extracting", ++b->done, b->corpus.count);
    return ok;
}

static bool extract_corpus(batch *b, const char *input, size_t jobs, sfe_error *error) {
    if (!sfe_corpus_read(&b->corpus, input, false, error) ||
        !sfe_parallel(jobs, b->corpus.count, extract_member, NULL, b, error))
        return false;
    return b->skipped == 0 || sfe_fail(error, SFE_E_DATA, "skipped %zu of %zu recordings",
                                       (size_t)b->skipped, b->corpus.count);
}

int extract_command(int argc, char **argv) {
    batch b = {0};
    string_list settings = {0};
    const char *model = NULL;
    int format = FORMAT_FROM_NAME;
    long jobs = 1;
    const option options[] = {
        output_option(&b.output, "a file, - for standard output, or a folder for a corpus"),
        format_option(&format),
        model_option(&model),
        stage_option(&settings),
        form_option(&settings),
        raw_option(&settings),
        channel_option(&settings),
        strict_rate_option(&settings),
        {"jobs", "N", "recordings to work on at once (default: 1)", .letter = 'j', .number = &jobs,
         .least = 1, .most = SFE_MAX_THREADS},
        {0},
    };
    const syntax command = {
        "INPUT -o OUTPUT",
        1,
        1,
        "Compute the features of a recording, standard input (-) or a folder tree.",
        "sparsefeat extract speech.wav -o speech.npy",
        options};
    char *input = parse_arguments(argc, argv, &command)[0];
    b.options = options_from(&settings);
    b.format = format_for(is_folder(input) ? "" : b.output, format);
    refuse_overwriting(input, b.output);
    refuse_overwriting(model, b.output);

    sfe_error error;
    b.model = sfe_model_load(model, &error);
    const bool ok = b.model && (is_folder(input) ? extract_corpus(&b, input, (size_t)jobs, &error)
                                                 : extract_to(&b, &(sfe_utterance){.path = input},
                                                              b.output, &error));
    sfe_corpus_free(&b.corpus);
    sfe_model_free(b.model);
    return conclude(ok, &error);
}
