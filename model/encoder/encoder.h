/* Runs rows through a model's layers. Safe on any thread. */
#pragma once

#include "model/model.h"

/* What becomes of signed features. Those that are never negative come out as they are. */
typedef enum { SFE_FORM_SPLIT, SFE_FORM_SIGNED, SFE_FORM_ABSOLUTE } sfe_form;
extern const char *const sfe_form_names[];

/* Values in a row of output. The model has at least one layer. */
size_t sfe_encoder_width(const sfe_model *model, sfe_form form);

/* For a model of audio, an input row is the run of normalised statics around its frame. */
bool sfe_encode(const sfe_model *model, sfe_form form, const sfe_batch *batch, sfe_error *error);

/* Puts features that were encoded as SFE_FORM_SIGNED into another form. */
void sfe_apply_form(const sfe_model *model, sfe_form form, const sfe_batch *batch);
