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

/* Returns false unless it is a regular file. "-" stands for the descriptor `standard`. */
static bool stat_regular(const char *path, int standard, struct stat *status) {
    return (strcmp(path, "-") == 0 ? fstat(standard, status) : stat(path, status)) == 0 &&
           S_ISREG(status->st_mode);
}

static void add_input(const char *path) {
    struct stat status;
    sfe_error error;
    if (stat_regular(path, STDIN_FILENO, &status) && !sfe_file_set_add(&inputs, &status, &error))
        exit(exit_status(false, &error));
}

void guard_input(const char *path) {
    if (!path)
        return;
    char *file = lasting_text("%s", path);
    sfe_cut_offset(file);
    add_input(file);
}

void guard_corpus(const sfe_corpus *corpus, const char *path) {
    static const char *const tables[] = {"wav.scp", "segments", "utt2spk", "spk2utt", "text"};
    const char *list = sfe_script_path(path) ? sfe_script_path(path) : sfe_list_path(path);
    add_input(list ? list : path);
    guard_input(corpus->text_path);
    for (size_t i = 0; i < SFE_COUNT(tables); i++)
        add_input(lasting_text("%s/%s", path, tables[i]));
    for (size_t i = 0; i < corpus->count; i++)
        add_input(corpus->utterances[i].path);
}

/* This protects a recording that has lost its extension. */
static bool has_audio_header(const char *path) {
    uint8_t magic[SFE_MAGIC_BYTES] = {0};
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    const size_t size = fread(magic, 1, sizeof magic, file);
    fclose(file);
    const bool has_header = sfe_audio_format_of(magic) || memcmp(magic, "ID3", 3) == 0;
    /* An archive starts with its first key, such as FORMAL_01, which may start as a header does. */
    const bool starts_as_text = isprint(magic[3]) && isprint(magic[4]) && isprint(magic[5]);
    const bool is_certain = memcmp(magic, "NIST_1A\n", 8) == 0 || memcmp(magic + 8, "WAVE", 4) == 0;
    return size > 0 && has_header && (is_certain || !starts_as_text);
}

static bool check_is_no_input(const char *path, sfe_error *error) {
    struct stat status;
    if (stat_regular(path, STDOUT_FILENO, &status) && sfe_file_set_has(&inputs, &status))
        return sfe_fail(error, SFE_E_OPTION, "%s is both an input and the output",
                        strcmp(path, "-") == 0 ? "a file" : path);
    return true;
}

static bool check_may_be_replaced(const char *path, output_kind kind, sfe_error *error) {
    struct stat status;
    if (strcmp(path, "-") == 0 || !stat_regular(path, STDOUT_FILENO, &status) ||
        status.st_size == 0)
        return true;
    if (sfe_audio_stem(path) || has_audio_header(path))
        return sfe_fail(error, SFE_E_OPTION, "%s is a recording, and is not replaced", path);
    if (kind != WRITES_LABELS && sfe_label_stem(path))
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
    if (!check_is_no_input(path, error) || !check_may_be_replaced(path, kind, error))
        return false;
    return sfe_output_open(output, path, error);
}

bool guard_commit(sfe_output *output, sfe_error *error) {
    if (partial_check_whole(error))
        return sfe_output_commit(output, false, error);
    partial_keep(output, (char[PATH_MAX]){0});
    return false;
}
