#include "cli/batch.h"
#include "cli/commands/commands.h"
#include "cli/console.h"
#include "cli/dictionaries.h"
#include "cli/output/alignment.h"
#include "cli/output/guesses.h"
#include "cli/shard.h"
#include "cli/shared_options.h"
#include "model/align/tally.h"
#include "model/bundled/bundled.h"
#include "model/corpus/file_kinds.h"
#include "model/corpus/labels/labels.h"

#include <pthread.h>
#include <string.h>

typedef struct {
    char **operands;
    const char *model_path, *text_path, *unknown_path;
    string_list dictionaries;
    bool is_corpus, allow_commands;
    int tier;
    shard part;
    output_batch batch;

    sfe_model *model;
    sfe_extraction extraction;
    sfe_corpus corpus;
    sfe_dictionary *dictionary;
    sfe_lexicon lexicon;
    sfe_output unknown_output;

    pthread_mutex_t lock; /* guards what follows */
    sfe_tally unknown_words;
    size_t misfit_count;
    sfe_error last_misfit;
} request;

/* A recording whose transcript does not fit is still written, since its fits show what is wrong. */
static bool take_note(request *r, const sfe_utterance *utterance, aligned_recording aligned,
                      sfe_error *error) {
    sfe_error misfit;
    const double period = sfe_frontend_period(aligned.frontend);
    const bool fits = sfe_alignment_check(aligned.alignment, aligned.graph, period, &misfit);
    if (!fits)
        sfe_error_locate(&misfit, "%s", sfe_utterance_name(utterance));
    if (!fits && r->is_corpus)
        console_print("%s", misfit.text);
    pthread_mutex_lock(&r->lock);
    if (!fits) {
        r->misfit_count++;
        r->last_misfit = misfit;
    }
    const bool ok = sfe_tally_unknown_words(&r->unknown_words, &aligned.graph->sentence, error);
    pthread_mutex_unlock(&r->lock);
    return ok;
}

static bool align_graph(request *r, const sfe_utterance *utterance, const sfe_graph *graph,
                        writer *w, sfe_error *error) {
    sfe_alignment alignment = {0};
    const aligned_recording aligned = {&alignment, graph, &r->model->frontend};
    bool ok = false;
    if (sfe_align_recording(&r->extraction, utterance, graph, &alignment, error) &&
        take_note(r, utterance, aligned, error))
        ok = alignment_write(aligned, (alignment_tier)r->tier, w, error);
    sfe_alignment_free(&alignment);
    return ok;
}

static bool align(void *user, const sfe_utterance *utterance, writer *w, sfe_error *error) {
    request *r = user;
    sfe_graph graph = {0};
    const bool ok = sfe_graph_of_utterance(&graph, &r->lexicon, utterance, error) &&
                    align_graph(r, utterance, &graph, w, error);
    sfe_graph_free(&graph);
    return ok;
}

static bool read_input(request *r, sfe_error *error) {
    const sfe_options *options = &r->extraction.options;
    const bool is_read =
        r->is_corpus ? read_corpus(&r->corpus, r->operands, r->allow_commands, options, error)
                     : corpus_of_recording(&r->corpus, r->operands[0], options, error);
    return is_read && read_transcripts(&r->corpus, r->operands[0], r->text_path, error);
}

static bool prepare(request *r, sfe_error *error) {
    r->extraction.model = r->model = sfe_model_load(r->model_path, error);
    if (!r->model || !sfe_extraction_prepare(&r->extraction, error))
        return false;
    if (!read_input(r, error))
        return false;
    if (!load_lexicon(&r->lexicon, &r->dictionary, &r->dictionaries, &r->model->head, error))
        return false;
    const char *folder = r->batch.to.layout == TO_FOLDER ? r->batch.to.path : NULL;
    if ((r->is_corpus || folder) && !guesses_check_place(&r->corpus, folder, error))
        return false;
    if (!r->unknown_path)
        return true;
    /* An earlier list may be replaced, though its name could be a label file's. */
    const bool is_text = sfe_is_like(r->unknown_path, "*.@(txt|tsv)");
    return guard_open(&r->unknown_output, r->unknown_path, is_text ? WRITES_LABELS : WRITES_DATA,
                      error);
}

static bool run_recording(request *r, sfe_error *error) {
    const sfe_utterance *recording = r->corpus.utterances;
    console_expect_live_audio(recording->path);
    /* A pipe cannot be read twice, and this gives the same numbers from one pass. */
    if (sfe_extraction_needs_speakers(&r->extraction) && !sfe_is_regular_file(recording->path))
        r->model->frontend.cmvn = SFE_CMVN_UTTERANCE;
    if (!sfe_extraction_measure_one(&r->extraction, recording, error))
        return false;
    return batch_run_recording(&r->batch, recording, error);
}

