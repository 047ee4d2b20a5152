/* One utterance's labels, copied out of a label file. */
#include "model/corpus/labels/label_file.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

/* How many rows are centred before that time. */
static size_t rows_before(const sfe_label_entry *entry, double seconds) {
    size_t low = 0;
    for (size_t high = entry->count; low < high;) {
        const size_t middle = (low + high) / 2;
        const sfe_segment time = entry->rows[middle].time;
        if ((time.start + time.end) / 2 < seconds)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Keeps each name as it is given, and again as it is used. One that is not UTF-8 is left so. */
static bool copy_names(const sfe_label_row *rows, bool lowers, sfe_labels *labels,
                       sfe_error *error) {
    for (size_t i = 0; i < labels->count; i++) {
        char *composed = (char *)utf8proc_NFC((const uint8_t *)rows[i].name);
        const char *text = composed ? composed : rows[i].name;
        const bool is_kept =
            sfe_buffer_print(&labels->names, error, "%s%c%s%c", text, '\0', text, '\0');
        free(composed);
        if (!is_kept)
            return false;
    }
    char *given = sfe_buffer_data(&labels->names);
    for (size_t i = 0; i < labels->count; i++) {
        char *name = strchr(given, '\0') + 1;
        for (char *c = name; lowers && *c; c++)
            *c = (char)tolower((unsigned char)*c);
        labels->labels[i] = (sfe_label){.given = given, .name = name, .line = rows[i].line};
        given = strchr(name, '\0') + 1;
    }
    return true;
}

bool sfe_label_file_copy(const sfe_label_file *file, const sfe_label_entry *entry, sfe_segment part,
                         sfe_labels *labels, sfe_error *error) {
    if (entry->faulty)
        return sfe_fail(error, SFE_E_DATA, "%s:%zu: %s", file->path, entry->faulty->line,
                        entry->faulty->fault);
    const size_t first = rows_before(entry, part.start);
    const sfe_label_row *rows = entry->rows + first;
    labels->count = sfe_max(rows_before(entry, part.end), first) - first;
    labels->sample_rate = labels->count == entry->count ? file->sample_rate : 0;
    labels->path = strdup(file->path);
    labels->segments = calloc(labels->count + 1, sizeof *labels->segments);
    labels->labels = calloc(labels->count + 1, sizeof *labels->labels);
    if (!labels->path || !labels->segments || !labels->labels)
        return sfe_fail_memory(error);
    for (size_t i = 0; i < labels->count; i++)
        labels->segments[i] = (sfe_segment){.start = fmax(rows[i].time.start - part.start, 0),
                                            .end = fmin(rows[i].time.end, part.end) - part.start};
    /* TIMIT comes in either case. */
    return copy_names(rows, file->sample_rate > 0, labels, error);
}
