/* The search, on made-up scores: against every path there is, and against a planted one. */
#include "model/align/tally.h"
#include "tests/support/check.h"
#include "tests/support/search.h"

#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { LETTERS = 26, SILENCE = LETTERS, STATES = SFE_PHONE_STATES };

static const sfe_monitor quiet;
static sfe_error error;

/* Phone p is letter p of the alphabet. Any phones after silence are never spoken. */
typedef struct {
    char names[SFE_MAX_PHONES][8];
    sfe_dictionary *dictionary;
    sfe_lexicon lexicon;
    sfe_graph graph;
    sfe_alignment alignment;
} fixture;

static void open_fixture(fixture *f, size_t phones, const char *text) {
    static const char entries[] = "x a b\nx c\ny d\ny e a\ny a\n";
    char path[40];
    const int file = memfd_create("dictionary", MFD_CLOEXEC);
    require(write(file, entries, strlen(entries)) > 0);
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    *f = (fixture){0};
    f->dictionary = sfe_dictionary_load((const char *[]){path, SFE_LETTERS, NULL}, &quiet, &error);
    close(file);
    require(f->dictionary);
    const char *names[SFE_MAX_PHONES];
    for (size_t p = 0; p < phones; p++) {
        snprintf(f->names[p], sizeof f->names[p], p < LETTERS ? "%c" : "p%d", 'a' + (uint8_t)p);
        names[p] = p == SILENCE ? "sil" : f->names[p];
    }
    require(sfe_lexicon_init(&f->lexicon, f->dictionary, names, phones, &quiet, &error));
    require(sfe_graph_make(&f->graph, &f->lexicon, text, &error));
}

static void close_fixture(fixture *f) {
    sfe_alignment_free(&f->alignment);
    sfe_graph_free(&f->graph);
    sfe_dictionary_free(f->dictionary);
}

static size_t phone_of(char letter) {
    return letter == '_' ? SILENCE : (size_t)(letter - 'a');
}

enum { WIDTH = STATES * (SILENCE + 1), MOST_FRAMES = 40 };

/* The textbook recursion, for one chain of phones. */
static double best_score_of(const char *chain, const float *scores, size_t frames) {
    const size_t states = STATES * strlen(chain);
    double best[MOST_FRAMES + 1] = {0};
    for (size_t s = 1; s <= states; s++)
        best[s] = -INFINITY;
    for (size_t t = 0; t < frames; t++) {
        for (size_t s = states; s > 0; s--) {
            const size_t column = STATES * phone_of(chain[(s - 1) / STATES]) + (s - 1) % STATES;
            best[s] = fmax(best[s], best[s - 1]) + scores[t * WIDTH + column];
        }
        best[0] = -INFINITY;
    }
    return best[states];
}

static double best_score_of_x_y_x(const float *scores, size_t frames) {
    static const char *const x[] = {"ab", "c"}, *const y[] = {"d", "ea", "a"};
    static const char *const pause[] = {"", "_"};
    double best = -INFINITY;
    for (size_t v = 0; v < 12; v++) {
        for (size_t p = 0; p < 16; p++) {
            char chain[16];
            snprintf(chain, sizeof chain, "%s%s%s%s%s%s%s", pause[p & 1], x[v % 2],
                     pause[p >> 1 & 1], y[v / 4], pause[p >> 2 & 1], x[v / 2 % 2], pause[p >> 3]);
            best = fmax(best, best_score_of(chain, scores, frames));
        }
    }
    return best;
}

TEST(a_forced_path_is_the_best_of_all) {
    sfe_random random = {1};
    for (size_t frames = 9; frames < MOST_FRAMES; frames++) {
        fixture f;
        open_fixture(&f, SILENCE + 1, "x y x");
        float *scores = random_floats(&random, frames * WIDTH);
        for (size_t i = 0; i < frames * WIDTH; i++)
            scores[i] = 30 * scores[i] - 100;
        require(align_scores(&f.graph, SFE_ALIGN_FORCED, scores, frames, &f.alignment, &error));
        double found = 0;
        for (size_t t = 0; t < frames; t++)
            found += scores[t * WIDTH + f.alignment.states[t]];
        assert_near(found, best_score_of_x_y_x(scores, frames), 1e-2);
        assert_int_equal(f.alignment.word_count, 3);
        free(scores);
        close_fixture(&f);
    }
}

/* Each character is a phone of `frames` frames for each state, and its state is `margin` ahead. */
static void speak(fixture *f, const char *speech, size_t frames, float margin) {
    float scores[STATES * SFE_MAX_PHONES] = {0};
    sfe_search *search = sfe_search_open(&f->graph, SFE_ALIGN_TOLERANT, &error);
    require(search);
    for (; *speech; speech++) {
        for (size_t t = 0; t < STATES * frames; t++) {
            float *spoken = &scores[STATES * phone_of(*speech) + t / frames];
            *spoken = margin;
            require(sfe_search_push(search, scores, 1, &error));
            *spoken = 0;
        }
    }
    require(sfe_search_finish(search, &f->alignment, &error));
    sfe_search_close(search);
}

