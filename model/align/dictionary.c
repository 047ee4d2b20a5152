#include "model/align/dictionary.h"

#include "common/files.h"
#include "common/lines.h"
#include "common/parse.h"
#include "model/align/spelling.h"
#include "model/phones/head.h"

#include <ctype.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

/* Offsets into the dictionary have 32 bits. */
enum { MAX_FILE_BYTES = 256 << 20, MAX_STRING_BYTES = INT32_MAX };

static const char cmu_path[] = "/usr/share/pocketsphinx/model/en-us/cmudict-en-us.dict";

typedef struct {
    char *word, *rest;
    size_t number;
} entry_line;

typedef struct {
    sfe_dictionary *dictionary;
    const sfe_monitor *monitor;
    sfe_lines lines;
    sfe_buffer entry_lines;
    bool has_probabilities;
    json_t *symbol_numbers; /* by their names, as this file writes them */
} reader;

/* Cuts off a comment, and the number of a variant such as word(2). False if no entry is left. */
static bool split_line(char *text, entry_line *line) {
    if (*text == '#' || strncmp(text, ";;;", 3) == 0)
        return false;
    text = sfe_text_plain_spaces(text);
    line->word = sfe_next_field(&text);
    line->rest = text;
    for (char *mark = strchr(text, '#'); mark; mark = strchr(mark + 1, '#'))
        if (mark == text || isblank((unsigned char)mark[-1]))
            *mark = '\0';
    char *bracket = strrchr(line->word, '(');
    const size_t digits = bracket ? strspn(bracket + 1, "0123456789") : 0;
    if (digits > 0 && bracket > line->word && strcmp(bracket + 1 + digits, ")") == 0)
        *bracket = '\0';
    return true;
}

/* The length of the first field if it is a number, and otherwise 0. */
static size_t number_length(const char *text) {
    char field[SFE_ITEM_SIZE];
    double value;
    const size_t length = strcspn(text, " \t");
    if (!strchr("0123456789.", *text) || length >= sizeof field)
        return 0;
    snprintf(field, sizeof field, "%.*s", (int)length, text);
    return sfe_parse_decimal(field, &value) ? length : 0;
}

static char *after_field(char *text, size_t length) {
    return text + length + strspn(text + length, " \t");
}

/* Whether any of the numbers that start the text is written as more than digits. */
static bool has_leading_fraction(char *text) {
    for (size_t length; (length = number_length(text)) > 0; text = after_field(text, length))
        if (strspn(text, "0123456789") < length)
            return true;
    return false;
}

/* X-SAMPA has phones that are single digits. So a 1 is a probability only in a file that has
 * fractions in that place, or has a 1 on every line. */
static bool gather_lines(reader *r, sfe_error *error) {
    bool all_start_with_one = true, all_have_commas = true;
    for (char *text; sfe_lines_next(&r->lines, &text);) {
        entry_line line = {.number = r->lines.number};
        if (!split_line(text, &line))
            continue;
        const size_t length = number_length(line.rest);
        r->has_probabilities |= has_leading_fraction(line.rest);
        all_have_commas &= strpbrk(line.word + 1, ",;") != NULL;
        all_start_with_one &= length == 1 && *line.rest == '1';
        if (!sfe_buffer_append(&r->entry_lines, &line, sizeof line, error))
            return false;
    }
    r->has_probabilities |= all_start_with_one;
    if (all_have_commas && sfe_buffer_size(&r->entry_lines) > sizeof(entry_line))
        return sfe_fail(error, SFE_E_DATA,
                        "%s: a comma or a semicolon follows each word; use spaces or tabs",
                        r->lines.path);
    return true;
}

/* Kaldi writes one probability before the phones, and the Montreal Forced Aligner one or four. */
static char *skip_probabilities(char *text) {
    char *after[5] = {text};
    size_t count = 0;
    for (size_t length; count < 4 && (length = number_length(after[count])) > 0; count++)
        after[count + 1] = after_field(after[count], length);
    const bool starts_with_phone = number_length(text) == 1 && *text > '1';
    if (count == 0 || starts_with_phone)
        return text;
    return after[count == 4 ? 4 : 1];
}

