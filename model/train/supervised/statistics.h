/* What a decoder needs to know of the phones: how common each is, and what follows it. */
#pragma once

#include "model/train/supervised/phone_set.h"

/* Adds the phones' names, priors and bigram to a model, from the store's targets over all ranks. If
 * the set keeps the phones of `start`, that head's figures are blended in. Every rank must call
 * it. */
bool sfe_phone_statistics_store(const sfe_phone_set *phones, const sfe_frame_store *store,
                                const sfe_head *start, const sfe_parallel_context *parallel,
                                sfe_tensor_file *model, sfe_error *error);
