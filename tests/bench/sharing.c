/* Times live streams of phones and onsets, encoded one by one and in shared passes. Prints the
 * microseconds that a chunk of 20 ms takes in each way, a line for each round.
 *
 *     sharing AUDIO.s16le */
#include "common/files.h"
#include "model/stream/stream.h"
#include "tests/bench/harness.h"

enum { STREAMS = 10 * SFE_STREAMS_AT_ONCE, CHUNK_BYTES = 640, ROOM = 8, ROUNDS = 5 };

static void serve(sfe_stream *const *streams, size_t count, const char *chunk) {
    sfe_error error;
    for (size_t i = 0; i < count; i++)
        check(sfe_stream_push(streams[i], chunk, CHUNK_BYTES, &error) &&
                  sfe_stream_prepare(streams[i], ROOM, &error),
              &error);
    sfe_streams_encode(streams, count);
    for (size_t i = 0; i < count; i++) {
        check(sfe_stream_pull(streams[i], NULL, ROOM, &(size_t){0}, &error), &error);
        while (sfe_stream_phone(streams[i], &(sfe_recognised){0}))
            continue;
    }
}

static double time_chunk(const sfe_model *model, const sfe_buffer *audio, size_t at_once) {
    sfe_error error;
    sfe_options options = sfe_options_defaults();
    check(sfe_options_set(&options, "raw=s16le:16000:1", &error) &&
              sfe_options_set(&options, "stage=phones,onsets", &error),
          &error);
    sfe_stream *streams[STREAMS];
    for (size_t i = 0; i < STREAMS; i++) {
        streams[i] = sfe_stream_new(model, &options, &error);
        check(streams[i], &error);
    }
    const size_t chunks = sfe_buffer_size(audio) / CHUNK_BYTES;
    const double began = now();
    for (size_t chunk = 0; chunk < chunks; chunk++)
        for (size_t i = 0; i < STREAMS; i += at_once)
            serve(streams + i, at_once, (char *)sfe_buffer_data(audio) + chunk * CHUNK_BYTES);
    const double seconds = now() - began;
    for (size_t i = 0; i < STREAMS; i++)
        sfe_stream_free(streams[i]);
    return 1e6 * seconds / (double)(chunks * STREAMS);
}

int main(int argc, char **argv) {
    if (argc != 2)
        return fputs("usage: sharing AUDIO\n", stderr), 2;
    sfe_error error;
    sfe_buffer audio = {0};
    sfe_model *model = sfe_model_load(NULL, &error);
    check(model && sfe_file_read(argv[1], 1 << 30, &audio, &error), &error);
    for (int round = 0; round < ROUNDS; round++) {
        const double alone = time_chunk(model, &audio, 1);
        printf("%g %g\n", alone, time_chunk(model, &audio, SFE_STREAMS_AT_ONCE));
    }
    sfe_buffer_free(&audio);
    sfe_model_free(model);
    return EXIT_SUCCESS;
}