static bool run_corpus(request *r, sfe_error *error) {
    const size_t first = shard_first(r->part, &r->corpus), end = shard_end(r->part, &r->corpus);
    if (!batch_open(&r->batch, error))
        return false;
    if (!shard_measure_speakers(r->part, &r->extraction, &r->corpus, r->batch.jobs, error))
        return false;
    return batch_run_corpus(&r->batch, r->corpus.utterances + first, end - first, error);
}

static bool report_unknown_words(request *r, sfe_error *error) {
    const sfe_tally *words = &r->unknown_words;
    if (!sfe_tally_sort(&r->unknown_words, error))
        return false;
    sfe_tally_warn_of_words(words, &console);
    if (!r->unknown_path)
        return true;
    for (size_t i = 0; i < words->row_count; i++)
        fprintf(r->unknown_output.file, "%zu\t%s\n", words->rows[i].count, words->rows[i].name);
    return guard_commit(&r->unknown_output, error);
}

static bool run(request *r, sfe_error *error) {
    if (!prepare(r, error))
        return false;
    sfe_error failure = {0};
    const bool is_written = r->is_corpus ? run_corpus(r, &failure) : run_recording(r, &failure);
    const bool went_to_end = is_written || (r->is_corpus && failure.code == SFE_E_DATA);
    if (went_to_end && !report_unknown_words(r, error))
        return false;
    if (r->misfit_count > 0 && r->is_corpus)
        sfe_error_set(&r->last_misfit, SFE_E_DATA, "transcripts that do not fit their audio: %zu",
                      r->misfit_count);
    if (r->misfit_count > 0 && !is_written)
        console_print("%s", r->last_misfit.text);
    return sfe_check_kept(is_written ? &r->last_misfit : &failure, error);
}

int align_command(int argc, char **argv) {
    static const char *const tiers[] = {[TIER_PHONES] = "phones", [TIER_WORDS] = "words", NULL};
    request r = {.model_path = SFE_DEFAULT_MODEL,
                 .batch = {.jobs = 1, .produce = align, .user = &r},
                 .extraction.monitor = &console,
                 .lock = PTHREAD_MUTEX_INITIALIZER};
    string_list settings = {0};
    output_request output = OUTPUT_REQUEST("-");
    const char *shard_text = NULL;
    const option options[] = {
        {"output", "PATH", "a file, or a folder for a corpus", "standard output", .letter = 'o',
         .text = &output.path},
        label_format_option(&output),
        {"tier", "NAME", "what to write, unless the output is a TextGrid, which has both",
         .choice = &r.tier, .choices = tiers},
        transcripts_option(&r.text_path),
        dictionary_option(&r.dictionaries, SFE_CMU),
        {"unknown-words", "FILE", "list every word that the dictionary lacks, after its count",
         .text = &r.unknown_path},
        {"model", "MODEL", "a model with a phone head", SFE_DEFAULT_MODEL, .text = &r.model_path},
        AUDIO_OPTIONS(&settings),
        jobs_option(&r.batch.jobs),
        shard_option(&shard_text),
        allow_commands_option(&r.allow_commands),
        {0},
    };
    const syntax command = {
        .operands = "INPUT...",
        .max_operands = SIZE_MAX,
        .description =
            "Find when each word and phone of a transcript is spoken, in a recording or a corpus.\n"
            "A transcript that does not fit its audio is reported, and makes the status 1.",
        .example = "sparsefeat align speech.wav --text speech.txt -o speech.TextGrid",
    };
    r.operands = parse_arguments(argc, argv, &command, options);
    r.is_corpus = r.operands[1] || sfe_is_corpus(r.operands[0]);
    r.part = parse_shard(shard_text, r.operands[0], r.is_corpus);
    if (r.unknown_path &&
        (strcmp(r.unknown_path, output.path) == 0 || sfe_is_same_file(r.unknown_path, output.path)))
        usage_error("--unknown-words and --output must be different files");
    guard_input(r.operands[0]);
    guard_input(r.model_path);
    r.batch.to = destination_for_phones(output, r.is_corpus);
    r.extraction.options = sfe_options_for_alignment(options_from(&settings));

    sfe_error error;
    const bool ok = run(&r, &error);
    batch_close(&r.batch);
    sfe_output_discard(&r.unknown_output);
    sfe_tally_free(&r.unknown_words);
    sfe_dictionary_free(r.dictionary);
    sfe_corpus_free(&r.corpus);
    sfe_extraction_free(&r.extraction);
    sfe_model_free(r.model);
    return exit_status(ok, &error);
}
