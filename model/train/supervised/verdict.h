/* Says what training achieved, beside the initial model and a bundled one with the same phones. */
#pragma once

#include "model/train/supervised/held_out.h"

/* Adds the held-out figures to the trained model's metadata. Fails with SFE_E_MODEL if it has
 * learned nothing. Every rank must call it. */
bool sfe_give_verdict(const sfe_sequence_trainer *trainer, const sfe_phone_set *phones,
                      sfe_model *model, sfe_error *error);
