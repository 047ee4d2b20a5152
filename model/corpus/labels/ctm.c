/* NIST's CTM: KEY CHANNEL START DURATION LABEL [CONFIDENCE], in seconds. */
#include "model/corpus/labels/parsers.h"

#include "common/parse.h"

#include <math.h>
#include <string.h>

bool sfe_parse_ctm(sfe_label_file *file, sfe_error *error) {
    const char *key = "", *channel = "";
    file->has_keys = true;
    for (char *line; sfe_lines_next(&file->lines, &line);) {
        if (*line == '#' || strncmp(line, ";;", 2) == 0)
            continue;
        const bool has_tabs = strchr(line, '\t') == line + strcspn(line, " \t");
        sfe_label_row row = {.key = sfe_next_field(&line)};
        const char *own_channel = sfe_next_field(&line);
        double duration = 0;
        if (!sfe_parse_decimal(sfe_next_field(&line), &row.time.start) ||
            !sfe_parse_decimal(sfe_next_field(&line), &duration) || !*line)
            row.fault = "expected KEY CHANNEL START DURATION LABEL, with spaces or tabs between";
        if (strcmp(row.key, key) == 0 && strcmp(own_channel, channel) != 0)
            row.fault = "the recording has labels for several channels; keep one";
        if (!*own_channel && !*key)
            return sfe_fail_line(&file->lines, error, "%s", row.fault);
        if (!*own_channel) /* A lone word is more likely a fragment than a key. */
            row.key = key;
        row.time.end = round(1e9 * (row.time.start + duration)) / 1e9;
        row.name = has_tabs ? sfe_text_trim(strsep(&line, "\t")) : sfe_next_field(&line);
        key = row.key;
        channel = own_channel;
        if (!sfe_label_row_add(file, row, error))
            return false;
    }
    return true;
}
