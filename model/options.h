/* What a caller can ask of a feature stream. The command line, the protocol and the library all
 * give these as the same names and values, which docs/protocol.md lists. */
#ifndef SFE_MODEL_OPTIONS_H
#define SFE_MODEL_OPTIONS_H

#include "dsp/audio/decoder.h"
#include "dsp/cmvn.h"
#include "model/encoder.h"

typedef enum { SFE_STAGE_MFCC, SFE_STAGE_DELTAS, SFE_STAGE_FEATURES, SFE_STAGES } sfe_stage;

typedef struct {
    sfe_stage stages[SFE_STAGES]; /* joined side by side in each row */
    size_t stage_count;
    sfe_form form;
    sfe_audio_options audio;
    bool strict_rate;       /* refuse audio that would need resampling */
    sfe_cmvn_stats speaker; /* no frames when not given */
    size_t speaker_cepstra;
    uint64_t max_held_frames; /* that utterance CMVN may wait for */
} sfe_options;

sfe_options sfe_options_defaults(void);

/* The same options, asking for that stage alone. */
sfe_options sfe_options_for(sfe_options options, sfe_stage stage);

/* Applies one "name=value". */
bool sfe_options_set(sfe_options *options, const char *setting, sfe_error *error);

/* Gives a speaker's statistics, for a model of `cepstra` statics. */
void sfe_options_set_speaker(sfe_options *options, const sfe_cmvn_stats *stats, size_t cepstra);

bool sfe_options_want(const sfe_options *options, sfe_stage stage);

/* Floats that one stage gives in a row, and that all those wanted give. */
size_t sfe_stage_width(const sfe_options *options, const sfe_model *model, sfe_stage stage);
size_t sfe_options_width(const sfe_options *options, const sfe_model *model);

#endif
