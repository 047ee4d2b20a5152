/* MPEG audio, straight from libmpg123: libsndfile would stop at its estimate of the length. One
 * thread at a time. */
#pragma once

#include "common/error.h"
#include "dsp/audio/container.h"

typedef struct sfe_mp3 sfe_mp3;

/* Borrows the descriptor, and sets the rate in Hz and the channels. Fails with SFE_E_CODEC
 * if there is no frame. */
sfe_mp3 *sfe_mp3_open(int fd, int *rate, int *channels, sfe_error *error);
void sfe_mp3_close(sfe_mp3 *mp3);

/* Counts are of samples of every channel. Fewer than `room` mean the end, or the first bytes that
 * are not a frame of the same rate and channels. */
size_t sfe_mp3_read(sfe_mp3 *mp3, float *samples, size_t room);

/* Goes to `position`, or to a little before it, and returns where that is; or -1 if it cannot. */
int64_t sfe_mp3_seek(sfe_mp3 *mp3, int64_t position);

/* The samples that a Xing or Info frame promises, or 0. */
int64_t sfe_mp3_stated_length(const sfe_mp3 *mp3);

/* Before the first read: walks the frames of a file of `size` bytes, and goes back to its start. It
 * counts as cut if it ends in anything but a frame or a known tag. */
sfe_losses sfe_mp3_losses(sfe_mp3 *mp3, uint64_t size, bool is_in_wav);
