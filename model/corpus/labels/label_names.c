#include "model/corpus/labels/label_names.h"

#include "common/files.h"
#include "common/lines.h"
#include "model/file/sha256.h"

#include <ctype.h>
#include <string.h>
#include <unistd.h>

static const char *const extensions[] = {".phn", ".PHN",   ".TextGrid",     ".textgrid",
                                         ".lab", ".LAB",   ".TextGrid.txt", ".ctm",
                                         ".mlf", ".phones"};

size_t sfe_label_stem(const char *path) {
    for (size_t i = 0; i < SFE_COUNT(extensions); i++)
        if (sfe_text_ends_with(path, extensions[i]))
            return strlen(path) - strlen(extensions[i]);
    return 0;
}

/* Tries the name as it is, then in each case. Leaves the one that exists in `path`. */
static bool exists_in_any_case(char *path) {
    int (*const conversions[])(int) = {tolower, toupper};
    for (size_t i = 0; access(path, F_OK) != 0; i++) {
        if (i == SFE_COUNT(conversions))
            return false;
        for (char *c = basename(path); *c; c++)
            *c = (char)conversions[i]((unsigned char)*c);
    }
    return true;
}

bool sfe_next_label_file(char path[PATH_MAX], const char *stem, size_t *next) {
    while (*next < SFE_COUNT(extensions)) {
        const int length = snprintf(path, PATH_MAX, "%s%s", stem, extensions[(*next)++]);
        if (length < PATH_MAX && exists_in_any_case(path))
            return true;
    }
    return false;
}

static void name_stamps_folder(char folder[PATH_MAX], const char *path) {
    snprintf(folder, PATH_MAX, "%.*s.sparsefeat-guesses/", sfe_folder_length(path), path);
}

void sfe_guess_stamp(char stamp[PATH_MAX], const char *path, const void *contents, size_t size) {
    char digest[SFE_SHA256_TEXT_SIZE];
    sfe_sha256_of(contents, size, digest);
    name_stamps_folder(stamp, path);
    sfe_text_append(stamp, PATH_MAX, "%s", digest);
}

void sfe_guess_name_stamp(char stamp[PATH_MAX], const char *stem) {
    name_stamps_folder(stamp, stem);
    sfe_text_append(stamp, PATH_MAX, "%s", basename(stem));
}

bool sfe_was_guessed(const char *stem) {
    char stamp[PATH_MAX];
    sfe_guess_name_stamp(stamp, stem);
    return access(stamp, F_OK) == 0;
}

bool sfe_is_guess(const char *path) {
    char stamp[PATH_MAX];
    name_stamps_folder(stamp, path);
    if (access(stamp, F_OK) != 0)
        return false;
    sfe_buffer contents = {0};
    const bool is_read = sfe_file_read(path, SFE_MAX_TEXT_BYTES, &contents, &(sfe_error){0});
    sfe_guess_stamp(stamp, path, sfe_buffer_data(&contents), sfe_buffer_size(&contents));
    sfe_buffer_free(&contents);
    return is_read && access(stamp, F_OK) == 0;
}