TEST(the_fit_and_the_confidence_are_means_over_the_frames) {
    fixture f;
    open_fixture(&f, SILENCE + 1, "cat dog");
    speak(&f, "_cat_dug_", 2, 4);
    const double right = (exp(4) + 2) / (exp(4) + WIDTH - 1), wrong = 3 / (exp(4) + WIDTH - 1);
    assert_near(f.alignment.words[0].confidence, right, 1e-5);
    assert_near(f.alignment.words[0].fit, 0, 0);
    assert_near(f.alignment.words[1].confidence, (2 * right + wrong) / 3, 1e-2);
    assert_near(f.alignment.words[1].fit, -4.0 / 3, 1e-5);
    assert_near(f.alignment.fit, -4.0 / 6, 1e-5);
    close_fixture(&f);
}

TEST(unknown_words_share_their_frames_by_their_lengths) {
    fixture f;
    open_fixture(&f, SILENCE + 1, "cat 1 234 dog");
    speak(&f, "catqqqqrrrrdog", 1, 10);
    const sfe_span *words = f.alignment.words;
    assert_int_equal(f.alignment.word_count, 4);
    assert_true(words[1].first == 9 && words[2].first == 15 && words[3].first == 33);
    assert_true(f.alignment.states[9] == SFE_UNKNOWN_STATE && f.alignment.fit == 0);
    assert_int_equal(f.graph.plain_count, 8);
    assert_true(f.graph.plain[0] == phone_of('c') && f.graph.plain[3] == SFE_FILLER);
    close_fixture(&f);
}

enum { WORDS = 1200, WORD_SIZE = 5 };

/* So many phones fill the search's memory soon, so that it settles its path on the way. */
TEST(a_long_path_is_found_past_stray_speech_and_unspoken_words) {
    enum { STRAY = 200, UNSPOKEN = 500, COUNT = 100, PHONE_FRAMES = 2 * STATES };
    static char text[WORDS * WORD_SIZE + 1], speech[WORDS * WORD_SIZE + 1];
    sfe_random random = {2};
    for (size_t i = 0; i < WORDS * WORD_SIZE; i++) {
        speech[i] = (char)(i % WORD_SIZE == 0 ? '_' : 'a' + pick(&random, LETTERS));
        const bool is_written = i / WORD_SIZE < STRAY || i / WORD_SIZE >= STRAY + COUNT;
        text[i] = (char)(is_written && speech[i] != '_' ? speech[i] : ' ');
    }
    char *gap = speech + UNSPOKEN * WORD_SIZE;
    memmove(gap, gap + COUNT * WORD_SIZE, strlen(gap + COUNT * WORD_SIZE) + 1);
    fixture f;
    open_fixture(&f, SFE_MAX_PHONES, text);
    speak(&f, speech, 2, 12);
    size_t right = 0;
    for (size_t i = 0; i < f.alignment.word_count; i++) {
        const sfe_span word = f.alignment.words[i];
        const bool is_after_stray = word.word >= STRAY && word.word < UNSPOKEN - COUNT;
        const size_t spoken = word.word + (is_after_stray ? COUNT : 0);
        right += word.first == (spoken * WORD_SIZE + 1) * PHONE_FRAMES;
    }
    assert_in_range(right, WORDS - 2 * COUNT - 5, WORDS - 2 * COUNT);
    assert_in_range(f.alignment.missing_words, COUNT, COUNT + 5);
    assert_int_equal(f.alignment.first_missing, UNSPOKEN - COUNT);
    assert_int_equal(f.alignment.stray_frames, COUNT * (WORD_SIZE - 1) * PHONE_FRAMES);
    assert_false(sfe_alignment_check(&f.alignment, &f.graph, 0.01, &error));
    close_fixture(&f);
}

TEST(phones_are_counted_with_no_model) {
    fixture f;
    sfe_tally tally = {0};
    char list[100] = "";
    open_fixture(&f, SILENCE + 1, "");
    require(sfe_tally_phones(&tally, f.dictionary, "X, 42 Str+aße", &error));
    require(sfe_tally_phones(&tally, f.dictionary, "L’E\u0301TÉ कि", &error));
    require(sfe_tally_sort(&tally, &error));
    for (size_t i = 0; i < tally.row_count; i++)
        sfe_text_append(list, sizeof list, "%s%zu ", tally.rows[i].name, tally.rows[i].count);
    assert_string_equal(list, "a2 t2 é2 b1 c1 e1 l1 r1 s1 ß1 क1 ि1 ");
    sfe_tally_free(&tally);
    close_fixture(&f);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_forced_path_is_the_best_of_all),
        cmocka_unit_test(the_fit_and_the_confidence_are_means_over_the_frames),
        cmocka_unit_test(unknown_words_share_their_frames_by_their_lengths),
        cmocka_unit_test(a_long_path_is_found_past_stray_speech_and_unspoken_words),
        cmocka_unit_test(phones_are_counted_with_no_model),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