static bool add_new_symbol(const reader *r, const char *name, sfe_error *error) {
    sfe_dictionary *d = r->dictionary;
    if (d->symbol_count == SFE_MAX_SYMBOLS)
        return sfe_fail(error, SFE_E_LIMIT, "over %d different phones; is it a dictionary?",
                        SFE_MAX_SYMBOLS);
    if (strlen(name) > SFE_MAX_PHONE_BYTES)
        return sfe_fail(error, SFE_E_DATA, "a phone is over %d bytes long", SFE_MAX_PHONE_BYTES);
    const size_t number = d->symbol_count;
    d->symbols[number] = sfe_spelling_normalise(sfe_whole_string(name), error);
    if (!d->symbols[number])
        return false;
    d->symbol_count++;
    d->starts_file[number] = json_object_size(r->symbol_numbers) == 0;
    if (json_object_set_new(r->symbol_numbers, name, json_integer((json_int_t)number)) != 0)
        return sfe_fail_memory(error);
    return true;
}

static bool add_symbol(const reader *r, const char *name, sfe_error *error) {
    sfe_dictionary *d = r->dictionary;
    const json_t *known = json_object_get(r->symbol_numbers, name);
    const uint16_t number = (uint16_t)(known ? (size_t)json_integer_value(known) : d->symbol_count);
    if (!known && !add_new_symbol(r, name, error))
        return false;
    return sfe_buffer_append(&d->pronunciations, &number, sizeof number, error);
}

static bool add_string(sfe_dictionary *d, const char *text, uint32_t *offset, sfe_error *error) {
    if (sfe_buffer_size(&d->strings) > MAX_STRING_BYTES)
        return sfe_fail(error, SFE_E_LIMIT, "the dictionaries are too large");
    *offset = (uint32_t)sfe_buffer_size(&d->strings);
    return sfe_buffer_append(&d->strings, text, strlen(text) + 1, error);
}

static bool add_spellings(sfe_dictionary *d, const char *word, sfe_dictionary_entry *entry,
                          sfe_error *error) {
    /* Most words need no Unicode tables, which would take most of the time to load. */
    if (!word[strspn(word, "abcdefghijklmnopqrstuvwxyz'")]) {
        const bool is_added = add_string(d, word, &entry->spelling, error);
        entry->folded = entry->spelling;
        return is_added;
    }
    bool ok = false;
    char *normal = sfe_spelling_normalise(sfe_whole_string(word), error);
    char *folded = normal ? sfe_spelling_fold(sfe_whole_string(normal), error) : NULL;
    if (folded && add_string(d, normal, &entry->spelling, error))
        ok = add_string(d, folded, &entry->folded, error);
    free(normal);
    free(folded);
    return ok;
}

static bool add_entry(const reader *r, entry_line line, sfe_error *error) {
    sfe_dictionary *d = r->dictionary;
    sfe_dictionary_entry entry = {
        .path = r->lines.path,
        .line = (uint32_t)line.number,
        .first = (uint32_t)(sfe_buffer_size(&d->pronunciations) / sizeof(uint16_t))};
    char *phones = r->has_probabilities ? skip_probabilities(line.rest) : line.rest;
    if (!add_spellings(d, line.word, &entry, error))
        return false;
    if (!*phones)
        return sfe_fail(error, SFE_E_DATA, "'%.60s' has no phones", line.word);
    for (; *phones; entry.count++)
        if (!add_symbol(r, sfe_next_field(&phones), error))
            return false;
    if (!sfe_buffer_append(&d->entries, &entry, sizeof entry, error))
        return false;
    d->entry_count++;
    return true;
}

static bool add_entries(const reader *r, sfe_error *error) {
    enum { MAX_WARNINGS = 5 };
    const entry_line *lines = sfe_buffer_data(&r->entry_lines);
    const size_t count = sfe_buffer_size(&r->entry_lines) / sizeof *lines;
    size_t left_out = 0;
    sfe_error warning;
    for (size_t i = 0; i < count; i++) {
        if (add_entry(r, lines[i], error))
            continue;
        sfe_error_locate(error, "%s:%zu", r->lines.path, lines[i].number);
        if (error->code != SFE_E_DATA)
            return false;
        sfe_error_set(&warning, SFE_W_SUSPECT, "%s, so the entry is left out", error->text);
        if (++left_out <= MAX_WARNINGS)
            sfe_monitor_warn(r->monitor, &warning);
    }
    if (left_out == count)
        return sfe_fail(error, SFE_E_DATA,
                        "%s: no line has a word and then its phones, between spaces or tabs",
                        r->lines.path);
    if (left_out > MAX_WARNINGS) {
        sfe_error_set(&warning, SFE_W_SUSPECT, "%s: %zu entries in all are left out", r->lines.path,
                      left_out);
        sfe_monitor_warn(r->monitor, &warning);
    }
    return true;
}

