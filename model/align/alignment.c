#include "model/align/alignment.h"

#include <math.h>
#include <stdlib.h>

/* Chosen on LibriSpeech and Common Voice. */
static const float least_fit = -3;
static const double most_stray_seconds = 1;
static const float most_unknown_share = 0.6f;

/* No stretch with this many frames of speech may fit worse than this. */
enum { LOCAL_FRAMES = 100 };
static const float least_local_fit = -4.5f;

/* What a frame of speech loses if the transcript does not explain it. A wrong word loses as much.
 */
static const float unexplained_loss = 6;

/* Sums over a run of frames. */
typedef struct {
    double loss, posteriors;
    size_t judged;      /* frames that count in the fit */
    size_t unexplained; /* frames of speech that nothing in the transcript accounts for */
    size_t frames;
} totals;

static void add_totals(totals *to, totals more) {
    to->loss += more.loss;
    to->posteriors += more.posteriors;
    to->judged += more.judged;
    to->unexplained += more.unexplained;
    to->frames += more.frames;
}

static float fit_of(totals sum) {
    const size_t count = sum.judged + sum.unexplained;
    const double loss = sum.loss + unexplained_loss * (double)sum.unexplained;
    return loss > 0 ? (float)(-loss / (double)count) : 0;
}

static void grade(sfe_span *span, totals sum) {
    span->confidence = (float)fmin(sum.posteriors / (double)sum.frames, 1);
    span->fit = fit_of(sum);
}

static bool is_same_phone(sfe_place a, sfe_place b) {
    return a.node == b.node && (a.state == SFE_STRAY) == (b.state == SFE_STRAY);
}

static sfe_span find_phone(const sfe_graph *graph, const sfe_step_on_path *path, size_t first,
                           size_t frames) {
    const sfe_place place = path[first].place;
    const bool is_in_word = place.node != graph->slots[place.slot];
    size_t stop = first + 1;
    while (stop < frames && is_same_phone(path[stop].place, place))
        stop++;
    return (sfe_span){.first = first,
                      .stop = stop,
                      .start = (double)first,
                      .end = (double)stop,
                      .word = is_in_word ? graph->sentence.parts[place.slot].word : SFE_NO_WORD,
                      .phone =
                          place.state == SFE_STRAY ? SFE_FILLER : graph->nodes[place.node].phone};
}

/* An unknown word says nothing about the fit. */
static totals sum_filler(const sfe_step_on_path *path, sfe_span phone) {
    totals sum = {.frames = phone.stop - phone.first};
    for (size_t t = phone.first; t < phone.stop; t++)
        sum.unexplained += phone.word == SFE_NO_WORD && !path[t].sounds_silent;
    return sum;
}

static totals sum_phone(const sfe_graph *graph, const sfe_step_on_path *path, sfe_span phone) {
    totals sum = {.frames = phone.stop - phone.first};
    for (size_t t = phone.first; t < phone.stop; t++) {
        sum.posteriors += path[t].posterior;
        if (phone.phone == graph->lexicon->silence && path[t].sounds_silent)
            continue;
        sum.loss += path[t].loss;
        sum.judged++;
    }
    return sum;
}

/* `word` has the totals of the last word, which this phone may go on with. */
static void add_to_words(sfe_alignment *a, sfe_span phone, totals sum, totals *word) {
    if (a->word_count == 0 || a->words[a->word_count - 1].word != phone.word) {
        a->words[a->word_count++] = phone;
        *word = (totals){0};
    }
    sfe_span *last = &a->words[a->word_count - 1];
    last->stop = phone.stop;
    last->end = phone.end;
    add_totals(word, sum);
    grade(last, *word);
}

/* Counts the words with a part that the path has skipped. Each part's frames count as unexplained.
 */
static void find_missing(sfe_alignment *a, const sfe_graph *graph, const sfe_step_on_path *path,
                         totals *all) {
    size_t t = 0, last_missing = SFE_NO_WORD;
    sfe_span *phone = a->phones;
    for (size_t s = 0; s < graph->sentence.part_count; s++) {
        const sfe_word_part *part = &graph->sentence.parts[s];
        while (t < a->frames && path[t].place.node <= graph->slots[s])
            t++;
        if (t < a->frames && path[t].place.slot == s)
            continue;
        all->unexplained += SFE_PHONE_STATES * (part->letters + part->signs);
        while (phone + 1 < a->phones + a->phone_count && phone->stop <= t)
            phone++;
        phone->is_suspect = true;
        if (a->missing_words == 0)
            a->first_missing = part->word;
        a->missing_words += part->word != last_missing;
        last_missing = part->word;
    }
}

static totals sum_span(const sfe_graph *graph, const sfe_step_on_path *path, sfe_span phone) {
    return phone.phone == SFE_FILLER ? sum_filler(path, phone) : sum_phone(graph, path, phone);
}

