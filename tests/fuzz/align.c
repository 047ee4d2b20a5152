/* The readers of dictionaries and of sentences, and the search behind them. With FUZZ_DICTIONARY,
 * the input is a dictionary, and its text is also the sentence. Otherwise it is only a sentence. */
#include "tests/fuzz/fuzz.h"

#include "common/random.h"
#include "model/align/boundaries.h"
#include "model/align/tally.h"
#include "tests/support/search.h"

#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static const sfe_monitor quiet;
static const char *const names[] = {"a", "b", "sil", "ah", "é", "2"};
enum { STATES = SFE_PHONE_STATES * SFE_COUNT(names), MOST_FRAMES = 200 };

static void check_alignment(const sfe_alignment *a, const sfe_graph *graph, size_t frames) {
    size_t covered = 0;
    for (const sfe_span *phone = a->phones; phone < a->phones + a->phone_count; phone++) {
        require(phone->first == covered && phone->stop > phone->first);
        require(phone->end > phone->start + 0.99);
        require(phone->confidence >= 0 && phone->confidence <= 1 && phone->fit <= 0);
        for (; covered < phone->stop; covered++)
            require(phone->phone == SFE_FILLER
                        ? a->states[covered] == SFE_UNKNOWN_STATE
                        : a->states[covered] / SFE_PHONE_STATES == phone->phone);
    }
    require(covered == frames && isfinite(a->fit));
    for (size_t i = 1; i < a->word_count; i++)
        require(a->words[i].word > a->words[i - 1].word &&
                a->words[i].first >= a->words[i - 1].stop);
    require(a->word_count + a->missing_words >= graph->sentence.word_count);
    sfe_alignment_check(a, graph, 0.01, &(sfe_error){0});
}

static void search(const sfe_graph *graph, sfe_align_mode mode, sfe_random *random) {
    float scores[MOST_FRAMES * STATES];
    const size_t frames = sfe_random_bits(random) % MOST_FRAMES;
    const size_t spread = 1 + sfe_random_bits(random) % 100;
    for (size_t i = 0; i < frames * STATES; i++)
        scores[i] = (float)(sfe_random_bits(random) % spread);
    sfe_alignment alignment = {0};
    const bool ok = align_scores(graph, mode, scores, frames, &alignment, &(sfe_error){0});
    require(ok == (frames >= graph->least_frames));
    sfe_spectra spectra = {.bands = STATES};
    for (size_t t = 0; t < frames; t++)
        require(sfe_spectra_add(&spectra, scores + t * STATES, &(sfe_error){0}));
    if (ok) {
        sfe_refine_boundaries(&alignment, &spectra);
        check_alignment(&alignment, graph, frames);
    }
    sfe_buffer_free(&spectra.levels);
    sfe_alignment_free(&alignment);
}

static void read_sentence(const sfe_dictionary *dictionary, const char *text) {
    sfe_error error = {0};
    sfe_tally phones = {0};
    if (sfe_tally_phones(&phones, dictionary, text, &error))
        require(sfe_tally_sort(&phones, &error));
    sfe_tally_free(&phones);

    sfe_lexicon lexicon;
    sfe_graph graph = {0};
    sfe_random random = {0};
    for (const char *c = text; *c; c++)
        random.state = 31 * random.state + (uint8_t)*c;
    if (sfe_lexicon_init(&lexicon, dictionary, names, SFE_COUNT(names), &quiet, &error) &&
        sfe_graph_make(&graph, &lexicon, text, &error)) {
        for (size_t i = 0; i < graph.sentence.word_count; i++)
            require(*graph.sentence.words[i].spelling &&
                    !strchr(graph.sentence.words[i].spelling, ' '));
        search(&graph, SFE_ALIGN_TOLERANT, &random);
        search(&graph, SFE_ALIGN_FORCED, &random);
    } else {
        require(error.code == SFE_E_DATA && *error.text);
    }
    sfe_graph_free(&graph);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char usual[] = "a AH0\na AH1\na(2) b a\nb'a b ah\na. a\nÉ é\n<b> spn\n!sil sil\n";
    const void *entries = FUZZ_DICTIONARY ? (const void *)data : usual;
    const size_t entry_bytes = FUZZ_DICTIONARY ? size : strlen(usual);
    char path[40];
    const int file = memfd_create("dictionary", MFD_CLOEXEC);
    require(file >= 0 && write(file, entries, entry_bytes) == (ssize_t)entry_bytes);
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);

    sfe_error error = {0};
    const char *sources[] = {path, size % 2 ? SFE_LETTERS : NULL, NULL};
    sfe_dictionary *dictionary = sfe_dictionary_load(sources, &quiet, &error);
    char *text = strndup(size ? (const char *)data : "", size);
    require(text && (dictionary || (error.code && *error.text)));
    if (dictionary)
        read_sentence(dictionary, text);
    free(text);
    sfe_dictionary_free(dictionary);
    close(file);
    return 0;
}
