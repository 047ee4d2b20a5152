/* Deltas and windows, both of which are linear in a run of statics. Safe on any thread. */
#pragma once

#include "dsp/frontend.h"

/* Writes one frame's statics, deltas and second deltas. `centre` points at its statics, with
 * SFE_DELTA_CONTEXT rows of `cepstra` values on each side. */
void sfe_deltas(const float *centre, size_t cepstra, float *row);

/* Turns weights on a window into the weights on its run of statics that give the same sum:
 * sfe_frontend_window values in, sfe_frontend_span values out. */
void sfe_deltas_fold(const sfe_frontend *frontend, const double *on_window, double *on_statics);
