#include "dsp/simd.h"
#include "model/encoder/kernel/kernel.h"

void sfe_multiply_int8_plain(const sfe_int8_gemm_args *job) {
    for (size_t i = 0; i < job->rows; i++) {
        for (size_t column = 0; column < job->columns; column += SFE_PANEL) {
            int32_t sums[SFE_PANEL] = {0};
            for (size_t k = 0; k < job->depth; k++) {
                const sfe_int8_group *group = &job->left[(i * job->depth + k) / SFE_GROUP];
                const int8_t *w =
                    job->right + sfe_int8_index(job->depth, k, group->signs[k % SFE_GROUP], column);
                for (size_t j = 0; j < SFE_PANEL; j++)
                    sums[j] += group->sizes[k % SFE_GROUP] * w[j * SFE_GROUP];
            }
            memcpy(job->out + i * job->columns + column, sums, sizeof sums);
        }
    }
}

void sfe_multiply_sparse_plain(const sfe_sparse_args *job) {
    for (size_t i = 0; i < job->rows; i++) {
        const sfe_entry *entries = job->left + i * job->left_row;
        for (size_t column = 0; column < job->columns; column += SFE_PANEL) {
            float sums[SFE_PANEL];
            memcpy(sums, job->start + i * job->start_row + column, sizeof sums);
            for (const sfe_entry *e = entries; e < entries + job->counts[i]; e++)
                for (size_t j = 0; j < SFE_PANEL; j++)
                    sums[j] += e->value * job->right[e->offset + column + j];
            memcpy(job->out + i * job->out_row + column, sums, sizeof sums);
        }
    }
}

void sfe_sample_product_plain(const sfe_sparse_args *job) {
    for (size_t i = 0; i < job->rows; i++) {
        sfe_entry *entries = job->left + i * job->left_row;
        for (sfe_entry *e = entries; e < entries + job->counts[i]; e++)
            e->value = sfe_dot_floats(job->start + i * job->start_row, job->right + e->offset,
                                      job->columns);
    }
}
