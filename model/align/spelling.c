#include "model/align/spelling.h"

#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

int32_t sfe_take_character(sfe_substring *text) {
    int32_t character;
    text->start +=
        utf8proc_iterate((const uint8_t *)text->start, text->end - text->start, &character);
    return character;
}

static bool is_among(int32_t character, const uint_least32_t *list) {
    while (*list && *list != (uint32_t)character)
        list++;
    return *list != 0;
}

static bool is_apostrophe(int32_t character) {
    return is_among(character, U"'`´‘’ʼ");
}

sfe_character_kind sfe_character_kind_of(int32_t character) {
    if (is_apostrophe(character))
        return SFE_CHARACTER_APOSTROPHE;
    if (is_among(character, U"—―…"))
        return SFE_CHARACTER_SPACE;
    if (is_among(character, U"#%&@§"))
        return SFE_CHARACTER_SYMBOL;
    const char *category = utf8proc_category_string(character);
    if (strcmp(category, "Cf") == 0)
        return SFE_CHARACTER_INVISIBLE;
    if (*category == 'Z' || strcmp(category, "Cc") == 0)
        return SFE_CHARACTER_SPACE;
    if (*category == 'L' || *category == 'M')
        return SFE_CHARACTER_LETTER;
    if (*category == 'N')
        return SFE_CHARACTER_DIGIT;
    return *category == 'P' ? SFE_CHARACTER_PUNCTUATION : SFE_CHARACTER_SYMBOL;
}

static int32_t straighten(int32_t character, void *user SFE_UNUSED) {
    return is_apostrophe(character) ? '\'' : character;
}

static char *map(sfe_substring text, utf8proc_option_t options, utf8proc_custom_func change,
                 sfe_error *error) {
    uint8_t *mapped;
    const utf8proc_ssize_t size =
        utf8proc_map_custom((const uint8_t *)text.start, text.end - text.start, &mapped,
                            UTF8PROC_STABLE | UTF8PROC_COMPOSE | options, change, NULL);
    if (size == UTF8PROC_ERROR_NOMEM)
        return sfe_allocated(NULL, error);
    if (size < 0)
        return sfe_fail_null(error, SFE_E_DATA, "the text is not UTF-8");
    return (char *)mapped;
}

char *sfe_spelling_normalise(sfe_substring text, sfe_error *error) {
    return map(text, 0, NULL, error);
}

char *sfe_spelling_fold(sfe_substring text, sfe_error *error) {
    return map(text, UTF8PROC_CASEFOLD | UTF8PROC_IGNORE, straighten, error);
}
