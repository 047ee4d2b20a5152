/* The one process-wide lock. FFTW's planner, libsndfile's open error and soxr's set-up each keep
 * unguarded global state. */
#pragma once

void sfe_lock(void);
void sfe_unlock(void);
