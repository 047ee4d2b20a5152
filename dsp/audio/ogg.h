/* Checks the pages of an Ogg file, since libsndfile passes over a bad one and stops at the end of
 * the first stream of a chain. Safe on any thread. */
#pragma once

#include "dsp/audio/container.h"

/* Reads all `size` bytes, and leaves the descriptor's position alone. */
sfe_losses sfe_losses_of_ogg(int fd, uint64_t size);
