/* The members of a JSON report. Each is 0, false or empty if it is missing or of another type. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

/* As json_array_foreach, but it declares `i` and `item`. The body must not use break. */
#define FOR_EACH_ITEM(array, i, item)                                                              \
    for (size_t i = 0; (i) < json_array_size(array); (i)++)                                        \
        for (const json_t *(item) = json_array_get(array, i); item; (item) = NULL)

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
