#include "model/corpus/transcript_file.h"

#include "common/files.h"
#include "model/corpus/labels/label_file.h"

#include <string.h>
#include <unistd.h>
#include <utf8proc.h>

enum { MAX_TRANSCRIPT_BYTES = 64 << 20 };

bool sfe_is_utf8(const char *text) {
    return utf8proc_decompose((const uint8_t *)text, 0, NULL, 0, UTF8PROC_NULLTERM) >= 0;
}

/* The length of the two sample numbers that start one of TIMIT's sentences; or 0. */
static size_t timit_prefix(const char *text) {
    int end_at = 0, end_stop = 0, words_at = 0;
    sscanf(text, " 0%*[ \t]%n%*[0-9]%n%*[ \t]%n", &end_at, &end_stop, &words_at);
    return end_stop - end_at >= 4 ? (size_t)words_at : 0;
}

/* A .lab with mistaken times is still labels. Any other file must read as labels to count. */
static bool holds_labels(const char *path) {
    sfe_label_file file = {.path = path};
    const bool is_read = sfe_label_file_read(&file, &(sfe_error){0});
    sfe_label_file_free(&file);
    return sfe_text_ends_with(path, ".lab") ? !file.is_transcript : is_read;
}

static bool join_lines(sfe_lines *lines, sfe_buffer *joined, sfe_error *error) {
    for (char *line; sfe_lines_next(lines, &line);) {
        if (!sfe_is_utf8(line))
            return sfe_fail_line(lines, error, "the transcript is not UTF-8");
        if (!sfe_buffer_print(joined, error, "%s%s", sfe_buffer_size(joined) ? " " : "", line))
            return false;
    }
    return true;
}

static bool take_text(sfe_lines *lines, char **text, sfe_error *error) {
    const size_t prefix = sfe_text_ends_with(lines->path, ".lab") ? 0 : timit_prefix(lines->rest);
    if (sfe_is_regular_file(lines->path) && !prefix && holds_labels(lines->path))
        return true;
    lines->rest += prefix;
    sfe_buffer joined = {0};
    bool ok = join_lines(lines, &joined, error);
    if (ok && sfe_buffer_size(&joined) > 0) {
        *text = sfe_allocated(strndup(sfe_buffer_data(&joined), sfe_buffer_size(&joined)), error);
        ok = *text != NULL;
    }
    sfe_buffer_free(&joined);
    return ok;
}

bool sfe_transcript_read(const char *path, char **text, sfe_error *error) {
    sfe_lines lines = {0};
    *text = NULL;
    const bool ok =
        sfe_lines_open(&lines, path, MAX_TRANSCRIPT_BYTES, error) && take_text(&lines, text, error);
    sfe_lines_close(&lines);
    return ok;
}

bool sfe_transcript_read_at(const char *stem, char path[PATH_MAX], char **text, sfe_error *error) {
    static const char *const extensions[] = {".lab", ".LAB", ".txt", ".TXT"};
    *text = NULL;
    for (size_t i = 0; i < SFE_COUNT(extensions) && !*text; i++) {
        snprintf(path, PATH_MAX, "%s%s", stem, extensions[i]);
        if (access(path, F_OK) == 0 && !sfe_transcript_read(path, text, error))
            return false;
    }
    return true;
}
