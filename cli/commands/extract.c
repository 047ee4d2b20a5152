#include "cli/batch.h"
#include "cli/cmvn_stats.h"
#include "cli/commands/commands.h"
#include "cli/console.h"
#include "cli/shared_options.h"
#include "common/parallel.h"
#include "common/text.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_SHARDS = 1000000 };

static void parse_shard(const char *text, batch *b) {
    char *slash;
    long count;
    sfe_error ignored;
    const long number = strtol(text, &slash, 10);
    if (*slash != '/' || !sfe_text_integer("", slash + 1, 1, MAX_SHARDS, &count, &ignored) ||
        number < 1 || number > count)
        usage_error("--shard must be I/N, with I from 1 to N, not '%s'", text);
    b->shard = (size_t)number - 1;
    b->shard_count = (size_t)count;
}

static bool run_corpus(const batch *b, const char *path, bool allow_commands, sfe_error *error) {
    sfe_corpus corpus = {0};
    const bool ok =
        sfe_corpus_read(&corpus, path, allow_commands, error) &&
        sfe_corpus_protect(&corpus, path, b->output->kaldi_table_paths.archive, error) &&
        sfe_corpus_protect(&corpus, path, b->output->kaldi_table_paths.script, error) &&
        batch_run_corpus(b, &corpus, error);
    sfe_corpus_free(&corpus);
    return ok;
}

int extract_command(int argc, char **argv) {
    batch b = {0};
    string_list settings = {0};
    const char *output = NULL, *model_path = NULL, *stats = NULL, *shard = NULL;
    int format = FORMAT_FROM_NAME;
    long jobs = 1;
    bool allow_commands = false;
    const option options[] = {
        output_option(&output, "a file or -; a folder for a corpus; or a Kaldi table:\n"
                               "ark:FILE, ark,t:FILE or ark,scp:FILE,FILE"),
        format_option(&format),
        model_option(&model_path),
        stage_option(&settings),
        form_option(&settings),
        {"labels", "PATH",
         "give one vector for each segment of this label file;\nfor a corpus, a folder of them",
         .text = &b.labels},
        cmvn_stats_option(&stats),
        raw_option(&settings),
        channel_option(&settings),
        strict_rate_option(&settings),
        {"jobs", "N", "recordings to work on at once (default: 1)", .letter = 'j', .number = &jobs,
         .min = 1, .max = SFE_MAX_THREADS},
        {"shard", "I/N", "do only part I, from 1, of the corpus cut into N parts", .text = &shard},
        allow_commands_option(&allow_commands),
        {0},
    };
    const syntax command = {
        "INPUT -o OUTPUT",
        1,
        1,
        "Compute the features of a recording, standard input (-) or a corpus: a "
        "folder\ntree, a list of paths, a Kaldi data folder or scp:FILE.",
        "sparsefeat extract data/train -o ark,scp:feats.ark,feats.scp --jobs 4",
        options};
    const char *input = parse_arguments(argc, argv, &command)[0];
    const bool is_corpus = sfe_is_corpus(input);
    if (shard && !is_corpus)
        usage_error("--shard needs a corpus, and %s is not one", input);
    if (b.labels && is_corpus != is_folder(b.labels))
        usage_error("--labels must be %s, and %s is not",
                    is_corpus ? "a folder for a corpus" : "a file for one recording", b.labels);
    parse_shard(shard ? shard : "1/1", &b);
    destination to = destination_parse(output, format, is_corpus);
    const char *const inputs[] = {input, model_path, stats, b.labels};
    for (size_t i = 0; i < SFE_COUNT(inputs); i++)
        destination_protect(&to, inputs[i]);
    add_cmvn_stats(&settings, stats);
    b.options = options_from(&settings);
    b.jobs = (size_t)jobs;
    b.output = &to;

    sfe_error error;
    sfe_model *model = sfe_model_load(model_path, &error);
    if (!model)
        return exit_status(false, &error);
    b.model = model;
    to.row_seconds = (double)model->frontend.frame_shift / (double)model->frontend.rate;
    const bool ok = is_corpus ? run_corpus(&b, input, allow_commands, &error)
                              : batch_run_recording(&b, input, &error);
    sfe_model_free(model);
    return exit_status(ok, &error);
}
