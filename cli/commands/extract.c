#include "cli/batch.h"
#include "cli/commands/commands.h"
#include "cli/console.h"
#include "cli/frame_labels.h"
#include "cli/shard.h"
#include "cli/shared_options.h"
#include "model/corpus/file_kinds.h"

typedef struct {
    char **operands;
    bool allow_commands, gives_frame_labels;
    shard part;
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
    if (!r->gives_frame_labels &&
        !shard_measure_speakers(r->part, &r->extraction, &r->corpus, r->batch.jobs, error))
        return false;
    const size_t first = shard_first(r->part, &r->corpus), end = shard_end(r->part, &r->corpus);
    return batch_run_corpus(&r->batch, r->corpus.utterances + first, end - first, error);
}

/* The default model has the usual front end, and its weights take longer to load than a sentence
 * takes to analyse. */
static sfe_model *load_model(const char *path, const sfe_options *options, sfe_error *error) {
    if (path || sfe_options_need(options, SFE_FROM_ENCODER))
        return sfe_model_load(path, error);
    const sfe_frontend usual = sfe_frontend_defaults();
    return sfe_model_make_frontend_only(&usual, error);
}

int extract_command(int argc, char **argv) {
    request r = {.batch = {.jobs = 1, .produce = produce, .user = &r},
                 .extraction.monitor = &console};
    string_list settings = {0};
    output_request output = OUTPUT_REQUEST(NULL);
    const char *model_path = NULL, *shard_text = NULL;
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
        shard_option(&shard_text),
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
    r.part = parse_shard(shard_text, input, is_corpus);
    if (r.labels.path && !is_corpus && sfe_is_folder(r.labels.path))
        usage_error("--labels must be a file for one recording, and %s is not", r.labels.path);
    guard_input(input);
    guard_input(model_path);
    guard_input(r.labels.path);
    r.batch.to = destination_for_rows(output, is_corpus || names_a_folder(output.path));
    r.extraction.options = options_from(&settings);
    if (r.gives_frame_labels)
        r.batch.to.format = frame_labels_format(&r.batch.to);

    sfe_error error;
    sfe_model *model = load_model(model_path, &r.extraction.options, &error);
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
