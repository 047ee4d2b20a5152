#include "model/train/sequence/perturb.h"

enum { NOISE_FRAMES = 2000, MAX_WIDTH = SFE_MAX_BANDS + 1 };

typedef struct {
    const sfe_perturber *perturber;
    sfe_random *random;
    float *rows;
    size_t frames, bands, width;
} excerpt;

static double from_db(double db) {
    return pow(10, db / 10);
}

static double between(const excerpt *c, double low, double high) {
    return sfe_random_between(c->random, low, high);
}

static bool with_probability(const excerpt *c, double probability) {
    return sfe_random_uniform(c->random) < probability;
}

/* The noise is real, since how much a band flickers is what tells it from speech. */
static bool make_noise(sfe_perturber *perturber, sfe_arena *arena, const sfe_model *model,
                       sfe_error *error) {
    const sfe_frontend *frontend = &model->frontend;
    const size_t count = NOISE_FRAMES * frontend->frame_shift + frontend->frame_length;
    perturber->noise =
        sfe_arena_allocate(arena, NOISE_FRAMES, (frontend->bands + 1) * sizeof(float));
    float *samples = sfe_arena_allocate(arena, count, sizeof *samples);
    if (!sfe_arena_check(arena, error))
        return false;
    sfe_random random = {0};
    for (size_t n = 0; n < count; n++)
        samples[n] = (float)sfe_random_normal(&random);
    sfe_mfcc_energies(model->mfcc, samples, NOISE_FRAMES, perturber->noise);
    return true;
}

bool sfe_perturber_open(sfe_perturber *perturber, sfe_arena *arena, const sfe_model *model,
                        sfe_error *error) {
    const sfe_frontend *frontend = perturber->frontend = &model->frontend;
    perturber->white_noise = sfe_mfcc_white_noise(model->mfcc);
    for (size_t b = 0; b < frontend->bands; b++) {
        const double hz = sfe_mfcc_band_to_hz(frontend, (double)b + 0.5) -
                          sfe_mfcc_band_to_hz(frontend, (double)b - 0.5);
        const double energy = (double)frontend->frame_length * hz / ((double)frontend->rate / 2);
        perturber->shares[b] = (float)(energy / perturber->white_noise[b]);
    }
    return make_noise(perturber, arena, model, error);
}

/* About the energy of a frame that has these bands. */
static float total_of(const excerpt *c, const float *bands) {
    return sfe_dot_floats(c->perturber->shares, bands, c->bands) + FLT_MIN;
}

/* Where each band is read from, to multiply all frequencies by one factor. */
typedef struct {
    size_t below[SFE_MAX_BANDS];
    float past[SFE_MAX_BANDS];
} band_warp;

static band_warp warp_for(const excerpt *c, double factor) {
    const sfe_frontend *frontend = c->perturber->frontend;
    band_warp warp = {0};
    for (size_t b = 0; b < c->bands; b++) {
        const double hz = sfe_mfcc_band_to_hz(frontend, (double)b) / factor;
        const double from = fmin(fmax(sfe_mfcc_hz_to_band(frontend, hz), 0), (double)c->bands - 1);
        warp.below[b] = (size_t)from;
        warp.past[b] = (float)(from - floor(from));
    }
    return warp;
}

/* Warps log energies by a Catmull-Rom spline, since linear interpolation would blur formants. */
static void warp_row(const band_warp *warp, size_t bands, float *row) {
    float padded[SFE_MAX_BANDS + 3];
    memcpy(padded + 1, row, bands * sizeof *row);
    padded[0] = row[0];
    padded[bands + 1] = padded[bands + 2] = row[bands - 1];
    for (size_t b = 0; b < bands; b++) {
        const float *y = padded + warp->below[b], x = warp->past[b];
        const float cubic = 3 * (y[1] - y[2]) + y[3] - y[0];
        const float square = 2 * y[0] - 5 * y[1] + 4 * y[2] - y[3];
        row[b] = y[1] + x / 2 * (y[2] - y[0] + x * (square + x * cubic));
    }
}

/* Multiplies the gains by a smooth curve whose first cosine has that standard deviation. */
static void draw_ripple(const excerpt *c, double db, float *gains) {
    enum { COSINES = 5 };
    for (int k = 1; k <= COSINES; k++) {
        const double amplitude = db / sqrt(k) * sfe_random_normal(c->random);
        for (size_t b = 0; b < c->bands; b++)
            gains[b] *=
                (float)from_db(amplitude * cos(M_PI * k * ((double)b + 0.5) / (double)c->bands));
    }
}

