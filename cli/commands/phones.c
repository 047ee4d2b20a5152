#include "cli/batch.h"
#include "cli/commands/commands.h"
#include "cli/console.h"
#include "cli/output/guesses.h"
#include "cli/remote.h"
#include "cli/shared_options.h"
#include "model/bundled/bundled.h"
#include "model/corpus/extraction.h"
#include "model/corpus/file_kinds.h"

typedef struct {
    char **operands;
    bool is_corpus, allow_commands;
    output_batch batch;
    remote_job remote;         /* does the work if it has a socket */
    sfe_extraction extraction; /* does the work otherwise */
    sfe_model *model;
    sfe_corpus corpus;
} request;

static bool write_phone(void *w, const sfe_recognised *phone, sfe_error *error) {
    const label next = {.time = phone->time, .name = phone->name, .confidence = phone->confidence};
    return writer_add_label(w, next, error);
}

static bool recognise(void *user, const sfe_utterance *utterance, writer *w, sfe_error *error) {
    const request *r = user;
    remote_job remote = r->remote;
    remote.phones = (sfe_phone_sink){.take = write_phone, .user = w};
    if (remote.socket)
        return remote_run(&remote, utterance, error);
    return sfe_extraction_run(&r->extraction, utterance,
                              (sfe_extract_sinks){.phones = remote.phones}, error);
}

static bool run_recording(request *r, sfe_error *error) {
    sfe_utterance recording = recording_at(r->operands[0], &r->extraction.options);
    const sfe_corpus only = {.utterances = &recording, .count = 1};
    if (r->batch.to.layout == TO_FOLDER && !guesses_check_place(&only, r->batch.to.path, error))
        return false;
    console_expect_live_audio(recording.path);
    const bool can_measure = r->model && sfe_is_regular_file(recording.path);
    if (can_measure && !sfe_extraction_measure_one(&r->extraction, &recording, error))
        return false;
    return batch_run_recording(&r->batch, &recording, error);
}

/* Sends an empty stream, so that a missing daemon or model is reported only once. */
static bool check_daemon(const request *r, sfe_error *error) {
    const sfe_utterance nothing = {.path = "/dev/null"};
    remote_job probe = {.socket = r->remote.socket,
                        .model = r->remote.model,
                        .name = r->remote.socket,
                        .phones.take = write_phone};
    for (const char *const *setting = r->remote.settings.items; *setting; setting++)
        if (sfe_assignment_value(*setting, "max-delay") ||
            sfe_assignment_value(*setting, "cmvn-stats"))
            list_add(&probe.settings, *setting);
    list_add(&probe.settings, "raw=s16le:48000:1");
    return remote_run(&probe, &nothing, error);
}

static bool run_corpus(request *r, sfe_error *error) {
    const char *folder = r->batch.to.layout == TO_FOLDER ? r->batch.to.path : NULL;
    if (!read_corpus(&r->corpus, r->operands, r->allow_commands, &r->extraction.options, error))
        return false;
    if (r->remote.socket && !check_daemon(r, error))
        return false;
    if (!guesses_check_place(&r->corpus, folder, error) || !batch_open(&r->batch, error))
        return false;
    if (r->model && !sfe_extraction_measure(&r->extraction, &r->corpus, NULL, r->batch.jobs, error))
        return false;
    return batch_run_corpus(&r->batch, r->corpus.utterances, r->corpus.count, error);
}

static bool run(request *r, sfe_error *error) {
    const char *stage = r->remote.wants_onsets ? "stage=onsets" : "stage=phones";
    if (!sfe_options_set(&r->extraction.options, stage, error))
        return false;
    if (!r->remote.socket) {
        r->extraction.model = r->model = sfe_model_load(r->remote.model, error);
        if (!r->model || !sfe_extraction_prepare(&r->extraction, error))
            return false;
    }
    return r->is_corpus ? run_corpus(r, error) : run_recording(r, error);
}

int phones_command(int argc, char **argv) {
    request r = {.batch = {.jobs = 1, .produce = recognise, .user = &r},
                 .extraction.monitor = &console};
    string_list *settings = &r.remote.settings;
    output_request output = OUTPUT_REQUEST("-");
    const option options[] = {
        {"output", "PATH", "a file, or a folder for a corpus", "standard output", .letter = 'o',
         .text = &output.path},
        label_format_option(&output),
        {"model", "MODEL", "a model with a phone head: a file or, with --socket, a name",
         SFE_DEFAULT_MODEL ", or the daemon's", .text = &r.remote.model},
        {"onsets", NULL, "print each phone as it starts: a provisional time and name",
         .flag = &r.remote.wants_onsets},
        stream_option("max-delay", settings),
        {"socket", "PATH", "use the daemon at this socket", .text = &r.remote.socket},
        AUDIO_OPTIONS(settings),
        jobs_option(&r.batch.jobs),
        allow_commands_option(&r.allow_commands),
        {0},
    };
    const syntax command = {
        .operands = "INPUT...",
        .max_operands = SIZE_MAX,
        .description =
            "Recognise the phones of a recording, a corpus or standard input (-), and print each\n"
            "as it is decided. With live input, Ctrl-C ends the audio and keeps the output.",
        .example = "arecord -q -f S16_LE -r 16000 | sparsefeat phones -",
    };
    r.operands = parse_arguments(argc, argv, &command, options);
    r.is_corpus = r.operands[1] || sfe_is_corpus(r.operands[0]);
    guard_input(r.operands[0]);
    guard_input(r.remote.model);
    r.batch.to = r.remote.wants_onsets ? destination_for_onsets(output, r.is_corpus)
                                       : destination_for_phones(output, r.is_corpus);
    r.extraction.options = options_from(settings);

    sfe_error error;
    const bool ok = run(&r, &error);
    batch_close(&r.batch);
    sfe_corpus_free(&r.corpus);
    sfe_extraction_free(&r.extraction);
    sfe_model_free(r.model);
    return exit_status(ok, &error);
}
