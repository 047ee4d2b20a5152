#include "cli/cmvn_stats.h"
#include "cli/commands/commands.h"
#include "cli/console.h"
#include "cli/label_batch.h"
#include "cli/output/guesses.h"
#include "cli/remote.h"
#include "cli/shared_options.h"
#include "model/bundled/bundled.h"
#include "model/corpus/corpus_file.h"
#include "model/corpus/extraction.h"

#include <string.h>
#include <unistd.h>

typedef struct {
    char **operands;
    const char *input; /* the first of those */
    bool is_corpus, allow_commands;
    label_batch batch;
    remote_job remote;         /* if it has a socket */
    sfe_extraction extraction; /* otherwise */
} request;

static bool write_phone(void *writer, const sfe_recognised *phone, sfe_error *error) {
    return label_writer_add(
        writer, (label){.time = phone->time, .name = phone->name, .confidence = phone->confidence},
        error);
}

static bool recognise(void *user, const sfe_utterance *utterance, label_writer *w,
                      sfe_error *error) {
    const request *r = user;
    remote_job remote = r->remote;
    remote.input = utterance;
    remote.phones = (sfe_phone_sink){.take = write_phone, .user = w};
    if (remote.socket)
        return remote_run(&remote, error);
    return sfe_extraction_recognise(&r->extraction, utterance, (sfe_sink){0}, remote.phones, error);
}

static bool run_recording(request *r, sfe_error *error) {
    sfe_utterance recording = recording_at(r->input, &r->extraction.options);
    const sfe_corpus only = {.utterances = &recording, .count = 1};
    if (r->batch.is_folder && !guesses_check_place(&only, r->batch.output, error))
        return false;
    console_expect_live_audio(r->input);
    if (!r->remote.socket && sfe_is_regular_file(r->input) &&
        !sfe_extraction_measure_one(&r->extraction, &recording, error))
        return false;
    return label_batch_run_recording(&r->batch, &recording, error);
}

/* An empty stream, so that a missing daemon or model is reported once, not for each utterance. */
static bool check_daemon(const request *r, sfe_error *error) {
    const sfe_utterance nothing = {.path = "/dev/null"};
    remote_job probe = {.socket = r->remote.socket,
                        .model = r->remote.model,
                        .input = &nothing,
                        .name = r->remote.socket,
                        .phones.take = write_phone};
    for (const char *const *setting = r->remote.settings.items; *setting; setting++)
        if (strncmp(*setting, "max-delay", 9) == 0 || strncmp(*setting, "cmvn-stats", 10) == 0)
            list_add(&probe.settings, *setting);
    list_add(&probe.settings, "raw=s16le:48000:1");
    return remote_run(&probe, error);
}

static bool run_corpus(request *r, sfe_error *error) {
    sfe_corpus corpus = {0};
    bool ok = false;
    if (!read_operands(&corpus, r->operands, r->allow_commands, &r->extraction.options, error))
        goto done;
    guard_corpus(&corpus, r->input);
    if (r->remote.socket && !check_daemon(r, error))
        goto done;
    if (!guesses_check_place(&corpus, r->batch.is_folder ? r->batch.output : NULL, error))
        goto done;
    if (!r->remote.socket && !sfe_extraction_measure(&r->extraction, &corpus, r->batch.jobs, error))
        goto done;
    ok = label_batch_run_corpus(&r->batch, corpus.utterances, corpus.count, error);
done:
    sfe_corpus_free(&corpus);
    return ok;
}

static bool run(request *r, sfe_error *error) {
    sfe_model *model = NULL;
    bool ok = false;
    if (!r->remote.socket) {
        r->extraction.model = model = sfe_model_load(r->remote.model, error);
        if (!model || !sfe_extraction_prepare(&r->extraction, error))
            goto done;
    }
    ok = r->is_corpus ? run_corpus(r, error) : run_recording(r, error);
done:
    sfe_extraction_free(&r->extraction);
    sfe_model_free(model);
    return ok;
}

/* Exits if the output does not suit the input. */
static void choose_output(request *r, int format) {
    label_batch *b = &r->batch;
    const bool is_stdout = strcmp(b->output, "-") == 0;
    const bool looks_like_file = strchr(basename(b->output), '.') || access(b->output, F_OK) == 0;
    const bool is_file = is_stdout || (!sfe_is_folder(b->output) && looks_like_file);
    if (strncmp(b->output, "ark:", 4) == 0 || strncmp(b->output, "ark,", 4) == 0)
        usage_error("phones are not written as a Kaldi table; Kaldi's tools read a .ctm");
    b->is_folder = (r->is_corpus && !is_file) || names_a_folder(b->output);
    b->format = label_format_for(b->is_folder ? "" : b->output, format);
    if (!b->format && !b->is_folder && strchr(basename(b->output), '.'))
        usage_error("cannot tell a format from the name '%s'; give --format", b->output);
    if (!b->format && (r->is_corpus || b->is_folder))
        b->format = b->is_folder ? &labels_phn : &labels_ctm;
    if (!b->format)
        b->format = &labels_tsv;
    if (r->is_corpus && !b->is_folder && !b->format->has_keys)
        usage_error("one file can hold a corpus only as ctm or jsonl; or give a folder");
}

int phones_command(int argc, char **argv) {
    request r = {.batch = {.output = "-", .kind = WRITES_LABELS, .produce = recognise, .user = &r},
                 .remote.model = SFE_PHONE_MODEL,
                 .extraction.monitor = &console};
    string_list *settings = &r.remote.settings;
    const char *stats = NULL;
    int format = -1;
    long jobs = 1;
    const option options[] = {
        {"output", "PATH", "a file, or a folder for a corpus", "standard output", .letter = 'o',
         .text = &r.batch.output},
        label_format_option(&format),
        {"model", "MODEL", "a model with a phone head: a file or, with --socket, a name",
         SFE_PHONE_MODEL, .text = &r.remote.model},
        stream_option("max-delay", settings),
        {"socket", "PATH", "use the daemon at this socket", .text = &r.remote.socket},
        cmvn_stats_option(&stats),
        stream_option("raw", settings),
        stream_option("channel", settings),
        stream_option("strict-rate", settings),
        jobs_option(&jobs),
        allow_commands_option(&r.allow_commands),
        {0},
    };
    const syntax command = {
        .operands = "INPUT...",
        .min_operands = 1,
        .max_operands = SIZE_MAX,
        .description =
            "Recognise the phones of a recording, a corpus or standard input (-), and print each\n"
            "as it is decided. With live input, Ctrl-C ends the audio and keeps the output.",
        .example = "arecord -q -f S16_LE -r 16000 | sparsefeat phones -",
        .options = options,
    };
    r.operands = parse_arguments(argc, argv, &command);
    r.input = r.operands[0];
    r.is_corpus = r.operands[1] || sfe_is_corpus(r.input);
    r.batch.jobs = (size_t)jobs;
    choose_output(&r, format);
    const char *const inputs[] = {r.input, r.remote.model, stats};
    for (size_t i = 0; i < SFE_COUNT(inputs); i++)
        guard_input(inputs[i]);
    guard_require(r.batch.output);
    add_cmvn_stats(settings, stats);
    r.extraction.options = options_from(settings);

    sfe_error error;
    const bool ok =
        sfe_options_set(&r.extraction.options, "stage=phones", &error) && run(&r, &error);
    return exit_status(ok, &error);
}
