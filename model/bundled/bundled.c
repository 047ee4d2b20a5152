#include "model/bundled/bundled.h"

#include <string.h>

__asm__(".pushsection .rodata\n"
        "speech_1_start: .incbin \"" SFE_BUNDLED_FOLDER "/speech-1.safetensors\"\n"
        "speech_1_end:\n"
        ".popsection");

__attribute__((visibility("hidden"))) extern const char speech_1_start[], speech_1_end[];

const void *sfe_bundled_model(const char *name, size_t *size) {
    *size = (size_t)(speech_1_end - speech_1_start);
    return !name || strcmp(name, "speech-1") == 0 ? speech_1_start : NULL;
}
