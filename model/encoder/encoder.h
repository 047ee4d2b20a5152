/* Runs rows through a model's layers. Safe on any thread. */
#pragma once

#include "model/encoder/layer/layer.h"

/* What becomes of signed features. Those that are never negative come out as they are. */
typedef enum { SFE_FORM_SPLIT, SFE_FORM_SIGNED, SFE_FORM_ABSOLUTE } sfe_form;
extern const char *const sfe_form_names[];

/* Rows go through the layers this many at a time, so that they stay in the cache between steps. */
enum { SFE_ENCODER_ROWS = 96 };

/* The bytes of scratch that a batch needs for each row, up to SFE_ENCODER_ROWS of them. */
size_t sfe_encoder_scratch(const sfe_layer *layers, size_t count);

/* Runs a batch through `count` layers, which must be at least one. For a model of audio, an input
 * row is the run of normalised statics around its frame. The rows' histories move on, and are
 * spoilt if a layer overflows. */
bool sfe_encode(const sfe_layer *layers, size_t count, sfe_form form, const sfe_batch *batch,
                sfe_error *error);

/* Puts a layer's features, as SFE_FORM_SIGNED gives them, into another form. The input may be the
 * output. */
void sfe_apply_form(const sfe_layer *layer, sfe_form form, const sfe_batch *batch);
