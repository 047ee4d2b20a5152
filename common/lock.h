/* The one process-wide lock. FFTW's planner, libsndfile's open error and soxr's set-up each keep
 * unguarded global state. */
#ifndef SFE_COMMON_LOCK_H
#define SFE_COMMON_LOCK_H

void sfe_lock(void);
void sfe_unlock(void);

#endif
