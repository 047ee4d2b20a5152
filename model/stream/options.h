/* What a caller can ask of a feature stream. The command line, the protocol and the library all
 * give these as the same names and values, which docs/protocol.md lists. */
#pragma once

#include "dsp/audio/decoder.h"
#include "dsp/cmvn.h"
#include "model/stream/stage/stage.h"

/* These replace the model's settings. Each is 0, or NAN for a frequency, when it is not given. */
typedef struct {
    size_t rate, bands, cepstra;
    double low_hz, high_hz;
    enum { SFE_ENERGY_AS_USUAL, SFE_WITHOUT_ENERGY, SFE_WITH_ENERGY } energy;
} sfe_frontend_choices;

typedef struct {
    const sfe_stage *stages[SFE_STAGE_COUNT]; /* joined side by side in each row */
    size_t stage_count;
    bool gives_phones, gives_onsets; /* beside the rows, which may then have no stage */
    long max_delay_ms;               /* of a phone or an onset; 0 when not given */
    sfe_form form;
    sfe_frontend_choices frontend;
    sfe_audio_options audio;
    sfe_cmvn_stats speaker; /* no frames when not given */
    size_t speaker_cepstra;
    uint64_t max_held_frames; /* that utterance CMVN may wait for */
} sfe_options;

extern const sfe_setting sfe_option_settings[];

sfe_options sfe_options_defaults(void);

/* The same options, asking for that stage alone. */
sfe_options sfe_options_for(sfe_options options, const sfe_stage *stage);

/* Applies one "name=value". */
bool sfe_options_set(sfe_options *options, const char *assignment, sfe_error *error);

/* Whether the stream must run the phone decoder. */
bool sfe_options_decode(const sfe_options *options);

/* Whether the stream must compute that input. */
bool sfe_options_need(const sfe_options *options, sfe_stage_input input);

/* Whether any part of the front end is chosen. */
bool sfe_options_choose_frontend(const sfe_options *options);

/* The front end that a stream of this model then has. */
sfe_frontend sfe_options_frontend(const sfe_options *options, const sfe_model *model);

/* Floats in a row. */
size_t sfe_options_width(const sfe_options *options, const sfe_model *model);
