#include "model/stream/options.h"

#include <jansson.h>
#include <math.h>
#include <string.h>

/* This only bounds what is parsed. The front end checks a frequency against its rate. */
enum { MAX_HZ = 1000000 };

#define ADDRESS(name) &sfe_stage_##name,
#define NAME(name) #name,
static const sfe_stage *const stages[] = {SFE_STAGES(ADDRESS)};
static const char *const stage_names[] = {SFE_STAGES(NAME) NULL};

/* Users list phones and onsets among the stages, though they are not rows. */
enum { PHONES = SFE_STAGE_COUNT, ONSETS, LISTABLE_COUNT };
static const char *const listable_names[] = {SFE_STAGES(NAME) "phones", "onsets", NULL};

static bool set_stage(void *object, const char *list, sfe_error *error) {
    sfe_options *options = object;
    bool is_listed[LISTABLE_COUNT] = {0};
    char name[SFE_ITEM_SIZE];
    options->stage_count = 0;
    while (sfe_text_next_item(&list, name)) {
        const int index = sfe_parse_choice("stage", name, listable_names, error);
        if (index < 0)
            return false;
        if (is_listed[index])
            return sfe_fail(error, SFE_E_OPTION, "stage %s is listed twice", name);
        is_listed[index] = true;
        if (index < SFE_STAGE_COUNT)
            options->stages[options->stage_count++] = stages[index];
    }
    options->gives_phones = is_listed[PHONES];
    options->gives_onsets = is_listed[ONSETS];
    return true;
}

static bool set_form(void *object, const char *text, sfe_error *error) {
    const int form = sfe_parse_choice("form", text, sfe_form_names, error);
    if (form < 0)
        return false;
    ((sfe_options *)object)->form = (sfe_form)form;
    return true;
}

static bool set_raw(void *object, const char *text, sfe_error *error) {
    return sfe_pcm_parse(text, &((sfe_options *)object)->audio.raw, error);
}

static bool set_energy(void *object, const char *text, sfe_error *error) {
    static const char *const answers[] = {"no", "yes", "false", "true", "0", "1", NULL};
    const int answer = sfe_parse_choice("answer", text, answers, error);
    const bool is_yes = answer % 2 == 1;
    ((sfe_options *)object)->frontend.energy = is_yes ? SFE_WITH_ENERGY : SFE_WITHOUT_ENERGY;
    return answer >= 0;
}

static bool read_stats(const json_t *rows, sfe_cmvn_stats *stats, size_t *cepstra) {
    const json_t *sums = json_array_get(rows, 0), *squares = json_array_get(rows, 1);
    const size_t columns = json_array_size(sums);
    const bool is_two_rows = json_array_size(rows) == 2 && json_array_size(squares) == columns;
    if (!is_two_rows || columns < 2 || columns > SFE_MAX_CEPSTRA + 1)
        return false;
    *cepstra = columns - 1;
    stats->frames = json_number_value(json_array_get(sums, *cepstra));
    for (size_t k = 0; k < *cepstra; k++) {
        const json_t *sum = json_array_get(sums, k), *square = json_array_get(squares, k);
        stats->sums[k] = json_number_value(sum);
        stats->squares[k] = json_number_value(square);
        const bool is_plausible =
            stats->squares[k] >= 0 && fabs(stats->sums[k]) / 1e4 <= stats->frames;
        if (!json_is_number(sum) || !json_is_number(square) || !is_plausible)
            return false;
    }
    return stats->frames >= 1;
}

static bool set_cmvn_stats(void *object, const char *text, sfe_error *error) {
    sfe_options *options = object;
    json_t *rows = json_loads(text, JSON_DECODE_INT_AS_REAL, NULL);
    const bool is_valid = read_stats(rows, &options->speaker, &options->speaker_cepstra);
    json_decref(rows);
    if (!is_valid)
        return sfe_fail(error, SFE_E_OPTION,
                        "cmvn-stats must be [[sums..., frames], [sums of squares..., 0]] of at "
                        "least one frame of cepstra");
    return true;
}

