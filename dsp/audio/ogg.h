/* Checks the pages of an Ogg file, since libsndfile passes over a bad one and stops at the end of
 * the first stream of a chain. Safe on any thread. */
#ifndef SFE_DSP_AUDIO_OGG_H
#define SFE_DSP_AUDIO_OGG_H

#include "dsp/audio/container.h"

/* Reads all `size` bytes, and leaves the descriptor's position alone. */
sfe_losses sfe_losses_of_ogg(int fd, uint64_t size);

#endif
