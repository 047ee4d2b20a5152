#include "dsp/frontend.h"

#include "common/text.h"

#include <stdio.h>
#include <string.h>

static const char *const cmvn_names[] = {"none", "causal", "utterance", "speaker", NULL};

#define FIELD(name) #name, offsetof(sfe_frontend, name)

static const struct {
    const char *name;
    size_t offset;
    long min, max;
    const char *const *choices;
} settings[SFE_FRONTEND_SETTINGS] = {
    {FIELD(rate), 4000, 48000, NULL},
    {FIELD(frame_length), 32, SFE_MAX_FRAME_LENGTH, NULL},
    {FIELD(frame_shift), 8, SFE_MAX_FRAME_LENGTH, NULL},
    {FIELD(bands), 3, SFE_MAX_BANDS, NULL},
    {FIELD(cepstra), 1, SFE_MAX_CEPSTRA, NULL},
    {FIELD(context), 0, 20, NULL},
    {FIELD(resampler), 0, 0, sfe_soxr_recipe_names},
    {FIELD(cmvn), 0, 0, cmvn_names},
    {FIELD(cmvn_memory), 2, 1000000, NULL},
};

sfe_frontend sfe_frontend_defaults(void) {
    return (sfe_frontend){.rate = 16000,
                          .frame_length = 400,
                          .frame_shift = 160,
                          .bands = 23,
                          .cepstra = 13,
                          .context = 5,
                          .resampler = SFE_SOXR_HQ,
                          .cmvn = SFE_CMVN_NONE,
                          .cmvn_memory = 200};
}

bool sfe_frontend_check(const sfe_frontend *frontend, sfe_error *error) {
    if (frontend->cepstra > frontend->bands)
        return sfe_fail(error, SFE_E_OPTION, "%zu cepstra need at least as many bands, not %zu",
                        frontend->cepstra, frontend->bands);
    if (frontend->frame_shift > frontend->frame_length)
        return sfe_fail(error, SFE_E_OPTION,
                        "a frame shift of %zu samples is longer than the frame of %zu",
                        frontend->frame_shift, frontend->frame_length);
    return true;
}

const char *sfe_frontend_name(size_t index) {
    return settings[index].name;
}

void sfe_frontend_get(const sfe_frontend *frontend, size_t index, char text[SFE_SETTING_SIZE]) {
    const size_t value = *(const size_t *)((const char *)frontend + settings[index].offset);
    if (settings[index].choices)
        snprintf(text, SFE_SETTING_SIZE, "%s", settings[index].choices[value]);
    else
        snprintf(text, SFE_SETTING_SIZE, "%zu", value);
}

bool sfe_frontend_set(sfe_frontend *frontend, const char *name, const char *text,
                      sfe_error *error) {
    for (size_t i = 0; i < SFE_COUNT(settings); i++) {
        if (strcmp(name, settings[i].name) != 0)
            continue;
        long value = -1;
        if (settings[i].choices)
            value = sfe_text_choice(name, text, settings[i].choices, error);
        else
            sfe_text_integer(name, text, settings[i].min, settings[i].max, &value, error);
        if (value >= 0)
            *(size_t *)((char *)frontend + settings[i].offset) = (size_t)value;
        return value >= 0;
    }
    return sfe_fail(error, SFE_E_OPTION, "unknown front-end setting '%s'", name);
}