/* In a long recording, one wrong sentence would hardly move the mean. */
static void find_worst(sfe_alignment *a, const sfe_graph *graph, const sfe_step_on_path *path) {
    for (size_t first = 0; first < a->phone_count; first++) {
        totals sum = sum_span(graph, path, a->phones[first]);
        size_t stop = first + 1;
        if (sum.judged == 0)
            continue;
        while (stop < a->phone_count && sum.judged + sum.unexplained < LOCAL_FRAMES)
            add_totals(&sum, sum_span(graph, path, a->phones[stop++]));
        if (sum.judged + sum.unexplained < LOCAL_FRAMES)
            return;
        if (fit_of(sum) < a->worst_fit) {
            a->worst_fit = fit_of(sum);
            a->worst_start = a->phones[first].first;
        }
        for (size_t p = first; fit_of(sum) < least_local_fit && p < stop; p++)
            a->phones[p].is_suspect = true;
    }
}

static float share_unknown(const sfe_alignment *a) {
    size_t unknown = 0, all = 0;
    for (const sfe_span *p = a->phones; p < a->phones + a->phone_count; p++) {
        const size_t frames = p->word == SFE_NO_WORD ? 0 : p->stop - p->first;
        all += frames;
        unknown += p->phone == SFE_FILLER ? frames : 0;
    }
    return (float)unknown / (float)sfe_max(all, 1);
}

static size_t count_phones(const sfe_step_on_path *path, size_t frames) {
    size_t count = 1;
    for (size_t t = 1; t < frames; t++)
        count += !is_same_phone(path[t].place, path[t - 1].place);
    return count;
}

bool sfe_alignment_make(sfe_alignment *a, const sfe_graph *graph, const sfe_step_on_path *path,
                        size_t frames, sfe_error *error) {
    a->frames = frames;
    a->states = calloc(frames, sizeof *a->states);
    a->phones = calloc(count_phones(path, frames), sizeof *a->phones);
    a->words = calloc(graph->sentence.word_count + 1, sizeof *a->words);
    if (!a->states || !a->phones || !a->words)
        return sfe_fail_memory(error);
    totals all = {0}, word = {0};
    for (size_t t = 0; t < frames;) {
        sfe_span phone = find_phone(graph, path, t, frames);
        const bool is_filler = phone.phone == SFE_FILLER;
        const totals sum = sum_span(graph, path, phone);
        grade(&phone, sum);
        phone.is_suspect = sum.unexplained > 0;
        a->phones[a->phone_count++] = phone;
        add_totals(&all, sum);
        if (phone.word != SFE_NO_WORD)
            add_to_words(a, phone, sum, &word);
        if (sum.unexplained > a->stray_frames) {
            a->stray_frames = sum.unexplained;
            a->stray_start = phone.first;
        }
        for (; t < phone.stop; t++)
            a->states[t] = is_filler
                               ? SFE_UNKNOWN_STATE
                               : (uint16_t)(SFE_PHONE_STATES * phone.phone + path[t].place.state);
    }
    find_missing(a, graph, path, &all);
    find_worst(a, graph, path);
    a->fit = fit_of(all);
    a->unknown_share = share_unknown(a);
    return true;
}

void sfe_alignment_free(sfe_alignment *alignment) {
    free(alignment->states);
    free(alignment->phones);
    free(alignment->words);
    *alignment = (sfe_alignment){0};
}

bool sfe_alignment_check(const sfe_alignment *a, const sfe_graph *graph, double period,
                         sfe_error *error) {
    const sfe_sentence *sentence = &graph->sentence;
    const double stray_seconds = (double)a->stray_frames * period;
    char causes[400] = "";
    if (a->missing_words > 0)
        sfe_text_append(causes, sizeof causes, "; %zu of %zu words are not heard, from '%.60s'",
                        a->missing_words, sentence->word_count,
                        sentence->words[a->first_missing].spelling);
    if (stray_seconds >= most_stray_seconds)
        sfe_text_append(causes, sizeof causes, "; %.1f s of speech have no words, from %.1f s",
                        stray_seconds, (double)a->stray_start * period);
    if (!*causes && a->unknown_share > most_unknown_share)
        return sfe_fail(error, SFE_E_DATA,
                        "%.0f%% of the speech is in unknown words, so the transcript's fit is not "
                        "known",
                        100 * a->unknown_share);
    if (!*causes && a->fit >= least_fit && a->worst_fit < least_local_fit)
        sfe_text_append(causes, sizeof causes, ", but %.2f from %.1f s", a->worst_fit,
                        (double)a->worst_start * period);
    if (!*causes && a->fit >= least_fit)
        return true;
    return sfe_fail(error, SFE_E_DATA, "the transcript does not fit the audio: its fit is %.2f%s",
                    a->fit, causes);
}