const sfe_setting sfe_option_settings[] = {
    {"stage", "LIST", "what each row holds; a comma list is joined side by side", "features",
     SFE_CUSTOM(set_stage), .choices = stage_names},
    {"form", "FORM", "of the features", "split", SFE_CUSTOM(set_form), .choices = sfe_form_names},
    {"raw", "FORMAT", "the audio is headerless PCM, such as s16le:16000:1", SFE_CUSTOM(set_raw)},
    {"channel", "N", "take this channel, from 0, in place of the average of them all",
     SFE_INTEGER(sfe_options, audio.channel, 0, SFE_MAX_CHANNELS - 1)},
    {"strict-rate", NULL, "refuse audio that is not at the model's sample rate",
     SFE_INTEGER(sfe_options, audio.strict_rate, 0, 1)},
    {"max-delay", "MS",
     "the most audio that may follow a phone before it is reported (default: 300)",
     SFE_INTEGER(sfe_options, max_delay_ms, 1, 2000)},
    {"bands", "N", "mel filters, for stages that need no model (default: 23)",
     SFE_INTEGER(sfe_options, frontend.bands, 3, SFE_MAX_BANDS)},
    {"cepstra", "N", "MFCCs in a frame, likewise (default: 13)",
     SFE_INTEGER(sfe_options, frontend.cepstra, 1, SFE_MAX_CEPSTRA)},
    {"low-freq", "HZ", "where the mel filters start (default: 20)",
     SFE_REAL(sfe_options, frontend.low_hz, MAX_HZ), .min = -MAX_HZ},
    {"high-freq", "HZ", "where they end; 0, the default, or less counts from half the rate",
     SFE_REAL(sfe_options, frontend.high_hz, MAX_HZ), .min = -MAX_HZ},
    {"use-energy", "ANSWER",
     "whether the first value is the log energy (default: yes for MFCCs, no for fbank)",
     SFE_CUSTOM(set_energy)},
    {"rate", "HZ", "the sample rate at which those stages are computed (default: 16000)",
     SFE_INTEGER(sfe_options, frontend.rate, 4000, 48000)},
    {"cmvn-stats", "JSON", "a speaker's CMVN statistics", SFE_CUSTOM(set_cmvn_stats)},
    {0},
};

sfe_options sfe_options_defaults(void) {
    sfe_options options = {.frontend = {.low_hz = NAN, .high_hz = NAN},
                           .audio = sfe_audio_defaults(),
                           .max_held_frames = UINT64_MAX};
    sfe_settings_init(sfe_option_settings, &options);
    return options;
}

sfe_options sfe_options_for(sfe_options options, const sfe_stage *stage) {
    options.stages[0] = stage;
    options.stage_count = 1;
    options.gives_phones = false;
    options.gives_onsets = false;
    return options;
}

bool sfe_options_set(sfe_options *options, const char *assignment, sfe_error *error) {
    const size_t length = strcspn(assignment, "=");
    if (!assignment[length])
        return sfe_fail(error, SFE_E_OPTION, "option '%.100s' is not NAME=VALUE", assignment);
    const sfe_setting *setting = sfe_settings_find(sfe_option_settings, assignment);
    if (!setting || strncmp(assignment, setting->name, length) != 0)
        return sfe_fail(error, SFE_E_OPTION, "unknown option '%.*s'", (int)sfe_min(length, 100),
                        assignment);
    return sfe_setting_parse(setting, options, assignment + length + 1, error);
}

bool sfe_options_decode(const sfe_options *options) {
    return options->gives_phones || options->gives_onsets;
}

bool sfe_options_need(const sfe_options *options, sfe_stage_input input) {
    bool reads[SFE_FROM_HEAD + 1] = {[SFE_FROM_HEAD] = sfe_options_decode(options)};
    for (size_t i = 0; i < options->stage_count; i++)
        reads[options->stages[i]->input] = true;
    return reads[input] || (input == SFE_FROM_ENCODER && reads[SFE_FROM_HEAD]);
}

bool sfe_options_choose_frontend(const sfe_options *options) {
    const sfe_frontend_choices *chosen = &options->frontend;
    return chosen->rate || chosen->bands || chosen->cepstra || !isnan(chosen->low_hz) ||
           !isnan(chosen->high_hz) || chosen->energy;
}

sfe_frontend sfe_options_frontend(const sfe_options *options, const sfe_model *model) {
    if (!sfe_options_choose_frontend(options))
        return model->frontend;
    const sfe_frontend_choices *chosen = &options->frontend;
    sfe_frontend frontend = model->frontend;
    if (chosen->rate && model->mfcc) {
        frontend.frame_length = frontend.frame_length * chosen->rate / frontend.rate;
        frontend.frame_shift = frontend.frame_shift * chosen->rate / frontend.rate;
        frontend.rate = chosen->rate;
    }
    frontend.bands = chosen->bands ? chosen->bands : frontend.bands;
    frontend.cepstra = chosen->cepstra ? chosen->cepstra : frontend.cepstra;
    if (!sfe_options_need(options, SFE_FROM_STATICS))
        frontend.cepstra = sfe_min(frontend.cepstra, frontend.bands);
    frontend.low_hz = isnan(chosen->low_hz) ? frontend.low_hz : chosen->low_hz;
    frontend.high_hz = isnan(chosen->high_hz) ? frontend.high_hz : chosen->high_hz;
    frontend.has_c0 = chosen->energy == SFE_WITHOUT_ENERGY;
    frontend.fbank_has_energy = chosen->energy == SFE_WITH_ENERGY;
    return frontend;
}

size_t sfe_options_width(const sfe_options *options, const sfe_model *model) {
    size_t width = 0;
    for (size_t i = 0; i < options->stage_count; i++)
        width += options->stages[i]->width(model, options->form);
    return width;
}
