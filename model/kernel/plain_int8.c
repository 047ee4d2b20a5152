#include "model/kernel/kernel.h"

#include <string.h>

void sfe_multiply_int8_plain(const sfe_int8_gemm_args *job) {
    for (size_t i = 0; i < job->rows; i++) {
        const uint8_t *left = job->left + i * job->depth;
        const int8_t *right = job->right;
        for (size_t column = 0; column < job->columns; column += SFE_PANEL) {
            int32_t sums[SFE_PANEL] = {0};
            for (size_t k = 0; k < job->depth; k += SFE_GROUP)
                for (size_t j = 0; j < SFE_PANEL; j++)
                    for (size_t g = 0; g < SFE_GROUP; g++)
                        sums[j] += left[k + g] * *right++;
            memcpy(job->out + i * job->columns + column, sums, sizeof sums);
        }
    }
}
