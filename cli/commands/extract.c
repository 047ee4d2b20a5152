#include "cli/batch.h"
#include "cli/commands/commands.h"
#include "cli/console.h"
#include "cli/frame_labels.h"
#include "cli/shared_options.h"
#include "model/corpus/file_kinds.h"

#include <stdlib.h>

enum { MAX_SHARDS = 1000000 };

typedef struct {
    char **operands;
    bool allow_commands, gives_frame_labels;
    size_t shard, shard_count; /* from 0 */
    sfe_label_options labels;
    output_batch batch;
    sfe_extraction extraction;
    sfe_corpus corpus;
    sfe_label_source *source; /* of a corpus's labels; NULL for one recording */
} request;

static bool find_labels(const request *r, const sfe_utterance *utterance, sfe_labels *labels,
                        sfe_error *error) {
    const bool ok = r->source
                        ? sfe_label_source_find(r->source, utterance, labels, error)
                        : sfe_labels_of_recording(labels, r->labels, utterance, &console, error);
    if (ok && !labels->path)
        return sfe_fail_no_labels(r->labels, utterance, error);
    return ok;
}

static bool produce(void *user, const sfe_utterance *utterance, writer *w, sfe_error *error) {
    const request *r = user;
    const sfe_extraction *extraction = &r->extraction;
    const sfe_frontend framing = sfe_options_frontend(&extraction->options, extraction->model);
    w->about.row_seconds = sfe_frontend_period(&framing);
    const sfe_extract_sinks sinks = {.rows = writer_sink(w)};
    if (!r->labels.path && !r->gives_frame_labels)
        return sfe_extraction_run(extraction, utterance, sinks, error);
    sfe_labels labels = {0};
    bool ok = find_labels(r, utterance, &labels, error);
    if (ok && r->gives_frame_labels)
        ok = frame_labels_write(extraction, utterance, &labels, w, error);
    else if (ok)
        ok = sfe_extraction_pool(extraction, utterance, &labels, sinks.rows, error);
    sfe_labels_free(&labels);
    return ok;
}

static bool run_recording(request *r, sfe_model *model, sfe_error *error) {
    const sfe_utterance recording = recording_at(r->operands[0], &r->extraction.options);
    console_expect_live_audio(recording.path);
    /* A pipe cannot be read twice, and this gives the same numbers from one pass. */
    if (sfe_extraction_needs_speakers(&r->extraction) && !sfe_is_regular_file(recording.path))
        model->frontend.cmvn = SFE_CMVN_UTTERANCE;
    if (!r->gives_frame_labels && !sfe_extraction_measure_one(&r->extraction, &recording, error))
        return false;
    return batch_run_recording(&r->batch, &recording, error);
}

/* Measures the shard's speakers over all of their utterances, in whichever shard. */
static bool measure_speakers(request *r, size_t first, size_t end, sfe_error *error) {
    const sfe_corpus *corpus = &r->corpus;
    bool *is_wanted = calloc(corpus->speaker_count, sizeof *is_wanted);
    if (!is_wanted)
        return sfe_fail_memory(error);
    for (size_t i = first; i < end; i++)
        is_wanted[corpus->utterances[i].speaker_index] = true;
    const bool ok = sfe_extraction_measure(&r->extraction, corpus, is_wanted, r->batch.jobs, error);
    free(is_wanted);
    return ok;
}

static bool run_corpus(request *r, sfe_error *error) {
    if (!read_corpus(&r->corpus, r->operands, r->allow_commands, &r->extraction.options, error))
        return false;
    r->source = sfe_label_source_open(r->labels, &r->corpus, &console, error);
    if (!r->source)
        return false;
    if (!r->gives_frame_labels && !sfe_extraction_prepare(&r->extraction, error))
        return false;
    if (!batch_open(&r->batch, error))
        return false;
    const size_t first = r->corpus.count * r->shard / r->shard_count;
    const size_t end = r->corpus.count * (r->shard + 1) / r->shard_count;
    if (!r->gives_frame_labels && !measure_speakers(r, first, end, error))
        return false;
    return batch_run_corpus(&r->batch, r->corpus.utterances + first, end - first, error);
}

static void parse_shard(request *r, const char *text) {
    char *slash;
    long count;
    const long number = strtol(text, &slash, 10);
    const bool has_count =
        *slash == '/' && sfe_parse_integer("", slash + 1, 1, MAX_SHARDS, &count, &(sfe_error){0});
    if (!has_count || number < 1 || number > count)
        usage_error("--shard must be I/N, with I from 1 to N, not '%s'", text);
    r->shard = (size_t)number - 1;
    r->shard_count = (size_t)count;
}

int extract_command(int argc, char **argv) {
    request r = {.batch = {.jobs = 1, .produce = produce, .user = &r},
                 .extraction.monitor = &console};
    string_list settings = {0};
    output_request output = OUTPUT_REQUEST(NULL);
    const char *model_path = NULL, *shard = NULL;
    const option options[] = {
        output_option(&output.path, "a file or -; a folder; or a Kaldi table: "
                                    "ark:FILE, ark,t:FILE or ark,scp:FILE,FILE"),
        matrix_format_option(&output),
        dtype_option(&output),
        model_option(&model_path),
        ROW_OPTIONS(&settings),
        {"labels", "PATH",
         "give one vector for each segment of this label file; for a corpus, a folder of them, or "
         "one with keys",
         .text = &r.labels.path},
        tier_option(&r.labels.tier),
        {"frame-labels", NULL, "give the label of each frame, in place of its features",
         .flag = &r.gives_frame_labels},
        AUDIO_OPTIONS(&settings),
        jobs_option(&r.batch.jobs),
        {"shard", "I/N", "do only part I, from 1, of the corpus cut into N parts", .text = &shard},
        allow_commands_option(&r.allow_commands),
        {0},
    };
    const syntax command = {
        .operands = "INPUT... -o OUTPUT",
        .max_operands = SIZE_MAX,
        .description = "Compute the features of recordings, standard input (-) or a corpus: a "
                       "folder\ntree, a list of paths, a table, a Kaldi data folder or scp:FILE.\n"
                       "With live input, Ctrl-C ends the audio and keeps the output.",
        .example = "sparsefeat extract data/train -o ark,scp:feats.ark,feats.scp --jobs 4",
    };
    r.operands = parse_arguments(argc, argv, &command, options);
    const char *input = r.operands[0];
    const bool is_corpus = r.operands[1] || sfe_is_corpus(input);
    if (shard && !is_corpus)
        usage_error("--shard needs a corpus, and %s is not one", input);
    if (r.labels.path && !is_corpus && sfe_is_folder(r.labels.path))
        usage_error("--labels must be a file for one recording, and %s is not", r.labels.path);
    parse_shard(&r, shard ? shard : "1/1");
    guard_input(input);
    guard_input(model_path);
    guard_input(r.labels.path);
    r.batch.to = destination_for_rows(output, is_corpus || names_a_folder(output.path));
    r.extraction.options = options_from(&settings);
    if (r.gives_frame_labels)
        r.batch.to.format = frame_labels_format(&r.batch.to);

    sfe_error error;
    sfe_model *model = sfe_model_load(model_path, &error);
    if (!model)
        return exit_status(false, &error);
    r.extraction.model = model;
    const bool ok = is_corpus ? run_corpus(&r, &error) : run_recording(&r, model, &error);
    batch_close(&r.batch);
    sfe_label_source_close(r.source);
    sfe_corpus_free(&r.corpus);
    sfe_extraction_free(&r.extraction);
    sfe_model_free(model);
    return exit_status(ok, &error);
}
