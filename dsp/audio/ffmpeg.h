/* The ffmpeg program, as the decoder of what phones and browsers record. It is given an open file,
 * so it sees no name and no shell is involved. Safe on any thread. */
#pragma once

#include "common/error.h"

typedef struct {
    bool is_cut;         /* the file merely ends too soon */
    double gap_samples;  /* of silence, put where the recording's clock jumps */
    char complaint[256]; /* the first report of damage; or "" */
} sfe_ffmpeg_report;

/* Decodes the first audio track of a regular file, as AU, into the file `output`. `format` is named
 * if ffmpeg is missing. Fills in a zeroed report. */
bool sfe_ffmpeg_decode(int input, const char *format, int output, sfe_ffmpeg_report *report,
                       sfe_error *error);
