#include "model/bundled/bundled.h"

#include <string.h>

#define MODELS(row)                                                                                \
    row(english_2, SFE_DEFAULT_MODEL) row(english_1, "english-1") row(speech_1, "speech-1")

#define EMBED(symbol, name)                                                                        \
    __asm__(".pushsection .rodata\n" #symbol "_start: .incbin \"" SFE_BUNDLED_FOLDER "/" name      \
            ".safetensors\"\n" #symbol "_end:\n.popsection");                                      \
    __attribute__((visibility("hidden"))) extern const char symbol##_start[], symbol##_end[];
#define NAME(symbol, name) name,
#define BOUNDS(symbol, name) {symbol##_start, symbol##_end},

MODELS(EMBED)

const char *const sfe_bundled_names[] = {MODELS(NAME) NULL};

const void *sfe_bundled_model(const char *name, size_t *size) {
    static const char *const bounds[][2] = {MODELS(BOUNDS)};
    for (size_t i = 0; sfe_bundled_names[i]; i++) {
        if (!name || strcmp(name, sfe_bundled_names[i]) == 0) {
            *size = (size_t)(bounds[i][1] - bounds[i][0]);
            return bounds[i][0];
        }
    }
    return NULL;
}
