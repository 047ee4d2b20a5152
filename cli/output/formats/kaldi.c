#include "cli/output/format.h"

#include <ctype.h>
#include <string.h>

/* Fails if Kaldi could not read the key back. */
static bool append_key(const char *key, sfe_buffer *bytes, sfe_error *error) {
    for (const unsigned char *c = (const unsigned char *)key; *c; c++)
        if (*c == ' ' || *c == 0xFF || iscntrl(*c))
            return sfe_fail(error, SFE_E_DATA,
                            "'%s': a Kaldi key cannot hold a space or a control character; rename "
                            "the file, or give it a key in a wav.scp",
                            key);
    return sfe_buffer_print(bytes, error, "%s ", key);
}

static bool append_header(const summary *about, sfe_buffer *bytes, sfe_error *error) {
    enum { ROWS_AT = 6, COLUMNS_AT = 11 };
    char header[] = {0, 'B', 'F', 'M', ' ', 4, 0, 0, 0, 0, 4, 0, 0, 0, 0};
    /* Kaldi takes an empty matrix only as 0 x 0. */
    const uint32_t rows = (uint32_t)about->count, columns = rows ? (uint32_t)about->width : 0;
    memcpy(header + ROWS_AT, &rows, sizeof rows);
    memcpy(header + COLUMNS_AT, &columns, sizeof columns);
    return append_key(about->key, bytes, error) &&
           sfe_buffer_append(bytes, header, sizeof header, error);
}

const file_format format_kaldi = {.is_binary = true,
                                  .has_keys = true,
                                  .header_order = HEADER_REWRITTEN,
                                  .header = append_header,
                                  .check_rows = check_row_count};

static bool append_text_header(const summary *about, sfe_buffer *bytes, sfe_error *error) {
    return append_key(about->key, bytes, error) && sfe_buffer_print(bytes, error, " [");
}

static bool append_text(const float *row, size_t width, sfe_buffer *bytes, sfe_error *error) {
    return append_text_row(row, width, "\n  ", ' ', "", bytes, error);
}

const file_format format_kaldi_text = {
    .has_keys = true, .header = append_text_header, .append_row = append_text, .trailer = " ]\n"};
