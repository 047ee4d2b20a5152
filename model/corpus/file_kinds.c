#include "model/corpus/file_kinds.h"

#include "common/files.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>
#include <utf8proc.h>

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

int64_t sfe_cut_offset(char *path) {
    char *colon = strrchr(path, ':');
    if (!colon || !colon[1] || colon[1 + strspn(colon + 1, "0123456789")] ||
        access(path, F_OK) == 0)
        return 0;
    *colon = '\0';
    return strtoll(colon + 1, NULL, 10);
}

/* A-law's silence is a run of letters, so it also takes a line end, or else a short file. */
static bool is_clean_text(const uint8_t *bytes, size_t size, bool is_whole) {
    const uint8_t *last = memrchr(bytes, '\n', size), *end = last ? last : bytes + size;
    int32_t code;
    for (ssize_t length; bytes < end; bytes += length) {
        length = utf8proc_iterate(bytes, end - bytes, &code);
        if (length < 0 || (code < 128 && iscntrl(code) && !isspace(code)))
            return false;
    }
    return last || is_whole;
}

/* Audio has a zero byte early on, unless its header is SPHERE's, which is text, or it has none. */
static bool is_text(const char *path, bool is_raw) {
    uint8_t start[1024];
    FILE *file = fopen(path, "re");
    const size_t size = file ? fread(start, 1, sizeof start, file) : 0;
    if (file)
        fclose(file);
    if (size == 0 || memchr(start, 0, size) || memmem(start, size, "NIST_1A", 7))
        return false;
    return !is_raw || is_clean_text(start, size, size < sizeof start);
}

bool sfe_is_corpus(const char *path, bool is_raw) {
    if (sfe_script_path(path) || sfe_is_folder(path))
        return true;
    if (!sfe_is_regular_file(path))
        return false;
    if (sfe_audio_stem(path) || sfe_text_ends_with(path, ".raw") ||
        sfe_text_ends_with(path, ".pcm"))
        return false;
    return sfe_text_ends_with(path, ".scp") || sfe_text_ends_with(path, ".txt") ||
           sfe_text_ends_with(path, ".list") || is_text(path, is_raw);
}
