/* MPEG audio, straight from libmpg123: libsndfile would stop at its estimate of the length. One
 * thread at a time. */
#ifndef SFE_DSP_AUDIO_MP3_H
#define SFE_DSP_AUDIO_MP3_H

#include "common/error.h"

#include <stdint.h>

typedef struct sfe_mp3 sfe_mp3;

/* Whether the open file starts with a frame, after any tags. */
bool sfe_mp3_is_in(int fd);

/* Borrows the descriptor, and sets the rate in Hz and the channels. */
sfe_mp3 *sfe_mp3_open(int fd, int *rate, int *channels, sfe_error *error);
void sfe_mp3_close(sfe_mp3 *mp3);

/* Counts are of samples of every channel, and 0 is the end. */
size_t sfe_mp3_read(sfe_mp3 *mp3, float *samples, size_t room);
bool sfe_mp3_seek(sfe_mp3 *mp3, int64_t position);

/* Whether what has been read had a fault, or ended too soon, with a warning that says so. */
bool sfe_mp3_warning(const sfe_mp3 *mp3, sfe_error *warning);

#endif
