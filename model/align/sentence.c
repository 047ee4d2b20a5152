#include "model/align/sentence.h"

#include "model/align/spelling.h"

#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

typedef struct {
    sfe_sentence *sentence;
    const sfe_dictionary *dictionary;
    const sfe_lexicon *lexicon;
} reader;

/* Sets of kinds of character. */
enum {
    SPACES = 1 << SFE_CHARACTER_SPACE,
    LETTERS = 1 << SFE_CHARACTER_LETTER,
    DIGITS = 1 << SFE_CHARACTER_DIGIT,
    SIGNS = DIGITS | 1 << SFE_CHARACTER_SYMBOL,
    APOSTROPHES = 1 << SFE_CHARACTER_APOSTROPHE,
    PUNCTUATION = 1 << SFE_CHARACTER_PUNCTUATION,
    SPOKEN = LETTERS | SIGNS,
};

static bool is_in(int32_t character, int kinds) {
    return kinds >> sfe_character_kind_of(character) & 1;
}

static size_t count_characters(sfe_substring text, int kinds) {
    size_t count = 0;
    while (text.start < text.end)
        count += is_in(sfe_take_character(&text), kinds);
    return count;
}

static size_t length_of(sfe_substring text) {
    return (size_t)(text.end - text.start);
}

/* The text from its first character of those kinds to its last. It must have one. */
static sfe_substring trim_to(sfe_substring text, int kinds) {
    sfe_substring kept = {text.end, text.end};
    while (text.start < text.end) {
        const char *at = text.start;
        if (is_in(sfe_take_character(&text), kinds))
            kept = (sfe_substring){.start = at < kept.start ? at : kept.start, .end = text.start};
    }
    return kept;
}

/* Takes the text up to the next separator. Two hyphens are a typed dash, and always separate. */
static sfe_substring take_piece(sfe_substring *text, int separators) {
    sfe_substring piece = {text->start, text->start};
    while (text->start < text->end) {
        const bool is_dash = length_of(*text) >= 2 && memcmp(text->start, "--", 2) == 0;
        if (is_in(sfe_take_character(text), separators) || is_dash)
            break;
        piece.end = text->start;
    }
    return piece;
}

static bool add_sound(const reader *r, uint32_t sound, sfe_error *error) {
    return sfe_buffer_append(&r->sentence->sound_storage, &sound, sizeof sound, error);
}

static bool add_entry(const reader *r, const sfe_dictionary_entry *entry, sfe_error *error) {
    const uint16_t *symbols = sfe_entry_symbols(r->dictionary, entry);
    for (size_t i = 0; i < entry->count; i++)
        if (!add_sound(r, symbols[i], error))
            return false;
    return add_sound(r, SFE_END_OF_SOUNDS, error);
}

/* Adds the entries of a folded word. Unless `exact` is NULL, they must be spelled so. */
static bool add_entries(const reader *r, const char *folded, const sfe_substring *exact,
                        sfe_word_part *part, sfe_error *error) {
    const sfe_dictionary_entry *entry = NULL;
    while (part->variants < SFE_MAX_VARIANTS &&
           (entry = sfe_dictionary_find(r->dictionary, folded, entry))) {
        const char *spelling = sfe_entry_spelling(r->dictionary, entry);
        const bool is_other_spelling =
            exact && (strlen(spelling) != length_of(*exact) ||
                      memcmp(spelling, exact->start, length_of(*exact)) != 0);
        if (is_other_spelling || (r->lexicon && !sfe_lexicon_can_say(r->lexicon, entry)))
            continue;
        if (!add_entry(r, entry, error))
            return false;
        part->variants++;
    }
    return true;
}

static bool look_up_form(const reader *r, sfe_substring form, sfe_word_part *part,
                         sfe_error *error) {
    char *folded = sfe_spelling_fold(form, error);
    if (!folded)
        return false;
    bool ok = add_entries(r, folded, &form, part, error);
    if (ok && part->variants == 0)
        ok = add_entries(r, folded, NULL, part, error);
    free(folded);
    return ok;
}

/* Transcribers put a note, such as [door slams] or <unk>, in brackets. It is not read as words.
 * Gives its length, if the text starts with one; or 0. */
static size_t note_length(sfe_substring text) {
    enum { MAX_NOTE_BYTES = 80 };
    static const char pairs[][3] = {"[]", "<>", "{}"};
    for (size_t i = 0; i < SFE_COUNT(pairs); i++) {
        if (*text.start != pairs[i][0])
            continue;
        const char *end = memchr(text.start, pairs[i][1], sfe_min(length_of(text), MAX_NOTE_BYTES));
        return end ? (size_t)(end + 1 - text.start) : 0;
    }
    return 0;
}

static bool is_note(sfe_substring text) {
    return note_length(text) > 0;
}

/* Makes each note one word, which every format of labels can hold. */
static void join_notes(char *text) {
    const char *end = text + strlen(text);
    for (; text < end; text++)
        for (size_t i = note_length((sfe_substring){text, end}); i > 0; i--)
            if (text[i - 1] == ' ')
                text[i - 1] = '_';
}

/* Tries the text as it is, and then with less of its outer punctuation. The last form that was
 * tried is left in `text`. */
