#include "model/corpus/phone_match.h"

#include "model/corpus/labels/labels.h"

#include <ctype.h>
#include <string.h>

/* What a set of names writes. */
typedef struct {
    bool positions; /* in the word, as Kaldi's _B, _I, _E and _S */
    bool tones;
    bool both_cases;
} notation;

static const char stressed_vowel[] = "[aeiou][a-z]?(r)[012]?(_[bies])";

static bool has_any(const char *const *names, size_t count, const char *pattern) {
    for (size_t i = 0; i < count; i++)
        if (sfe_is_like(names[i], pattern))
            return true;
    return false;
}

static size_t length_without_position(const char *name, notation set) {
    return strlen(name) - (set.positions && sfe_is_like(name, "?*_[bies]") ? 2 : 0);
}

/* As in SAMPA's s and S, or its t and S. Aligners spell silence in either case. */
static bool shows_both_cases(const char *a, const char *b, notation set) {
    const size_t length = length_without_position(a, set);
    if (length != length_without_position(b, set) || sfe_is_silence(a) || sfe_is_unknown_word(a))
        return false;
    if (length == 1 && isalpha((unsigned char)*a) && isalpha((unsigned char)*b))
        return !isupper((unsigned char)*a) != !isupper((unsigned char)*b);
    return strncasecmp(a, b, length) == 0 && strncmp(a, b, length) != 0;
}

static notation notation_of(const char *const *names, size_t count) {
    notation set = {.positions = has_any(names, count, "?*_b") && has_any(names, count, "?*_e"),
                    .tones = has_any(names, count, "*[a-z][3-9]?(_[bies])")};
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < i; j++)
            set.both_cases |= shows_both_cases(names[i], names[j], set);
    return set;
}

static size_t find_phone(const sfe_head *head, const char *name, size_t length, bool folds_case) {
    for (size_t p = 0; p < head->phones; p++) {
        const int order = (folds_case ? strncasecmp : strncmp)(head->names[p], name, length);
        if (order == 0 && strlen(head->names[p]) == length)
            return p;
    }
    return head->phones;
}

void sfe_match_phones(const sfe_head *head, const char *const *labels, size_t count,
                      size_t *phone_of) {
    const notation given = notation_of(labels, count), own = notation_of(head->names, head->phones);
    const bool folds_case = !given.both_cases && !own.both_cases;
    const bool drops_stress = !given.tones && !own.tones;
    for (size_t i = 0; i < count; i++) {
        size_t length = length_without_position(labels[i], given);
        length -= drops_stress && sfe_is_like(labels[i], stressed_vowel);
        phone_of[i] = find_phone(head, labels[i], strlen(labels[i]), folds_case);
        if (phone_of[i] == head->phones)
            phone_of[i] = find_phone(head, labels[i], length, folds_case);
        if (phone_of[i] == head->phones && sfe_is_silence(labels[i]))
            phone_of[i] = head->silence;
    }
}

bool sfe_is_unknown_word(const char *label) {
    return sfe_is_like(label, "spn?(_[bies])");
}

bool sfe_is_silence(const char *label) {
    return sfe_find_silence(&label, 1) == 0 || sfe_is_like(label, "sil_[bies]");
}
