#include "model/align/tally.h"

#include "model/corpus/phone_match.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

static bool add(sfe_tally *tally, const char *name, sfe_error *error) {
    if (!tally->counts)
        tally->counts = json_object();
    json_t *count = json_object_get(tally->counts, name);
    if (count)
        json_integer_set(count, json_integer_value(count) + 1);
    else if (json_object_set_new(tally->counts, name, json_integer(1)) != 0)
        return sfe_fail_memory(error);
    return true;
}

bool sfe_tally_unknown_words(sfe_tally *tally, const sfe_sentence *sentence, sfe_error *error) {
    for (size_t i = 0; i < sentence->word_count; i++)
        if (sentence->words[i].is_unknown && !add(tally, sentence->words[i].spelling, error))
            return false;
    return true;
}

static bool add_sound(sfe_tally *tally, const sfe_dictionary *dictionary, uint32_t sound,
                      sfe_error *error) {
    char letter[5] = "";
    if (sound == SFE_END_OF_SOUNDS)
        return true;
    if (sound >= SFE_FIRST_LETTER)
        utf8proc_encode_char((int32_t)(sound - SFE_FIRST_LETTER), (uint8_t *)letter);
    const char *name = *letter ? letter : dictionary->symbols[sound];
    const bool is_counted = json_object_get(tally->counts, name) != NULL;
    if (!is_counted && (sfe_is_silence(name) || sfe_is_unknown_word(name)))
        return true;
    return add(tally, name, error);
}

bool sfe_tally_phones(sfe_tally *tally, const sfe_dictionary *dictionary, const char *text,
                      sfe_error *error) {
    sfe_sentence sentence = {0};
    bool ok = sfe_sentence_read(&sentence, text, dictionary, NULL, error);
    const size_t count = sfe_buffer_size(&sentence.sound_storage) / sizeof *sentence.sounds;
    for (size_t i = 0; ok && i < count; i++)
        ok = add_sound(tally, dictionary, sentence.sounds[i], error);
    sfe_sentence_free(&sentence);
    return ok;
}

static int compare_rows(const void *first, const void *second) {
    const sfe_tally_row *a = first, *b = second;
    if (a->count != b->count)
        return a->count > b->count ? -1 : 1;
    return strcmp(a->name, b->name);
}

bool sfe_tally_sort(sfe_tally *tally, sfe_error *error) {
    free(tally->rows);
    tally->row_count = 0;
    tally->rows = calloc(json_object_size(tally->counts) + 1, sizeof *tally->rows);
    if (!tally->rows)
        return sfe_fail_memory(error);
    const char *name;
    const json_t *count;
    json_object_foreach(tally->counts, name, count) {
        tally->rows[tally->row_count++] = (sfe_tally_row){name, (size_t)json_integer_value(count)};
    }
    qsort(tally->rows, tally->row_count, sizeof *tally->rows, compare_rows);
    return true;
}

void sfe_tally_warn_of_words(const sfe_tally *tally, const sfe_monitor *monitor) {
    enum { SHOWN = 15 };
    char list[800] = "";
    for (size_t i = 0; i < sfe_min(tally->row_count, SHOWN); i++)
        sfe_text_append(list, sizeof list, "%s%.36s (%zu)", i ? ", " : "", tally->rows[i].name,
                        tally->rows[i].count);
    if (tally->row_count > SHOWN)
        sfe_text_append(list, sizeof list, ", and %zu more", tally->row_count - SHOWN);
    if (tally->row_count > 0)
        sfe_monitor_inform(monitor, "warning: unknown words, aligned as spn: %s", list);
}

void sfe_tally_free(sfe_tally *tally) {
    json_decref(tally->counts);
    free(tally->rows);
    *tally = (sfe_tally){0};
}
