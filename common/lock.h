/* The one process-wide lock. FFTW's planner, libsndfile's open error, soxr's set-up and the serial
 * build of OpenBLAS each keep unguarded global state. */
#ifndef SFE_COMMON_LOCK_H
#define SFE_COMMON_LOCK_H

void sfe_lock(void);
void sfe_unlock(void);

#endif
