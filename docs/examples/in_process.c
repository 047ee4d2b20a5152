/* Reads a WAV file from standard input, and writes its frames to standard output as float32. It
 * needs no daemon. Its arguments are options, such as stage=mfcc.
 *
 *     cc in_process.c $(pkg-config --cflags --libs sparsefeat) -o in_process
 *     ./in_process < speech.wav > speech.f32
 */
#include <sparsefeat.h>
#include <stdbool.h>
#include <stdio.h>

enum { FLOATS = 1 << 16 };

static bool write_ready_frames(sfe_extractor *extractor) {
    static float frames[FLOATS];
    const size_t width = sfe_extractor_width(extractor), room = FLOATS / width;
    for (size_t count = room; count == room;) {
        if (sfe_extractor_pull(extractor, frames, room, &count) != 0)
            return false;
        fwrite(frames, width * sizeof(float), count, stdout);
    }
    return true;
}

static bool run(sfe_extractor *extractor) {
    char audio[16384];
    for (size_t size = 1; size > 0;) {
        size = fread(audio, 1, sizeof audio, stdin);
        if ((size ? sfe_extractor_push(extractor, audio, size) : sfe_extractor_end(extractor)) ||
            !write_ready_frames(extractor))
            return false;
        for (const char *warning; (warning = sfe_extractor_warning(extractor));)
            fprintf(stderr, "%s\n", warning);
    }
    return true;
}

int main(int argc, char **argv) {
    char error[256];
    const char *const *options = argc > 1 ? (const char *const *)argv + 1 : NULL;
    sfe_engine *engine = sfe_engine_open(NULL, error, sizeof error);
    sfe_extractor *extractor =
        engine ? sfe_extractor_open(engine, options, error, sizeof error) : NULL;
    const bool ok = extractor && run(extractor);
    if (!ok)
        fprintf(stderr, "%s\n", extractor ? sfe_extractor_error(extractor) : error);
    sfe_extractor_close(extractor);
    sfe_engine_close(engine);
    return !ok || fflush(stdout) != 0;
}
