/* What a decoder needs to know of the phones: how common each is, and what follows it. */
#pragma once

#include "model/train/sequence/trainer.h"
#include "model/train/supervised/phone_set.h"

/* Sets the phones, priors, bigram and trigram of an open trainer's model, from the targets that it
 * learns from. If the set keeps the initial model's phones, that model's figures are blended in.
 * Every rank must call it. */
bool sfe_phone_statistics_store(sfe_sequence_trainer *trainer, const sfe_phone_set *phones,
                                sfe_error *error);
