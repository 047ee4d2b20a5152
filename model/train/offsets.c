#include "model/train/offsets.h"

#include "common/random.h"
#include "common/text.h"

/* Far enough that offsets take only small weights, which leave a filter's picture as it was. */
static const double mean_shift = 100;

void sfe_offsets_add(const sfe_frontend *frontend, double max, long seed, sfe_matrix weights,
                     double *mean, double *scale) {
    /* The central delta of the energy, less the statics that it is made of, is always zero. */
    const size_t cepstra = frontend->cepstra, frame = 3 * cepstra;
    const size_t centre = frontend->context * frame;
    const size_t inputs[] = {centre + cepstra, centre - 2 * frame, centre - frame, centre + frame,
                             centre + 2 * frame};
    static const double null_vector[] = {1, 0.2, 0.1, -0.1, -0.2};
    const double square = sfe_dot(null_vector, null_vector, SFE_COUNT(null_vector));

    for (size_t i = 0; i < SFE_COUNT(null_vector); i++)
        mean[inputs[i]] -= mean_shift * null_vector[i];
    sfe_random random = {.state = ~(uint64_t)seed};
    for (size_t j = 0; j < weights.rows; j++) {
        double *filter = sfe_row(weights, j);
        const double offset = max * scale[j] * (2 * sfe_random_uniform(&random) - 1);
        double missing = offset / mean_shift;
        for (size_t i = 0; i < SFE_COUNT(null_vector); i++)
            missing -= filter[inputs[i]] * null_vector[i];
        for (size_t i = 0; i < SFE_COUNT(null_vector); i++)
            filter[inputs[i]] += missing * null_vector[i] / square;
        scale[j] = hypot(scale[j], offset);
    }
}
