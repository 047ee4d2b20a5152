#include "model/options.h"

#include "common/text.h"

#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

sfe_options sfe_options_for(sfe_options options, sfe_stage stage) {
    options.stages[0] = stage;
    options.stage_count = 1;
    return options;
}

sfe_options sfe_options_defaults(void) {
    const sfe_options options = {.audio = sfe_audio_defaults(), .max_held_frames = UINT64_MAX};
    return sfe_options_for(options, SFE_STAGE_FEATURES);
}

void sfe_options_set_speaker(sfe_options *options, const sfe_cmvn_stats *stats, size_t cepstra) {
    options->speaker = *stats;
    options->speaker_cepstra = cepstra;
    if (stats->frames == 0) /* a speaker without one whole frame has nothing to normalise */
        options->speaker.frames = 1;
}

bool sfe_options_want(const sfe_options *options, sfe_stage stage) {
    for (size_t i = 0; i < options->stage_count; i++)
        if (options->stages[i] == stage)
            return true;
    return false;
}

size_t sfe_stage_width(const sfe_options *options, const sfe_model *model, sfe_stage stage) {
    if (stage == SFE_STAGE_FEATURES)
        return sfe_encoder_width(model, options->form);
    return (stage == SFE_STAGE_DELTAS ? 3 : 1) * model->frontend.cepstra;
}

size_t sfe_options_width(const sfe_options *options, const sfe_model *model) {
    size_t width = 0;
    for (size_t i = 0; i < options->stage_count; i++)
        width += sfe_stage_width(options, model, options->stages[i]);
    return width;
}

static bool set_stage(sfe_options *options, const char *list, sfe_error *error) {
    static const char *const names[] = {"mfcc", "deltas", "features", NULL};
    options->stage_count = 0;
    for (char name[SFE_ITEM_SIZE]; sfe_text_next_item(&list, name);) {
        const int stage = sfe_text_choice("stage", name, names, error);
        if (stage < 0)
            return false;
        if (sfe_options_want(options, (sfe_stage)stage))
            return sfe_fail(error, SFE_E_OPTION, "stage %s is listed twice", name);
        options->stages[options->stage_count++] = (sfe_stage)stage;
    }
    return true;
}

static bool set_form(sfe_options *options, const char *value, sfe_error *error) {
    const int form = sfe_text_choice("form", value, sfe_form_names, error);
    options->form = form < 0 ? options->form : (sfe_form)form;
    return form >= 0;
}

static bool set_raw(sfe_options *options, const char *value, sfe_error *error) {
    return sfe_pcm_parse(value, &options->audio.raw, error);
}

static bool set_channel(sfe_options *options, const char *value, sfe_error *error) {
    long channel;
    if (!sfe_text_integer("channel", value, 0, SFE_MAX_CHANNELS - 1, &channel, error))
        return false;
    options->audio.channel = (int)channel;
    return true;
}

static bool set_strict_rate(sfe_options *options, const char *value, sfe_error *error) {
    long flag;
    if (!sfe_text_integer("strict-rate", value, 0, 1, &flag, error))
        return false;
    options->strict_rate = flag;
    return true;
}

static bool read_stats(const json_t *rows, sfe_cmvn_stats *stats, size_t *cepstra) {
    const json_t *sums = json_array_get(rows, 0), *squares = json_array_get(rows, 1);
    const size_t columns = json_array_size(sums);
    if (json_array_size(rows) != 2 || json_array_size(squares) != columns || columns < 2 ||
        columns > SFE_MAX_CEPSTRA + 1)
        return false;
    *cepstra = columns - 1;
    stats->frames = json_number_value(json_array_get(sums, *cepstra));
    for (size_t k = 0; k < *cepstra; k++) {
        const json_t *sum = json_array_get(sums, k), *square = json_array_get(squares, k);
        stats->sums[k] = json_number_value(sum);
        stats->squares[k] = json_number_value(square);
        if (!json_is_number(sum) || !json_is_number(square) || stats->squares[k] < 0 ||
            fabs(stats->sums[k]) / 1e4 > stats->frames)
            return false;
    }
    return stats->frames >= 1;
}

static bool set_cmvn_stats(sfe_options *options, const char *value, sfe_error *error) {
    json_t *rows = json_loads(value, JSON_DECODE_INT_AS_REAL, NULL);
    const bool ok = read_stats(rows, &options->speaker, &options->speaker_cepstra);
    json_decref(rows);
    return ok || sfe_fail(error, SFE_E_OPTION,
                          "cmvn-stats must be [[sums..., frames], [sums of squares..., 0]] of at "
                          "least one frame of cepstra");
}

bool sfe_options_set(sfe_options *options, const char *setting, sfe_error *error) {
    static const struct {
        const char *name;
        bool (*set)(sfe_options *options, const char *value, sfe_error *error);
    } known[] = {
        {"stage", set_stage},     {"form", set_form},
        {"raw", set_raw},         {"strict-rate", set_strict_rate},
        {"channel", set_channel}, {"cmvn-stats", set_cmvn_stats},
    };
    const size_t length = strcspn(setting, "=");
    if (!setting[length])
        return sfe_fail(error, SFE_E_OPTION, "option '%.100s' is not NAME=VALUE", setting);
    for (size_t i = 0; i < SFE_COUNT(known); i++)
        if (strlen(known[i].name) == length && strncmp(setting, known[i].name, length) == 0)
            return known[i].set(options, setting + length + 1, error);
    return sfe_fail(error, SFE_E_OPTION, "unknown option '%.*s'", length < 100 ? (int)length : 100,
                    setting);
}