static bool look_up(const reader *r, sfe_substring *text, sfe_word_part *part, sfe_error *error) {
    const sfe_substring forms[] = {*text, trim_to(*text, SPOKEN | APOSTROPHES),
                                   trim_to(*text, SPOKEN)};
    const size_t count = is_note(*text) ? 1 : SFE_COUNT(forms);
    for (size_t i = 0; i < count && part->variants == 0; i++) {
        *text = forms[i];
        const bool is_tried = i > 0 && length_of(forms[i]) == length_of(forms[i - 1]);
        if (!is_tried && !look_up_form(r, forms[i], part, error))
            return false;
    }
    return true;
}

/* A symbol among letters is silent, since it may only mark the stress. */
static bool can_spell_out(const reader *r, sfe_substring text) {
    if (!r->dictionary->has_letters)
        return false;
    if (count_characters(text, LETTERS) == 0 || count_characters(text, DIGITS) > 0)
        return false;
    while (r->lexicon && text.start < text.end) {
        const int32_t letter = utf8proc_tolower(sfe_take_character(&text));
        if (is_in(letter, LETTERS) && sfe_lexicon_letter(r->lexicon, letter) == SFE_NO_PHONE)
            return false;
    }
    return true;
}

static bool spell_out(const reader *r, sfe_substring text, sfe_word_part *part, sfe_error *error) {
    while (text.start < text.end) {
        const int32_t letter = utf8proc_tolower(sfe_take_character(&text));
        if (is_in(letter, LETTERS) && !add_sound(r, SFE_FIRST_LETTER + (uint32_t)letter, error))
            return false;
    }
    part->variants = 1;
    return add_sound(r, SFE_END_OF_SOUNDS, error);
}

static sfe_word_part begin_part(const reader *r, sfe_substring text) {
    return (sfe_word_part){.word = r->sentence->word_count,
                           .letters = count_characters(text, LETTERS),
                           .signs = count_characters(text, SIGNS),
                           .first =
                               sfe_buffer_size(&r->sentence->sound_storage) / sizeof(uint32_t)};
}

static bool add_part(const reader *r, sfe_word_part part, sfe_word *word, sfe_error *error) {
    word->is_unknown |= part.variants == 0;
    return sfe_buffer_append(&r->sentence->part_storage, &part, sizeof part, error);
}

/* Cuts a word that no file has at its hyphens, and at any other punctuation inside it. */
static bool add_pieces(const reader *r, sfe_substring text, sfe_word *word, sfe_error *error) {
    while (text.start < text.end) {
        sfe_substring piece = take_piece(&text, PUNCTUATION);
        sfe_word_part part = begin_part(r, piece);
        if (part.letters + part.signs == 0)
            continue;
        if (!look_up(r, &piece, &part, error))
            return false;
        const bool needs_letters = part.variants == 0 && can_spell_out(r, piece);
        if (needs_letters && !spell_out(r, piece, &part, error))
            return false;
        if (!add_part(r, part, word, error))
            return false;
    }
    return true;
}

static bool add_word(const reader *r, sfe_substring text, sfe_error *error) {
    sfe_word word = {0};
    sfe_word_part part = begin_part(r, text);
    if (part.letters + part.signs == 0)
        return true;
    if (!look_up(r, &text, &part, error))
        return false;
    const bool is_whole = part.variants > 0 || part.letters == 0 || is_note(text);
    if (is_whole ? !add_part(r, part, &word, error) : !add_pieces(r, text, &word, error))
        return false;
    sfe_word *room = sfe_buffer_room(&r->sentence->word_storage, sizeof word, error);
    word.spelling = room ? sfe_allocated(strndup(text.start, length_of(text)), error) : NULL;
    if (!word.spelling)
        return false;
    *room = word;
    sfe_buffer_keep(&r->sentence->word_storage, sizeof word);
    r->sentence->word_count++;
    return true;
}

bool sfe_sentence_read(sfe_sentence *sentence, const char *text, const sfe_dictionary *dictionary,
                       const sfe_lexicon *lexicon, sfe_error *error) {
    const reader r = {.sentence = sentence, .dictionary = dictionary, .lexicon = lexicon};
    char *normal = sfe_spelling_normalise(sfe_whole_string(text), error);
    if (!normal)
        return false;
    join_notes(normal);
    bool ok = true;
    for (sfe_substring rest = sfe_whole_string(normal); ok && rest.start < rest.end;)
        ok = add_word(&r, take_piece(&rest, SPACES), error);
    free(normal);
    sentence->words = sfe_buffer_data(&sentence->word_storage);
    sentence->parts = sfe_buffer_data(&sentence->part_storage);
    sentence->sounds = sfe_buffer_data(&sentence->sound_storage);
    sentence->part_count = sfe_buffer_size(&sentence->part_storage) / sizeof *sentence->parts;
    return ok;
}

void sfe_sentence_free(sfe_sentence *sentence) {
    for (size_t i = 0; i < sentence->word_count; i++)
        free(sentence->words[i].spelling);
    sfe_buffer_free(&sentence->word_storage);
    sfe_buffer_free(&sentence->part_storage);
    sfe_buffer_free(&sentence->sound_storage);
    *sentence = (sfe_sentence){0};
}
