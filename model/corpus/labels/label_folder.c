#include "model/corpus/labels/label_folder.h"

#include "model/corpus/file_kinds.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* A forced aligner leaves its transcript in a .lab, so that comes after the TextGrid. */
static const char *const extensions[] = {".phn", ".PHN",   ".TextGrid",     ".textgrid",
                                         ".lab", ".LAB",   ".TextGrid.txt", ".ctm",
                                         ".mlf", ".phones"};

size_t sfe_label_stem(const char *path) {
    for (size_t i = 0; i < SFE_COUNT(extensions); i++)
        if (sfe_text_ends_with(path, extensions[i]))
            return strlen(path) - strlen(extensions[i]);
    return 0;
}

sfe_folder_kind sfe_folder_kind_of(const char *folder) {
    sfe_folder_kind kind = SFE_HOLDS_NEITHER;
    DIR *entries = opendir(*folder ? folder : ".");
    if (!entries)
        return kind;
    for (const struct dirent *entry; kind != SFE_HOLDS_AUDIO && (entry = readdir(entries));) {
        if (entry->d_name[0] == '.')
            continue;
        if (sfe_audio_stem(entry->d_name))
            kind = SFE_HOLDS_AUDIO;
        else if (sfe_label_stem(entry->d_name))
            kind = SFE_HOLDS_LABELS;
    }
    /* The mark is sought last, since another process may be filling the folder meanwhile. */
    if (kind != SFE_HOLDS_AUDIO && faccessat(dirfd(entries), SFE_GUESSES_MARK, F_OK, 0) == 0)
        kind = SFE_HOLDS_GUESSES;
    closedir(entries);
    return kind;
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

bool sfe_label_file_named(char path[PATH_MAX], const char *folder, const char *stem) {
    for (size_t i = 0; i < SFE_COUNT(extensions); i++) {
        const int length = snprintf(path, PATH_MAX, "%s%s%s", folder, stem, extensions[i]);
        if (length < PATH_MAX && exists_in_any_case(path))
            return true;
    }
    *path = '\0';
    return false;
}

/* The labels of a.mp4.wav may be called a or a.mp4. */
bool sfe_label_file_for(char path[PATH_MAX], const char *folder, const char *audio) {
    char stem[PATH_MAX];
    snprintf(stem, sizeof stem, "%s", audio);
    do {
        char *dot = strrchr(basename(stem), '.');
        if (dot)
            *dot = '\0';
        if (sfe_label_file_named(path, folder, stem))
            return true;
    } while (sfe_audio_stem(stem));
    return false;
}
