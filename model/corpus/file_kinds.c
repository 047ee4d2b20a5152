#include "model/corpus/file_kinds.h"

#include "common/files.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

static const char audio_extensions[] =
    ".wav .sph .flac .aiff .aif .aifc .w64 .rf64 .caf .au .ogg .oga .opus .mp3 .wv1 .wv2 "
    ".m4a .m4b .aac .qta .3gp .3gpp .3g2 .3ga .amr .awb .weba .mka .wma .mp2 "
    ".mp4 .m4v .mov .webm .mkv .wmv";
static const char list_extensions[] = ".txt .list .lst .flist .tsv .csv .json .jsonl .scp";

/* The length of the extension that ends the first `length` bytes, if it is one of those; or 0. */
static size_t extension_length(const char *path, size_t length, const char *extensions) {
    const char *dot = memrchr(path, '.', length);
    if (!dot || dot == path)
        return 0;
    const size_t size = (size_t)(path + length - dot);
    for (const char *known = extensions; known; known = strchr(known + 1, '.'))
        if (strcspn(known, " ") == size && strncasecmp(known, dot, size) == 0)
            return size;
    return 0;
}

size_t sfe_audio_stem(const char *path) {
    const size_t length = strlen(path);
    const size_t stem = length - extension_length(path, length, audio_extensions);
    return stem == length ? 0 : stem - extension_length(path, stem, audio_extensions);
}

size_t sfe_common_folder(const char *a, size_t length, const char *b) {
    while (length && (a[length - 1] != '/' || strncmp(a, b, length) != 0))
        length--;
    return length;
}

const char *sfe_list_path(const char *path) {
    return strncmp(path, "list:", 5) == 0 ? path + 5 : NULL;
}

const char *sfe_script_path(const char *path) {
    const char *colon = path + strspn(path, "scpno,");
    const bool has_prefix = strncmp(path, "scp:", 4) == 0 || strncmp(path, "scp,", 4) == 0;
    return has_prefix && *colon == ':' ? colon + 1 : NULL;
}

int64_t sfe_cut_offset(char *path) {
    char *colon = strrchr(path, ':');
    const size_t digits = colon ? strspn(colon + 1, "0123456789") : 0;
    const bool ends_in_number = digits > 0 && colon[1 + digits] == '\0';
    if (!ends_in_number || access(path, F_OK) == 0)
        return 0;
    *colon = '\0';
    return strtoll(colon + 1, NULL, 10);
}

bool sfe_is_corpus(const char *path) {
    if (sfe_script_path(path) || sfe_list_path(path) || sfe_is_folder(path))
        return true;
    return sfe_is_regular_file(path) && extension_length(path, strlen(path), list_extensions) > 0;
}
