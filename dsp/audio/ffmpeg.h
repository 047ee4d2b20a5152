/* The ffmpeg program, as the decoder of what phones and browsers record. It is given an open file,
 * so it sees no name and no shell is involved. One thread at a time. */
#ifndef SFE_DSP_AUDIO_FFMPEG_H
#define SFE_DSP_AUDIO_FFMPEG_H

#include "common/error.h"

typedef struct sfe_ffmpeg sfe_ffmpeg;

/* Decodes the first audio track of a regular file, whose `format` is named if ffmpeg is missing.
 * Returns once there is some output, or will be none. */
sfe_ffmpeg *sfe_ffmpeg_start(int fd, const char *format, sfe_error *error);

/* Ends the program if it is still running. NULL is allowed. */
void sfe_ffmpeg_close(sfe_ffmpeg *ffmpeg);

/* A pipe of AU audio, which lasts until the close. A gap in the recording's clock is silence. */
int sfe_ffmpeg_output(const sfe_ffmpeg *ffmpeg);

/* Whether it has reported damage in what it has decoded so far. */
bool sfe_ffmpeg_has_complained(sfe_ffmpeg *ffmpeg);

/* Once the pipe has ended: fails unless all the audio was decoded, or the file merely ends too
 * soon, which sets `is_cut`. `rate` is the audio's, in Hz. */
bool sfe_ffmpeg_finish(sfe_ffmpeg *ffmpeg, int rate, bool *is_cut, sfe_error *error);

#endif
