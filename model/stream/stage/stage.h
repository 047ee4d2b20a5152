/* A stage is one kind of row that a stream can give. To add one, define its sfe_stage_NAME in a
 * file of this folder, and give it a row in SFE_STAGES. NAME is what users call it. */
#pragma once

#include "model/model.h"

#define SFE_STAGES(row) row(mfcc) row(deltas) row(features) row(fbank) row(posteriors)

/* The stream computes each input once, whichever stages read it. */
typedef enum {
    SFE_FROM_ENERGIES, /* each band's, and then the frame's */
    SFE_FROM_STATICS,  /* before CMVN */
    SFE_FROM_ENCODER,  /* the top layer's features, before any split */
    SFE_FROM_HEAD,     /* the posterior of each phone's states */
} sfe_stage_input;

typedef struct {
    sfe_stage_input input;
    size_t context; /* frames of statics that it reads on each side */

    /* Floats that it gives for a frame. */
    size_t (*width)(const sfe_model *model, sfe_form form);
    /* The batch's input points at its first frame, past any context. Safe on any thread. */
    void (*write)(const sfe_model *model, sfe_form form, const sfe_batch *batch);
} sfe_stage;

#define SFE_DECLARE_STAGE(name) extern const sfe_stage sfe_stage_##name;
SFE_STAGES(SFE_DECLARE_STAGE)

#define SFE_NUMBER_STAGE(name) SFE_STAGE_INDEX_##name,
enum { SFE_STAGES(SFE_NUMBER_STAGE) SFE_STAGE_COUNT };
