#include "model/corpus/transcript_file.h"

#include "common/files.h"
#include "model/corpus/labels/label_file.h"
#include "model/corpus/phone_match.h"

#include <stdlib.h>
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

static int compare_starts(const void *first, const void *second) {
    const sfe_label_row *a = first, *b = second;
    if (a->time.start != b->time.start)
        return a->time.start < b->time.start ? -1 : 1;
    return (a->line > b->line) - (a->line < b->line);
}

static bool is_word_tier(const sfe_label_row *row) {
    return sfe_is_like(row->tier, "?(* - )word?(s)");
}

/* Takes the tiers of words if there are any. Otherwise each tier is taken for a speaker's. */
static bool join_intervals(const sfe_label_file *file, sfe_buffer *joined, sfe_error *error) {
    sfe_label_row *rows = sfe_label_rows(file);
    const size_t count = sfe_label_row_count(file);
    bool has_word_tier = false;
    qsort(rows, count, sizeof *rows, compare_starts);
    for (size_t i = 0; i < count; i++)
        has_word_tier |= is_word_tier(&rows[i]);
    for (const sfe_label_row *row = rows; row < rows + count; row++) {
        if (!*row->name || sfe_is_silence(row->name) || has_word_tier != is_word_tier(row))
            continue;
        if (!sfe_is_utf8(row->name))
            return sfe_fail(error, SFE_E_DATA, "%s:%zu: the transcript is not UTF-8", file->path,
                            row->line);
        for (const char *line = row->name; *line; line += strspn(line, "\r\n")) {
            const int length = (int)strcspn(line, "\r\n");
            if (!sfe_buffer_print(joined, error, "%s%.*s", sfe_buffer_size(joined) ? " " : "",
                                  length, line))
                return false;
            line += length;
        }
    }
    return true;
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

/* A .lab with mistaken times is still labels, and so is a damaged TextGrid. Any other file must
 * read as labels to count. */
static bool join_unless_labels(sfe_lines *lines, sfe_buffer *joined, sfe_error *error) {
    const char *path = lines->path;
    sfe_label_file file = {.path = path};
    const bool is_read = sfe_label_file_read(&file, &(sfe_error){0});
    const bool is_prose = sfe_text_ends_with(path, ".lab")
                              ? file.is_transcript
                              : !is_read && !sfe_text_ends_with(path, ".textgrid");
    bool ok = true;
    if (file.has_only_words)
        ok = join_intervals(&file, joined, error);
    else if (is_prose)
        ok = join_lines(lines, joined, error);
    sfe_label_file_free(&file);
    return ok;
}

static bool take_text(sfe_lines *lines, char **text, sfe_error *error) {
    const bool is_marked_up = strstr(lines->rest, " --> ") || strncmp(lines->rest, "<?xml", 5) == 0;
    if (is_marked_up)
        return sfe_fail(error, SFE_E_DATA,
                        "%s: subtitles and XML are not read; give the text alone", lines->path);
    const size_t prefix = sfe_text_ends_with(lines->path, ".lab") ? 0 : timit_prefix(lines->rest);
    const bool may_be_labels = sfe_is_regular_file(lines->path) && !prefix;
    lines->rest += prefix;
    sfe_buffer joined = {0};
    bool ok = (may_be_labels ? join_unless_labels : join_lines)(lines, &joined, error);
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
    static const char *const extensions[] = {".lab", ".LAB",      ".txt",
                                             ".TXT", ".TextGrid", ".textgrid"};
    *text = NULL;
    for (size_t i = 0; i < SFE_COUNT(extensions) && !*text; i++) {
        snprintf(path, PATH_MAX, "%s%s", stem, extensions[i]);
        if (access(path, F_OK) == 0 && !sfe_transcript_read(path, text, error))
            return false;
    }
    return true;
}
