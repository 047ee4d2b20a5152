#include "cli/batch.h"
#include "cli/commands/commands.h"
#include "cli/console.h"
#include "cli/remote.h"
#include "cli/shared_options.h"

#include <limits.h>

static bool produce(void *user, const sfe_utterance *recording, writer *w, sfe_error *error) {
    remote_job *job = user;
    job->sink = writer_sink(w);
    job->row_seconds = &w->about.row_seconds;
    return remote_run(job, recording, error);
}

int stream_command(int argc, char **argv) {
    remote_job job = {0};
    output_request output = OUTPUT_REQUEST(NULL);
    sfe_label_options labels = {0};
    const option options[] = {
        output_option(&output.path, "a file, - for standard output, or a Kaldi table"),
        matrix_format_option(&output),
        dtype_option(&output),
        socket_option(&job.socket),
        {"model", "NAME", "which of the daemon's models (default: its first that suits)",
         .text = &job.model},
        {"model-id", "ID", "insist on the model with this id, or its first 8 or more digits",
         .text = &job.model_id},
        ROW_OPTIONS(&job.settings),
        {"labels", "FILE", "give one vector for each segment of this label file",
         .text = &labels.path},
        tier_option(&labels.tier),
        AUDIO_OPTIONS(&job.settings),
        {"chunk-bytes", "N", "send at most this much audio in a message",
         .number = &job.chunk_bytes, .min = 1, .max = INT_MAX},
        {0},
    };
    const syntax command = {
        .operands = "INPUT -o OUTPUT",
        .max_operands = 1,
        .description = "Send a recording, or standard input (-), to the daemon and save its "
                       "features.\nWith live input, Ctrl-C ends the audio and keeps the output.",
        .example = "sparsefeat stream speech.wav -o speech.npy",
    };
    const char *input = parse_arguments(argc, argv, &command, options)[0];
    const sfe_options given = options_from(&job.settings);
    const sfe_utterance recording = recording_at(input, &given);
    guard_input(input);
    guard_input(labels.path);
    output_batch b = {.to = destination_for_rows(output, false), .produce = produce, .user = &job};
    console_expect_live_audio(input);

    sfe_labels segments = {0};
    job.labels = labels.path ? &segments : NULL;
    sfe_error error;
    bool ok =
        !labels.path || sfe_labels_of_recording(&segments, labels, &recording, &console, &error);
    if (ok)
        ok = batch_run_recording(&b, &recording, &error);
    sfe_labels_free(&segments);
    return exit_status(ok, &error);
}
