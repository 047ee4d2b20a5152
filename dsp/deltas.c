#include "dsp/deltas.h"

#include <string.h>

enum { ORDERS = 3, TAPS = 2 * SFE_DELTA_CONTEXT + 1 };

/* The second delta's taps are the first's, convolved with themselves. */
static const double taps[ORDERS][TAPS] = {
    {0, 0, 0, 0, 1, 0, 0, 0, 0},
    {0, 0, -0.2, -0.1, 0, 0.1, 0.2, 0, 0},
    {0.04, 0.04, 0.01, -0.04, -0.1, -0.04, 0.01, 0.04, 0.04},
};

void sfe_deltas(const float *centre, size_t cepstra, float *row) {
    const float *oldest = centre - SFE_DELTA_CONTEXT * cepstra;
    memcpy(row, centre, cepstra * sizeof *row);
    for (size_t order = 1; order < ORDERS; order++) {
        for (size_t k = 0; k < cepstra; k++) {
            double sum = 0;
            for (size_t tap = 0; tap < TAPS; tap++)
                sum += taps[order][tap] * oldest[tap * cepstra + k];
            row[order * cepstra + k] = (float)sum;
        }
    }
}

void sfe_deltas_fold(const sfe_frontend *frontend, const double *on_window, double *on_statics) {
    const size_t cepstra = frontend->cepstra;
    memset(on_statics, 0, sfe_frontend_span(frontend) * sizeof *on_statics);
    for (size_t frame = 0; frame <= 2 * frontend->context; frame++) {
        for (size_t order = 0; order < ORDERS; order++, on_window += cepstra)
            for (size_t tap = 0; tap < TAPS; tap++)
                for (size_t k = 0; taps[order][tap] != 0 && k < cepstra; k++)
                    on_statics[(frame + tap) * cepstra + k] += taps[order][tap] * on_window[k];
    }
}
