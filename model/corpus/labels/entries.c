/* A label file's rows, by key. */
#include "model/corpus/labels/label_file.h"
#include "model/corpus/labels/parsers.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const double longest_seconds = 1e7;

/* Compares up to `limit` bytes from the ends, so that paths which end alike are neighbours. */
static int compare_ends(const char *a, const char *b, size_t limit) {
    size_t i = strlen(a), j = strlen(b);
    for (; limit > 0 && i > 0 && j > 0; limit--)
        if (a[--i] != b[--j])
            return (unsigned char)a[i] - (unsigned char)b[j];
    return limit == 0 ? 0 : (i > 0) - (j > 0);
}

static int compare_rows(const void *first, const void *second) {
    const sfe_label_row *a = first, *b = second;
    const int order = compare_ends(a->key, b->key, SIZE_MAX);
    return order ? order : (a->line > b->line) - (a->line < b->line);
}

/* `before` may be NULL. */
static const char *fault_in_times(sfe_segment time, const sfe_label_row *before) {
    if (time.start < 0 || time.end < time.start || time.end > longest_seconds)
        return "the segment ends before it starts, or its times are out of range";
    if (!before)
        return NULL;
    const bool starts_earlier = time.start < before->time.start - SFE_ROUNDING;
    const bool lies_inside =
        time.start < before->time.end - SFE_ROUNDING && time.end <= before->time.end;
    if (starts_earlier || lies_inside)
        return "the segment does not come after the one before";
    return NULL;
}

bool sfe_label_file_index(sfe_label_file *file, sfe_error *error) {
    sfe_label_row *rows = sfe_label_rows(file);
    const size_t count = sfe_label_row_count(file);
    if (file->has_keys)
        qsort(rows, count, sizeof *rows, compare_rows);
    for (size_t i = 0; i < count;) {
        sfe_label_entry entry = {.key = rows[i].key, .rows = &rows[i]};
        for (; i < count && strcmp(rows[i].key, entry.key) == 0; i++, entry.count++) {
            if (!rows[i].fault)
                rows[i].fault = fault_in_times(rows[i].time, entry.count ? &rows[i - 1] : NULL);
            if (rows[i].fault && !entry.faulty)
                entry.faulty = &rows[i];
        }
        if (!sfe_buffer_append(&file->entries, &entry, sizeof entry, error))
            return false;
    }
    return true;
}

static int match_key(const void *key, const void *entry) {
    return compare_ends(key, ((const sfe_label_entry *)entry)->key, SIZE_MAX);
}

static int match_ending(const void *ending, const void *entry) {
    return compare_ends(ending, ((const sfe_label_entry *)entry)->key, strlen(ending));
}

const sfe_label_entry *sfe_label_file_only(const sfe_label_file *file) {
    return sfe_buffer_size(&file->entries) == sizeof(sfe_label_entry)
               ? sfe_buffer_data(&file->entries)
               : NULL;
}

const sfe_label_entry *sfe_label_file_find(const sfe_label_file *file, const char *key) {
    const sfe_label_entry *all = sfe_buffer_data(&file->entries);
    const size_t count = sfe_buffer_size(&file->entries) / sizeof *all;
    char ending[PATH_MAX];
    snprintf(ending, sizeof ending, "/%s", key);
    const sfe_label_entry *found = bsearch(key, all, count, sizeof *all, match_key);
    const sfe_label_entry *longer = bsearch(ending, all, count, sizeof *all, match_ending);
    if (!found && longer) {
        const bool is_tied = (longer > all && match_ending(ending, longer - 1) == 0) ||
                             (longer + 1 < all + count && match_ending(ending, longer + 1) == 0);
        return is_tied ? NULL : longer;
    }
    for (const char *slash = strchr(key, '/'); !found && slash; slash = strchr(slash + 1, '/'))
        found = bsearch(slash + 1, all, count, sizeof *all, match_key);
    return found;
}
