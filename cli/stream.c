#include "cli/commands.h"
#include "cli/common.h"
#include "cli/console.h"
#include "cli/remote.h"
#include "cli/writer.h"

#include <limits.h>

int stream_command(int argc, char **argv) {
    remote_job job = {0};
    const char *output = NULL;
    int format = FORMAT_FROM_NAME;
    long chunk_bytes = 0;
    const option options[] = {
        output_option(&output, "where the features go; - is standard output"),
        format_option(&format),
        socket_option(&job.socket),
        {"model", "NAME", "which of the daemon's models (default: its first)", .text = &job.model},
        {"model-id", "ID", "insist on the model with this id, or its first 8 or more digits",
         .text = &job.model_id},
        stage_option(&job.settings),
        form_option(&job.settings),
        raw_option(&job.settings),
        channel_option(&job.settings),
        strict_rate_option(&job.settings),
        {"chunk-bytes", "N", "send at most this much audio in a message", .number = &chunk_bytes,
         .least = 1, .most = INT_MAX},
        {0},
    };
    const syntax command = {
        "INPUT -o OUTPUT",
        1,
        1,
        "Send a recording, or standard input (-), to the daemon and save its "
        "features.\nWith live input, Ctrl-C ends the audio and keeps the output.",
        "sparsefeat stream speech.wav -o speech.npy",
        options};
    job.input = parse_arguments(argc, argv, &command)[0];
    job.chunk_bytes = (size_t)chunk_bytes;
    options_from(&job.settings);
    refuse_overwriting(job.input, output);

    writer w;
    sfe_error error;
    job.sink = writer_sink(&w);
    const bool ok =
        writer_open(&w, output, format_for(output, format), &error) && remote_run(&job, &error);
    return conclude(writer_close(&w, ok, &error), &error);
}
