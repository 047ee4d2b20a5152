#include "cli/output/guard.h"

#include "cli/arguments.h"
#include "cli/console.h"
#include "cli/output/partial.h"
#include "common/file_set.h"
#include "dsp/audio/audio_header.h"
#include "model/corpus/file_kinds.h"
#include "model/corpus/labels/label_names.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static sfe_file_set inputs;

/* False unless it is a regular file. */
static bool look_at(const char *path, int standard, struct stat *status) {
    return (strcmp(path, "-") == 0 ? fstat(standard, status) : stat(path, status)) == 0 &&
           S_ISREG(status->st_mode);
}

static void add_input(const char *path) {
    struct stat status;
    sfe_error error;
    if (look_at(path, STDIN_FILENO, &status) && !sfe_file_set_add(&inputs, &status, &error))
        exit(exit_status(false, &error));
}

void guard_input(const char *path) {
    char file[PATH_MAX];
    if (!path)
        return;
    snprintf(file, sizeof file, "%s", path);
    sfe_cut_offset(file);
    add_input(file);
}

void guard_corpus(const sfe_corpus *corpus, const char *path) {
    static const char *const tables[] = {"wav.scp", "segments", "utt2spk", "spk2utt", "text"};
    char other[PATH_MAX];
    const char *list = sfe_script_path(path) ? sfe_script_path(path) : sfe_list_path(path);
    add_input(list ? list : path);
    for (size_t i = 0; i < SFE_COUNT(tables); i++) {
        snprintf(other, sizeof other, "%s/%s", path, tables[i]);
        add_input(other);
    }
    for (size_t i = 0; i < corpus->count; i++)
        add_input(corpus->utterances[i].path);
}

static bool is_recording(const char *path) {
    uint8_t magic[SFE_MAGIC_BYTES] = {0};
    FILE *file = fopen(path, "re");
    const size_t size = file ? fread(magic, 1, sizeof magic, file) : 0;
    if (file)
        fclose(file);
    /* An archive starts with its first key, which may start as a header does. */
    const bool is_key = isprint(magic[3]) && isprint(magic[4]) && isprint(magic[5]) &&
                        memcmp(magic, "NIST_1A\n", 8) != 0 && memcmp(magic + 8, "WAVE", 4) != 0;
    const bool has_header = sfe_audio_format_name(magic) || memcmp(magic, "ID3", 3) == 0;
    return size > 0 && (sfe_audio_stem(path) || (has_header && !is_key));
}

static bool check_is_no_input(const char *path, sfe_error *error) {
    struct stat status;
    if (look_at(path, STDOUT_FILENO, &status) && sfe_file_set_has(&inputs, &status))
        return sfe_fail(error, SFE_E_OPTION, "%s is both an input and the output",
                        strcmp(path, "-") == 0 ? "a file" : path);
    return true;
}

static bool check_may_be_replaced(const char *path, output_kind kind, sfe_error *error) {
    struct stat status;
    if (strcmp(path, "-") == 0 || !look_at(path, STDOUT_FILENO, &status))
        return true;
    if (is_recording(path))
        return sfe_fail(error, SFE_E_OPTION, "%s is a recording, and is not replaced", path);
    if (kind != WRITES_LABELS && status.st_size > 0 && sfe_label_stem(path))
        return sfe_fail(error, SFE_E_OPTION, "%s is a label file, and is replaced only by labels",
                        path);
    return true;
}

void guard_require(const char *path) {
    sfe_error error;
    if (path && !check_is_no_input(path, &error))
        usage_error("%s", error.text);
}

bool guard_open(sfe_output *output, const char *path, output_kind kind, sfe_error *error) {
    *output = (sfe_output){0};
    return check_is_no_input(path, error) && check_may_be_replaced(path, kind, error) &&
           sfe_output_open(output, path, error);
}

bool guard_commit(sfe_output *output, sfe_error *error) {
    if (partial_check_whole(error))
        return sfe_output_commit(output, false, error);
    partial_keep(output, (char[PATH_MAX]){0});
    return false;
}