static bool add_file(sfe_dictionary *d, const char *path, const sfe_monitor *monitor,
                     sfe_error *error) {
    if (path == cmu_path && !sfe_is_regular_file(path))
        return sfe_fail(error, SFE_E_SYSTEM,
                        "the CMU dictionary is not at %s; install Debian's pocketsphinx-en-us, or "
                        "give --dictionary FILE",
                        path);
    reader r = {.dictionary = d, .monitor = monitor, .symbol_numbers = json_object()};
    bool ok = false;
    if (sfe_lines_open(&r.lines, path, MAX_FILE_BYTES, error) && gather_lines(&r, error))
        ok = add_entries(&r, error);
    json_decref(r.symbol_numbers);
    sfe_buffer_free(&r.entry_lines);
    sfe_lines_close(&r.lines);
    return ok;
}

static const char *folded_spelling(const sfe_dictionary *d, const sfe_dictionary_entry *entry) {
    return (const char *)sfe_buffer_data(&d->strings) + entry->folded;
}

/* The hash is FNV-1a. */
static uint32_t *bucket_of(const sfe_dictionary *d, const char *folded) {
    uint32_t hash = 2166136261u;
    for (; *folded; folded++)
        hash = (hash ^ (uint8_t)*folded) * 16777619u;
    return &d->buckets[hash % d->bucket_count];
}

static bool make_index(sfe_dictionary *d, sfe_error *error) {
    d->bucket_count = d->entry_count + 1;
    d->buckets = calloc(d->bucket_count, sizeof *d->buckets);
    if (!d->buckets)
        return sfe_fail_memory(error);
    sfe_dictionary_entry *entries = sfe_buffer_data(&d->entries);
    for (size_t i = d->entry_count; i > 0; i--) {
        uint32_t *bucket = bucket_of(d, folded_spelling(d, &entries[i - 1]));
        entries[i - 1].next = *bucket;
        *bucket = (uint32_t)i;
    }
    return true;
}

const char *sfe_dictionary_path(const char *source) {
    if (strcmp(source, SFE_LETTERS) == 0)
        return NULL;
    return strcmp(source, SFE_CMU) == 0 ? cmu_path : source;
}

static bool fill(sfe_dictionary *d, const char *const *sources, const sfe_monitor *monitor,
                 sfe_error *error) {
    for (; *sources; sources++) {
        const char *path = sfe_dictionary_path(*sources);
        d->has_letters |= !path;
        if (path && !add_file(d, path, monitor, error))
            return false;
    }
    return make_index(d, error);
}

sfe_dictionary *sfe_dictionary_load(const char *const *sources, const sfe_monitor *monitor,
                                    sfe_error *error) {
    sfe_dictionary *dictionary = sfe_allocated(calloc(1, sizeof *dictionary), error);
    if (!dictionary || fill(dictionary, sources, monitor, error))
        return dictionary;
    sfe_dictionary_free(dictionary);
    return NULL;
}

void sfe_dictionary_free(sfe_dictionary *dictionary) {
    if (!dictionary)
        return;
    for (size_t i = 0; i < dictionary->symbol_count; i++)
        free(dictionary->symbols[i]);
    sfe_buffer_free(&dictionary->entries);
    sfe_buffer_free(&dictionary->strings);
    sfe_buffer_free(&dictionary->pronunciations);
    free(dictionary->buckets);
    free(dictionary);
}

const sfe_dictionary_entry *sfe_dictionary_find(const sfe_dictionary *dictionary,
                                                const char *folded,
                                                const sfe_dictionary_entry *after) {
    const sfe_dictionary_entry *entries = sfe_buffer_data(&dictionary->entries);
    uint32_t next = after ? after->next : *bucket_of(dictionary, folded);
    for (; next; next = entries[next - 1].next)
        if (strcmp(folded_spelling(dictionary, &entries[next - 1]), folded) == 0)
            return &entries[next - 1];
    return NULL;
}
