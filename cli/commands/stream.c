#include "cli/cmvn_stats.h"
#include "cli/commands/commands.h"
#include "cli/console.h"
#include "cli/output/destination.h"
#include "cli/output/guard.h"
#include "cli/remote.h"
#include "cli/shared_options.h"

#include <limits.h>

static bool run_job(void *user, sfe_sink sink, sfe_error *error) {
    remote_job *job = user;
    job->sink = sink;
    return remote_run(job, error);
}

int stream_command(int argc, char **argv) {
    remote_job job = {0};
    const char *output = NULL, *stats = NULL;
    sfe_label_options labels = {0};
    format_choice format = {FORMAT_FROM_NAME, DTYPE_FROM_NAME};
    long chunk_bytes = 0;
    const option options[] = {
        output_option(&output, "a file, - for standard output, or a Kaldi table"),
        format_option(&format),
        dtype_option(&format),
        socket_option(&job.socket),
        {"model", "NAME", "which of the daemon's models (default: its first)", .text = &job.model},
        {"model-id", "ID", "insist on the model with this id, or its first 8 or more digits",
         .text = &job.model_id},
        stream_option("stage", &job.settings),
        stream_option("form", &job.settings),
        FRONTEND_OPTIONS(&job.settings),
        {"labels", "FILE", "give one vector for each segment of this label file",
         .text = &labels.path},
        tier_option(&labels.tier),
        cmvn_stats_option(&stats),
        stream_option("raw", &job.settings),
        stream_option("channel", &job.settings),
        stream_option("strict-rate", &job.settings),
        {"chunk-bytes", "N", "send at most this much audio in a message", .number = &chunk_bytes,
         .min = 1, .max = INT_MAX},
        {0},
    };
    const syntax command = {
        .operands = "INPUT -o OUTPUT",
        .min_operands = 1,
        .max_operands = 1,
        .description = "Send a recording, or standard input (-), to the daemon and save its "
                       "features.\nWith live input, Ctrl-C ends the audio and keeps the output.",
        .example = "sparsefeat stream speech.wav -o speech.npy",
        .options = options,
    };
    const char *input = parse_arguments(argc, argv, &command)[0];
    job.chunk_bytes = (size_t)chunk_bytes;
    const sfe_options given = options_from(&job.settings);
    const sfe_utterance recording = recording_at(input, &given);
    job.input = &recording;
    console_expect_live_audio(input);
    destination to = destination_parse(output, format, false);
    guard_input(input);
    guard_input(labels.path);
    guard_input(stats);
    destination_require(&to);
    add_cmvn_stats(&job.settings, stats);

    sfe_labels segments = {0};
    job.labels = labels.path ? &segments : NULL;
    job.row_seconds = &to.row_seconds;
    sfe_error error;
    bool ok = false;
    if (labels.path && !sfe_labels_of_recording(&segments, labels, &recording, &console, &error))
        goto done;
    ok = destination_put_only(&to, recording.key, run_job, &job, &error);
done:
    sfe_labels_free(&segments);
    return exit_status(ok, &error);
}
