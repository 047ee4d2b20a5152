#include "model/corpus/file_kinds.h"

#include "common/files.h"

#include <string.h>
#include <strings.h>

static size_t extension_length(const char *path, size_t length) {
    /* The last four cannot be decoded, and are here so that they are reported, not passed over. */
    static const char *const extensions[] = {
        ".wav", ".sph",  ".flac", ".aiff", ".aif", ".aifc", ".w64", ".ogg", ".oga",  ".opus",
        ".mp3", ".rf64", ".caf",  ".au",   ".wv1", ".wv2",  ".m4a", ".aac", ".webm", ".wma"};
    for (size_t i = 0; i < SFE_COUNT(extensions); i++) {
        const size_t size = strlen(extensions[i]);
        if (length > size && strncasecmp(path + length - size, extensions[i], size) == 0)
            return size;
    }
    return 0;
}

size_t sfe_audio_stem(const char *path) {
    const size_t length = strlen(path), stem = length - extension_length(path, length);
    return stem == length ? 0 : stem - extension_length(path, stem);
}

const char *sfe_script_path(const char *path) {
    const char *colon = path + strspn(path, "scpno,");
    return (strncmp(path, "scp:", 4) == 0 || strncmp(path, "scp,", 4) == 0) && *colon == ':'
               ? colon + 1
               : NULL;
}

/* Audio has a zero byte early on, unless its header is SPHERE's, which is text. */
static bool is_text(const char *path) {
    char start[512];
    FILE *file = fopen(path, "re");
    const size_t size = file ? fread(start, 1, sizeof start, file) : 0;
    if (file)
        fclose(file);
    return size > 0 && !memchr(start, 0, size) && !memmem(start, size, "NIST_1A", 7);
}

bool sfe_is_corpus(const char *path) {
    if (sfe_script_path(path) || sfe_is_folder(path))
        return true;
    if (!sfe_is_regular_file(path))
        return false;
    if (sfe_audio_stem(path) || sfe_text_ends_with(path, ".raw") ||
        sfe_text_ends_with(path, ".pcm"))
        return false;
    return sfe_text_ends_with(path, ".scp") || sfe_text_ends_with(path, ".txt") ||
           sfe_text_ends_with(path, ".list") || is_text(path);
}