/* The part of a band's triangle that lies under a frequency. */
static double part_under(const excerpt *c, size_t band, double hz) {
    const double x = sfe_mfcc_hz_to_band(c->perturber->frontend, hz) - (double)band;
    const double tip = fmax(1 - fabs(x), 0);
    return x < 0 ? tip * tip / 2 : 1 - tip * tip / 2;
}

/* Draws a telephone's band, or a codec's or a lower sample rate's. */
static void draw_pass_band(const excerpt *c, float *gains) {
    const bool is_limited = with_probability(c, 0.2), is_telephone = with_probability(c, 0.75);
    const double low = is_telephone && with_probability(c, 0.4) ? between(c, 100, 350) : 0;
    const double high = is_telephone ? between(c, 3400, 4000) : between(c, 4000, 7600);
    const double leak = from_db(between(c, -90, -40));
    for (size_t b = 0; b < c->bands; b++) {
        const double passed = part_under(c, b, high) * fmax(1 - part_under(c, b, low), 0.01);
        gains[b] = is_limited ? (float)(passed + leak) : 1;
    }
}

static void filter_row(const excerpt *c, const float *gains, float *row) {
    const float before = total_of(c, row);
    for (size_t b = 0; b < c->bands; b++)
        row[b] *= gains[b];
    row[c->bands] *= total_of(c, row) / before;
}

static void reverberate(const excerpt *c) {
    const double period = sfe_frontend_period(c->perturber->frontend);
    const float decay = (float)from_db(-60 * period / between(c, 0.15, 0.7));
    const float gain = (1 - decay) * (float)from_db(between(c, -15, 0));
    float tail[MAX_WIDTH] = {0};
    for (float *row = c->rows; row < c->rows + c->frames * c->width; row += c->width) {
        for (size_t i = 0; i < c->width; i++) {
            const float direct = row[i];
            row[i] += tail[i];
            tail[i] = decay * tail[i] + gain * direct;
        }
    }
}

/* The colour runs from brown to a little brighter than white, and the level may swell. Rumble lies
 * under the bands, so only the frame's energy shows it. */
static void add_noise(const excerpt *c, double energy, double max_swell_db,
                      const float *pass_band) {
    const sfe_perturber *perturber = c->perturber;
    const double db_per_octave =
        with_probability(c, 0.5) ? between(c, -8, 0) : between(c, -1.5, 1.5);
    const double swell_db = with_probability(c, 0.3) ? between(c, 0, max_swell_db) : 0;
    const double swell_step = between(c, 1, 12) * sfe_frontend_period(perturber->frontend);
    const float rumble = with_probability(c, 0.25) ? (float)from_db(between(c, -5, 15)) : 0;
    const size_t start = sfe_random_bits(c->random) % NOISE_FRAMES;
    float gains[SFE_MAX_BANDS], bands[SFE_MAX_BANDS];
    for (size_t b = 0; b < c->bands; b++) {
        const double octaves = log2(sfe_mfcc_band_to_hz(perturber->frontend, (double)b));
        gains[b] = (float)from_db(db_per_octave * octaves);
    }
    draw_ripple(c, between(c, 0, 4), gains);
    for (size_t b = 0; b < c->bands; b++)
        bands[b] = gains[b] * perturber->white_noise[b];
    const double level = energy / total_of(c, bands);
    for (size_t t = 0; t < c->frames; t++) {
        const float *noise = perturber->noise + (start + t) % NOISE_FRAMES * c->width;
        const float now = (float)(level * from_db(swell_db * sin(swell_step * (double)t)));
        float *row = c->rows + t * c->width;
        for (size_t b = 0; b < c->bands; b++) {
            bands[b] = now * gains[b] * pass_band[b] * noise[b];
            row[b] += bands[b];
        }
        row[c->bands] += total_of(c, bands) * (1 + rumble * noise[0] / perturber->white_noise[0]);
    }
}

