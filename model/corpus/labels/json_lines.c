/* An object on each line, as `sparsefeat phones` writes them. */
#include "model/corpus/labels/parsers.h"

#include <jansson.h>
#include <string.h>

/* A transcript may start with a brace too, as in {laugh}. */
bool sfe_starts_as_json(const char *text) {
    text += strspn(text, " \t\r\n");
    return *text == '{' && strchr("\"'}", text[1 + strspn(text + 1, " \t\r\n")]);
}

/* One copy of each string, which lasts as long as the file; or NULL. */
static const char *keep(sfe_label_file *file, const char *text) {
    if (!json_object_get(file->strings, text))
        json_object_set_new(file->strings, text, json_string(text));
    return json_string_value(json_object_get(file->strings, text));
}

static bool add_object(sfe_label_file *file, json_t *object, sfe_error *error) {
    const char *key = "", *name = "";
    sfe_label_row row = {0};
    if (!json_is_object(object))
        return sfe_fail_line(&file->lines, error,
                             "expected a whole JSON object on each line; other JSON is not read");
    json_unpack(object, "{s?s}", "key", &key);
    if (json_unpack(object, "{s:F, s:F, s:s}", "start", &row.time.start, "end", &row.time.end,
                    "phone", &name) != 0)
        row.fault = "expected the members start and end, in seconds, and phone";
    file->has_keys |= *key != '\0';
    row.key = keep(file, key);
    row.name = keep(file, name);
    if (!row.key || !row.name)
        return sfe_fail_memory(error);
    return sfe_label_row_add(file, row, error);
}

bool sfe_parse_json_lines(sfe_label_file *file, sfe_error *error) {
    file->strings = json_object();
    for (char *line; sfe_lines_next(&file->lines, &line);) {
        json_t *object = json_loads(line, 0, NULL);
        const bool is_added = add_object(file, object, error);
        json_decref(object);
        if (!is_added)
            return false;
    }
    return true;
}
