#include "model/corpus/labels/label_file.h"

#include "model/corpus/labels/parsers.h"

#include <jansson.h>
#include <string.h>

void sfe_label_file_free(sfe_label_file *file) {
    sfe_lines_close(&file->lines);
    sfe_buffer_free(&file->rows);
    sfe_buffer_free(&file->entries);
    json_decref(file->strings);
}

static bool starts_with(const char *text, const char *start) {
    return strncmp(text + strspn(text, " \t\r\n"), start, strlen(start)) == 0;
}

static bool check_format_is_read(const sfe_label_file *file, sfe_error *error) {
    static const struct {
        const char *start, *name, *remedy;
    } formats[] = {
        {"ooBinaryFile", "a binary TextGrid", "in Praat, save it as a text file"},
        {"\"Praat chronological", "a chronological TextGrid", "in Praat, save it as a text file"},
        {"<?xml", "XML, as ELAN writes", "export it as a TextGrid"},
        {"LHD:", "a BAS Partitur file", "export it as a TextGrid"},
        {"PK\3\4", "a spreadsheet", "save it as CSV"},
        {"WEBVTT", "subtitles", "they have no phones"},
    };
    for (size_t i = 0; i < SFE_COUNT(formats); i++)
        if (starts_with(file->lines.rest, formats[i].start))
            return sfe_fail(error, SFE_E_DATA, "%s: it is %s, which is not read; %s", file->path,
                            formats[i].name, formats[i].remedy);
    return true;
}

static bool parse(sfe_label_file *file, sfe_error *error) {
    const char *text = file->lines.rest;
    if (starts_with(text, "File type") || starts_with(text, "\"ooTextFile") ||
        sfe_text_ends_with(file->path, ".textgrid"))
        return sfe_parse_textgrid(file, error);
    if (starts_with(text, "#!MLF!#") || sfe_text_ends_with(file->path, ".mlf"))
        return sfe_parse_mlf(file, error);
    if (sfe_text_ends_with(file->path, ".ctm"))
        return sfe_parse_ctm(file, error);
    if (sfe_starts_as_json(text))
        return sfe_parse_json_lines(file, error);
    return sfe_is_xlabel(text) ? sfe_parse_xlabel(file, error) : sfe_parse_columns(file, error);
}

bool sfe_label_file_read(sfe_label_file *file, sfe_error *error) {
    const bool is_text = sfe_lines_open(&file->lines, file->path, SFE_MAX_TEXT_BYTES, error);
    /* A binary file is refused as text, but its first bytes may give a better message. */
    if (!file->lines.rest || !check_format_is_read(file, error))
        return false;
    if (!is_text || !parse(file, error))
        return false;
    if (sfe_label_row_count(file) == 0)
        return sfe_fail(error, SFE_E_DATA, "%s: no segments in it%s", file->path,
                        file->is_transcript ? "; with no times, it may be a transcript" : "");
    return sfe_label_file_index(file, error);
}