/* Adds a recorded or a made-up sound, at another speed and in another colour. */
static void add_sound(const excerpt *c, double energy, const float *pass_band) {
    const sfe_perturber *perturber = c->perturber;
    const bool is_recorded = perturber->recorded->count > 0 && with_probability(c, 0.8);
    const sfe_frame_store *sounds = is_recorded ? perturber->recorded : perturber->made_up;
    const size_t start = sfe_random_bits(c->random) % sounds->count;
    const double speed = between(c, 0.6, 1.5);
    const band_warp pitch = warp_for(c, speed);
    float gains[SFE_MAX_BANDS], sound[MAX_WIDTH];
    memcpy(gains, pass_band, c->bands * sizeof *gains);
    draw_ripple(c, between(c, 0, 5), gains);

    /* The floor keeps digital silence from being made loud. */
    double level = (double)perturber->frontend->frame_length;
    for (size_t t = 0; t < c->frames; t++) {
        const size_t frame = (start + (size_t)(speed * (double)t)) % sounds->count;
        sfe_frame_store_logs(sounds, frame, 1, sound);
        level += exp((double)sound[c->bands]) / (double)c->frames;
    }
    const float gain = (float)(energy / level);
    for (size_t t = 0; t < c->frames; t++) {
        const size_t frame = (start + (size_t)(speed * (double)t)) % sounds->count;
        sfe_frame_store_logs(sounds, frame, 1, sound);
        warp_row(&pitch, c->bands, sound);
        for (size_t i = 0; i < c->width; i++)
            sound[i] = gain * expf(sound[i]);
        filter_row(c, gains, sound);
        for (size_t i = 0; i < c->width; i++)
            c->rows[t * c->width + i] += sound[i];
    }
}

static double mean_energy(const excerpt *c) {
    double total = 0;
    for (size_t t = 0; t < c->frames; t++)
        total += c->rows[t * c->width + c->bands];
    return total / (double)c->frames;
}

/* `speech` is the mean energy that the speech had. */
static void fill_gap(excerpt c, sfe_gap gap, double speech, const float *pass_band) {
    c.rows += gap.first * c.width;
    c.frames = gap.count;
    memset(c.rows, 0, c.frames * c.width * sizeof *c.rows);
    if (gap.has_sound && gap.count > 0)
        add_sound(&c, speech * from_db(between(&c, -25, 7)), pass_band);
}

static void add_background(const excerpt *c, sfe_gap first_gap, double speech,
                           const float *pass_band) {
    const bool is_all_noise = first_gap.count == c->frames && !first_gap.has_sound;
    const double sound_share = c->perturber->recorded->count > 0 ? 0.5 : 0.15;
    if (is_all_noise && with_probability(c, 0.9)) {
        add_noise(c, speech * from_db(between(c, -40, 20)), 18, pass_band);
    } else if (with_probability(c, 0.65)) {
        const double energy = speech * from_db(-between(c, 3, 30));
        if (with_probability(c, sound_share))
            add_sound(c, energy, pass_band);
        else
            add_noise(c, energy, 6, pass_band);
    } else if (first_gap.count > 0 && with_probability(c, 0.7)) {
        add_noise(c, speech * from_db(-between(c, 30, 60)), 12, pass_band);
    }
}

void sfe_perturb(const sfe_perturber *perturber, sfe_random *random, float *rows, size_t frames,
                 const sfe_gap gaps[SFE_MAX_GAPS]) {
    const size_t bands = perturber->frontend->bands;
    const excerpt c = {.perturber = perturber,
                       .random = random,
                       .rows = rows,
                       .frames = frames,
                       .bands = bands,
                       .width = bands + 1};
    const band_warp voice = warp_for(&c, between(&c, 0.88, 1.12));
    float pass_band[SFE_MAX_BANDS], gains[SFE_MAX_BANDS];
    const float gain = (float)from_db(between(&c, -30, 6));
    draw_pass_band(&c, pass_band);
    for (size_t b = 0; b < bands; b++)
        gains[b] = gain * pass_band[b];
    draw_ripple(&c, 3, gains);
    for (float *row = rows; row < rows + frames * c.width; row += c.width) {
        warp_row(&voice, bands, row);
        for (size_t i = 0; i < c.width; i++)
            row[i] = expf(row[i]);
        filter_row(&c, gains, row);
    }

    const double speech = mean_energy(&c);
    for (size_t i = 0; i < SFE_MAX_GAPS; i++)
        fill_gap(c, gaps[i], speech, pass_band);
    if (with_probability(&c, 0.25))
        reverberate(&c);
    add_background(&c, gaps[0], speech, pass_band);
}
