/* The characters of a written word. Text is UTF-8. All are safe on any thread. */
#pragma once

#include "common/error.h"

#include <stdint.h>
#include <string.h>

/* A part of a string. */
typedef struct {
    const char *start, *end;
} sfe_substring;

static inline sfe_substring sfe_whole_string(const char *text) {
    return (sfe_substring){text, text + strlen(text)};
}

typedef enum {
    SFE_CHARACTER_SPACE,  /* also a long dash or an ellipsis, which separate words too */
    SFE_CHARACTER_LETTER, /* also a combining mark */
    SFE_CHARACTER_DIGIT,
    SFE_CHARACTER_SYMBOL,      /* such as + or %, which may be read aloud */
    SFE_CHARACTER_APOSTROPHE,  /* straight or curly */
    SFE_CHARACTER_PUNCTUATION, /* any other */
    SFE_CHARACTER_INVISIBLE,   /* such as a soft hyphen */
} sfe_character_kind;

/* Takes the first character off valid text that is not empty. */
int32_t sfe_take_character(sfe_substring *text);

sfe_character_kind sfe_character_kind_of(int32_t character);

/* Each returns a string that the caller frees, or NULL. Text that is not UTF-8 is SFE_E_DATA. The
 * first gives Unicode's form NFC. The second also folds case and apostrophes, and drops what is
 * invisible. */
char *sfe_spelling_normalise(sfe_substring text, sfe_error *error);
char *sfe_spelling_fold(sfe_substring text, sfe_error *error);
