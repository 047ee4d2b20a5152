/* The members of a JSON report. Each is 0, false or empty if it is missing or of another type. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

static inline json_int_t count_of(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

static inline double percent_of(const json_t *object, const char *key) {
    return 100 * json_number_value(json_object_get(object, key));
}

static inline bool flag_of(const json_t *object, const char *key) {
    return json_is_true(json_object_get(object, key));
}

static inline const char *text_of(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}
