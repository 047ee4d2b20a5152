#include "model/train/sequence/made_up.h"

#include "common/random.h"
#include "model/train/arena.h"

enum { CLIP_FRAMES = 200, MAX_HARMONICS = 24 };

static const double amplitude = 3000; /* at 16-bit scale */

typedef struct {
    sfe_random random;
    double rate;
    float *samples;
    size_t count;
} clip;

/* A pitched sound. */
typedef struct {
    double hz, glide;         /* The pitch is multiplied by `glide` in each second. */
    double vibrato, swing_hz; /* It also swings by that share of itself, so often. */
    double decay;             /* of the amplitude, in nepers a second */
    double gains[MAX_HARMONICS];
    size_t harmonics;
} note;

static double between(clip *c, double low, double high) {
    return sfe_random_between(&c->random, low, high);
}

static double log_between(clip *c, double low, double high) {
    return low * pow(high / low, sfe_random_uniform(&c->random));
}

static size_t draw_samples(clip *c, double shortest_seconds, double longest_seconds) {
    return 1 + (size_t)(c->rate * log_between(c, shortest_seconds, longest_seconds));
}

static void draw_harmonics(clip *c, note *n, size_t count) {
    const double slope = between(c, 0, 2);
    n->harmonics = count;
    for (size_t h = 0; h < count; h++)
        n->gains[h] = log_between(c, 0.1, 1) / pow((double)h + 1, slope);
}

/* Each harmonic's sine comes from the two below it. */
static void add_note(clip *c, const note *n, size_t first, size_t count) {
    const double glide = pow(n->glide, 1 / c->rate), decay = exp(-n->decay / c->rate);
    double phase = 0, hz = n->hz, level = amplitude;
    for (size_t i = 0; i < count && first + i < c->count; i++) {
        const double now =
            hz * (1 + n->vibrato * sin(2 * M_PI * n->swing_hz * (double)i / c->rate));
        const size_t audible = sfe_min(n->harmonics, (size_t)(c->rate / 2 / now));
        phase += 2 * M_PI * now / c->rate;
        const double twice_cosine = 2 * cos(phase);
        double sine = sin(phase), below = 0, sum = 0;
        for (size_t h = 0; h < audible; h++) {
            const double above = twice_cosine * sine - below;
            sum += n->gains[h] * sine;
            below = sine;
            sine = above;
        }
        c->samples[first + i] += (float)(level * sum);
        hz *= glide;
        level *= decay;
    }
}

/* Beeps, rings, sirens and tunes, of up to three voices. */
static void add_tones(clip *c) {
    for (size_t voices = 1 + sfe_random_bits(&c->random) % 3; voices > 0; voices--) {
        note n = {.glide = between(c, 0, 1) < 0.25 ? log_between(c, 0.4, 2.5) : 1,
                  .vibrato = between(c, 0, 1) < 0.25 ? log_between(c, 0.005, 0.3) : 0,
                  .swing_hz = log_between(c, 0.5, 12),
                  .decay = between(c, 0, 1) < 0.5 ? log_between(c, 1, 15) : 0};
        draw_harmonics(c, &n, (size_t)log_between(c, 1, 12));
        const double centre = log_between(c, 100, 3500), range = between(c, 1, 1.6);
        const size_t length = draw_samples(c, 0.08, 2), rest = draw_samples(c, 0.002, 0.5);
        for (size_t first = 0; first < c->count; first += length + rest) {
            n.hz = centre * log_between(c, 1 / range, range);
            add_note(c, &n, first, length);
        }
    }
}

/* Pure tones that start and stop together, as a telephone's do. Two of them lie like formants. */
static void add_chords(clip *c) {
    const size_t length = draw_samples(c, 0.04, 0.6), rest = draw_samples(c, 0.04, 0.6);
    const size_t tones = 2 + (between(c, 0, 1) < 0.25);
    for (size_t first = 0; first < c->count; first += length + rest) {
        note n = {.hz = log_between(c, 300, 1100), .glide = 1, .harmonics = 1};
        for (size_t i = 0; i < tones; i++) {
            n.gains[0] = log_between(c, 0.4, 1);
            add_note(c, &n, first, length);
            n.hz *= log_between(c, 1.05, 2.6);
        }
    }
}

/* The mains, or a motor. */
static void add_hum(clip *c) {
    static const double mains_hz[] = {50, 60, 100, 120};
    const size_t choice = sfe_random_bits(&c->random) % (2 * SFE_COUNT(mains_hz));
    note n = {.hz = choice < SFE_COUNT(mains_hz) ? mains_hz[choice] : log_between(c, 30, 300),
              .glide = 1};
    draw_harmonics(c, &n, (size_t)log_between(c, 2, MAX_HARMONICS));
    add_note(c, &n, 0, c->count);
}

/* Each is a burst of noise that dies away in about `seconds`, through a resonance at about `hz`. */
static void add_bursts(clip *c, double hz, double width_hz, double seconds) {
    const double spacing = log_between(c, 0.04, 0.7), jitter = between(c, 1, 3);
    const double centre = 2 * M_PI * hz / c->rate, radius = exp(-M_PI * width_hz / c->rate);
    const double decay = exp(-1 / (seconds * c->rate));
    for (size_t first = draw_samples(c, 0.01, 0.3); first < c->count;
         first += draw_samples(c, spacing / jitter, spacing * jitter)) {
        const double feedback = 2 * radius * cos(centre * between(c, 0.8, 1.25));
        const size_t stop = sfe_min(first + (size_t)((8 * seconds + 0.02) * c->rate), c->count);
        double level = amplitude * log_between(c, 0.3, 3) * sqrt(1 - radius), last[2] = {0};
        for (size_t i = first; i < stop; i++) {
            const double value =
                level * between(c, -1, 1) + feedback * last[0] - radius * radius * last[1];
            last[1] = last[0];
            last[0] = value;
            c->samples[i] += (float)value;
            level *= decay;
        }
    }
}

static void add_clicks(clip *c) {
    const double hz = log_between(c, 0.01, 0.35) * c->rate, width_hz = log_between(c, 50, 6000);
    add_bursts(c, hz, width_hz, log_between(c, 0.0005, 0.04));
}

static void add_knocks(clip *c) {
    const double hz = log_between(c, 60, 700), width_hz = log_between(c, 100, 1000);
    add_bursts(c, hz, width_hz, log_between(c, 0.005, 0.05));
}

bool sfe_make_up_sounds(sfe_frame_store *store, const sfe_model *front, size_t frames,
                        sfe_error *error) {
    static void (*const kinds[])(clip *) = {add_tones,  add_clicks, add_hum,
                                            add_chords, add_tones,  add_knocks};
    const sfe_frontend *frontend = &front->frontend;
    sfe_arena scratch = {0};
    clip c = {.rate = (double)frontend->rate,
              .count = CLIP_FRAMES * frontend->frame_shift + frontend->frame_length};
    store->width = frontend->bands + 1;
    c.samples = sfe_arena_allocate(&scratch, c.count, sizeof(float));
    float *energies = sfe_arena_allocate(&scratch, CLIP_FRAMES * store->width, sizeof(float));
    bool ok = sfe_arena_check(&scratch, error);
    for (size_t i = 0; ok && store->count < frames; i++) {
        memset(c.samples, 0, c.count * sizeof(float));
        kinds[i % SFE_COUNT(kinds)](&c);
        sfe_mfcc_energies(front->mfcc, c.samples, CLIP_FRAMES, energies);
        ok = sfe_frame_store_add(store, energies, CLIP_FRAMES, error);
    }
    sfe_arena_free(&scratch);
    return ok;
}
