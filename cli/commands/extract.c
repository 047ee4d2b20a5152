#include "cli/batch.h"
#include "cli/cmvn_stats.h"
#include "cli/commands/commands.h"
#include "cli/console.h"
#include "cli/frame_labels.h"
#include "cli/output/guard.h"
#include "cli/shared_options.h"
#include "common/parallel.h"
#include "common/text.h"
#include "model/corpus/corpus_file.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_SHARDS = 1000000 };

static void parse_shard(const char *text, batch *b) {
    char *slash;
    long count;
    sfe_error ignored;
    const long number = strtol(text, &slash, 10);
    if (*slash != '/' || !sfe_parse_integer("", slash + 1, 1, MAX_SHARDS, &count, &ignored) ||
        number < 1 || number > count)
        usage_error("--shard must be I/N, with I from 1 to N, not '%s'", text);
    b->shard = (size_t)number - 1;
    b->shard_count = (size_t)count;
}

/* `names` is NULL unless the output is frame labels. */
static bool run_recording(batch *b, const label_batch *names, const char *path, sfe_error *error) {
    console_expect_live_audio(path);
    if (!names)
        return batch_run_recording(b, path, error);
    const sfe_utterance recording = recording_at(path, &b->extraction.options);
    return label_batch_run_recording(names, &recording, error);
}

static bool run_corpus(batch *b, const label_batch *names, char *const *paths, bool allow_commands,
                       sfe_error *error) {
    sfe_corpus corpus = {0};
    bool ok = false;
    if (!read_operands(&corpus, paths, allow_commands, &b->extraction.options, error))
        goto done;
    guard_corpus(&corpus, paths[0]);
    b->source = sfe_label_source_open(b->labels, &corpus, &console, error);
    if (!b->source)
        goto done;
    size_t count;
    const sfe_utterance *shard = batch_shard(b, &corpus, &count);
    ok = names ? label_batch_run_corpus(names, shard, count, error)
               : batch_run_corpus(b, &corpus, error);
done:
    sfe_label_source_close(b->source);
    sfe_corpus_free(&corpus);
    return ok;
}

int extract_command(int argc, char **argv) {
    batch b = {.extraction.monitor = &console};
    string_list settings = {0};
    const char *output = NULL, *model_path = NULL, *stats = NULL, *shard = NULL;
    format_choice format = {FORMAT_FROM_NAME, DTYPE_FROM_NAME};
    long jobs = 1;
    bool allow_commands = false, frame_labels = false;
    const option options[] = {
        output_option(&output, "a file or -; a folder; or a Kaldi table: "
                               "ark:FILE, ark,t:FILE or ark,scp:FILE,FILE"),
        format_option(&format),
        dtype_option(&format),
        model_option(&model_path),
        stream_option("stage", &settings),
        stream_option("form", &settings),
        FRONTEND_OPTIONS(&settings),
        {"labels", "PATH",
         "give one vector for each segment of this label file; for a corpus, a folder of them, or "
         "one with keys",
         .text = &b.labels.path},
        tier_option(&b.labels.tier),
        {"frame-labels", NULL, "give the label of each frame, in place of its features",
         .flag = &frame_labels},
        cmvn_stats_option(&stats),
        stream_option("raw", &settings),
        stream_option("channel", &settings),
        stream_option("strict-rate", &settings),
        jobs_option(&jobs),
        {"shard", "I/N", "do only part I, from 1, of the corpus cut into N parts", .text = &shard},
        allow_commands_option(&allow_commands),
        {0},
    };
    const syntax command = {
        .operands = "INPUT... -o OUTPUT",
        .min_operands = 1,
        .max_operands = SIZE_MAX,
        .description = "Compute the features of recordings, standard input (-) or a corpus: a "
                       "folder\ntree, a list of paths, a Kaldi data folder or scp:FILE.\n"
                       "With live input, Ctrl-C ends the audio and keeps the output.",
        .example = "sparsefeat extract data/train -o ark,scp:feats.ark,feats.scp --jobs 4",
        .options = options,
    };
    char **operands = parse_arguments(argc, argv, &command);
    const char *input = operands[0];
    const bool is_corpus = operands[1] || sfe_is_corpus(input);
    if (shard && !is_corpus)
        usage_error("--shard needs a corpus, and %s is not one", input);
    if (b.labels.path && !is_corpus && sfe_is_folder(b.labels.path))
        usage_error("--labels must be a file for one recording, and %s is not", b.labels.path);
    parse_shard(shard ? shard : "1/1", &b);
    destination to = destination_parse(output, format, is_corpus || names_a_folder(output));
    const char *const inputs[] = {input, model_path, stats, b.labels.path};
    for (size_t i = 0; i < SFE_COUNT(inputs); i++)
        guard_input(inputs[i]);
    destination_require(&to);
    add_cmvn_stats(&settings, stats);
    b.extraction.options = options_from(&settings);
    b.jobs = (size_t)jobs;
    b.output = &to;
    const label_batch labels = frame_labels ? frame_labels_of(&b) : (label_batch){0};
    const label_batch *names = frame_labels ? &labels : NULL;

    sfe_error error;
    sfe_model *model = sfe_model_load(model_path, &error);
    if (!model)
        return exit_status(false, &error);
    b.extraction.model = model;
    const sfe_frontend framing = sfe_options_frontend(&b.extraction.options, model);
    to.row_seconds = sfe_frontend_period(&framing);
    const bool ok = is_corpus ? run_corpus(&b, names, operands, allow_commands, &error)
                              : run_recording(&b, names, input, &error);
    sfe_extraction_free(&b.extraction);
    sfe_model_free(model);
    return exit_status(ok, &error);
}
