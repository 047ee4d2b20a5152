/* --cmvn-stats: a speaker's statistics, as Kaldi's compute-cmvn-stats writes them. */
#include "cli/shared_options.h"

#include "cli/console.h"
#include "cli/output/guard.h"
#include "model/corpus/file_kinds.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_VALUES = 2 * (SFE_MAX_CEPSTRA + 1), MAX_BYTES = 32 * MAX_VALUES, HEAD_BYTES = 15 };

/* The first row has the sums and the count, and the second has the sums of squares. */
typedef struct {
    double values[MAX_VALUES];
    size_t count;
} statistics;

static bool read_bytes(const char *place, char bytes[static MAX_BYTES], size_t *size,
                       sfe_error *error) {
    char *path = lasting_text("%s", place);
    const off_t offset = sfe_cut_offset(path);
    FILE *file = fopen(path, "re");
    if (!file)
        return sfe_fail_system(error, place, "read");
    const bool is_in_place = offset == 0 || fseeko(file, offset, SEEK_SET) == 0;
    *size = is_in_place ? fread(bytes, 1, MAX_BYTES - 1, file) : 0;
    bytes[*size] = '\0';
    const bool ok = is_in_place && !ferror(file);
    if (!ok)
        sfe_error_set_system(error, place, "read");
    fclose(file);
    return ok;
}

static bool parse_binary(const char *bytes, size_t size, statistics *stats) {
    uint32_t rows, columns;
    if (size < HEAD_BYTES)
        return false;
    if (memcmp(bytes, "\0BDM \4", 6) != 0 && memcmp(bytes, "\0BFM \4", 6) != 0)
        return false;
    memcpy(&rows, bytes + 6, sizeof rows);
    memcpy(&columns, bytes + 11, sizeof columns);
    const size_t stride = bytes[2] == 'D' ? sizeof(double) : sizeof(float);
    stats->count = (size_t)rows * columns;
    if (rows != 2 || stats->count > MAX_VALUES || size < HEAD_BYTES + stats->count * stride)
        return false;
    for (size_t i = 0; i < stats->count; i++) {
        union {
            float narrow;
            double wide;
        } value;
        memcpy(&value, bytes + HEAD_BYTES + i * stride, stride);
        stats->values[i] = stride == sizeof(double) ? value.wide : value.narrow;
    }
    return true;
}

static bool parse_text(const char *text, statistics *stats) {
    static const char blanks[] = " \t\r\n";
    size_t first_row = 0;
    text += strspn(text, blanks);
    if (*text++ != '[')
        return false;
    for (char *end;; text = end) {
        text += strspn(text, blanks);
        if (*text == ']')
            break;
        const double value = strtod(text, &end);
        if (end == text || stats->count == MAX_VALUES)
            return false;
        stats->values[stats->count++] = value;
        if (!first_row && strchr("\r\n", end[strspn(end, " \t")]))
            first_row = stats->count;
    }
    return first_row > 0 && stats->count == 2 * first_row;
}

static bool read_statistics(const char *path, statistics *stats, sfe_error *error) {
    char bytes[MAX_BYTES];
    size_t size;
    if (!read_bytes(path, bytes, &size, error))
        return false;
    if (!(bytes[0] ? parse_text(bytes, stats) : parse_binary(bytes, size, stats)))
        return sfe_fail(error, SFE_E_DATA,
                        "%s: not a Kaldi matrix of CMVN statistics, with two rows; for one in an "
                        "archive, give FILE:OFFSET as cmvn.scp does",
                        path);
    return true;
}

static const char *setting_from(const char *path) {
    statistics stats = {0};
    sfe_error error;
    guard_input(path);
    if (!read_statistics(path, &stats, &error))
        exit(exit_status(false, &error));
    char rows[MAX_BYTES] = "";
    for (size_t i = 0; i < stats.count; i++) {
        const char *separator = 2 * i == stats.count ? "],[" : ",";
        sfe_text_append(rows, sizeof rows, "%s%.17g", i ? separator : "", stats.values[i]);
    }
    const char *setting = lasting_text("cmvn-stats=[[%s]]", rows);
    sfe_options probe = sfe_options_defaults();
    if (!sfe_options_set(&probe, setting, &error))
        exit(exit_status(sfe_fail_at(&error, "%s", path), &error));
    return setting;
}

option cmvn_stats_option(string_list *settings) {
    return (option){"cmvn-stats", "FILE",
                    "the speaker's CMVN statistics: a Kaldi matrix, or FILE:OFFSET from cmvn.scp",
                    .list = settings, .convert = setting_from};
}
