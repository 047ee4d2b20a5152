/* What the fuzz targets share. Each is linked with libFuzzer, or with replay.c. */
#pragma once

#include "model/stream/stream.h"

#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* An assertion that no build turns off. */
#define require(condition)                                                                         \
    ((condition)                                                                                   \
         ? (void)0                                                                                 \
         : (fprintf(stderr, "%s:%d: not so: %s\n", __FILE__, __LINE__, #condition), abort()))

/* Pushes `audio` through a stream `chunk` bytes at a time, and appends the rows. Requires that
 * they are finite, and that a failure is explained. */
bool fuzz_stream(const sfe_model *model, const sfe_options *options, const uint8_t *audio,
                 size_t size, size_t chunk, sfe_buffer *rows);
