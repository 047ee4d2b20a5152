/* A label file's rows, by key. */
#include "model/corpus/labels/label_file.h"
#include "model/corpus/labels/parsers.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const double longest_seconds = 1e7;

/* From their ends, so that paths which end alike are neighbours. */
static int compare_keys(const char *a, const char *b) {
    size_t i = strlen(a), j = strlen(b);
    while (i > 0 && j > 0 && a[i - 1] == b[j - 1])
        i--, j--;
    return (i ? (unsigned char)a[i - 1] : 0) - (j ? (unsigned char)b[j - 1] : 0);
}

static int compare_rows(const void *first, const void *second) {
    const sfe_label_row *a = first, *b = second;
    const int order = compare_keys(a->key, b->key);
    return order ? order : (a->line > b->line) - (a->line < b->line);
}

/* `before` may be NULL. */
static const char *fault_in_times(sfe_segment time, const sfe_label_row *before) {
    if (time.start < 0 || time.end < time.start || time.end > longest_seconds)
        return "the segment ends before it starts, or its times are out of range";
    if (before && (time.start < before->time.start - SFE_ROUNDING ||
                   (time.start < before->time.end - SFE_ROUNDING && time.end <= before->time.end)))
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

static size_t entry_count(const sfe_label_file *file) {
    return sfe_buffer_size(&file->entries) / sizeof(sfe_label_entry);
}

const sfe_label_entry *sfe_label_file_only(const sfe_label_file *file) {
    return entry_count(file) == 1 ? sfe_buffer_data(&file->entries) : NULL;
}

/* The first entry that does not come before the key. */
static const sfe_label_entry *lower_bound(const sfe_label_file *file, const char *key) {
    const sfe_label_entry *entries = sfe_buffer_data(&file->entries);
    size_t low = 0;
    for (size_t high = entry_count(file); low < high;) {
        const size_t middle = (low + high) / 2;
        if (compare_keys(entries[middle].key, key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return entries + low;
}

static bool ends_in(const sfe_label_file *file, const sfe_label_entry *entry, const char *end) {
    if (entry >= (const sfe_label_entry *)sfe_buffer_data(&file->entries) + entry_count(file))
        return false;
    return strlen(entry->key) >= strlen(end) &&
           strcmp(strchr(entry->key, '\0') - strlen(end), end) == 0;
}

static const sfe_label_entry *find_exactly(const sfe_label_file *file, const char *key) {
    const sfe_label_entry *at = lower_bound(file, key);
    return ends_in(file, at, key) && strlen(at->key) == strlen(key) ? at : NULL;
}

const sfe_label_entry *sfe_label_file_find(const sfe_label_file *file, const char *key) {
    char end[PATH_MAX];
    snprintf(end, sizeof end, "/%s", key);
    const sfe_label_entry *found = find_exactly(file, key), *longer = lower_bound(file, end);
    if (!found && ends_in(file, longer, end)) /* two that fit alike are as good as none */
        return ends_in(file, longer + 1, end) ? NULL : longer;
    for (const char *slash = strchr(key, '/'); !found && slash; slash = strchr(slash + 1, '/'))
        found = find_exactly(file, slash + 1);
    return found;
}
