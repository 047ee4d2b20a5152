/* A recording's phone labels, its spectrogram and its features, on one time axis. */
#include "cli/plots/plots.h"

#include "cli/console.h"
#include "cli/shared_options.h"
#include "dsp/spectrogram.h"
#include "model/corpus/extraction.h"

#include <math.h>

typedef struct {
    sfe_labels labels;
    sfe_buffer heard_times, heard_names; /* of sfe_segment and sfe_label */
    double start;                        /* of the part that is drawn */
    sfe_spectrogram spectrogram;
    sfe_buffer features; /* signed */
    sfe_extraction extraction;
    sfe_source *source;
} recording;

static bool keep_phone(void *user, const sfe_recognised *phone, sfe_error *error) {
    recording *r = user;
    const sfe_segment time = {.start = r->start + phone->time.start,
                              .end = r->start + phone->time.end};
    const sfe_label name = {.name = phone->name};
    return sfe_buffer_append(&r->heard_times, &time, sizeof time, error) &&
           sfe_buffer_append(&r->heard_names, &name, sizeof name, error);
}

static bool load(recording *r, const plot_request *request, sfe_error *error) {
    const sfe_model *model = request->model;
    const sfe_utterance whole = recording_at(request->input, &request->audio);
    sfe_utterance part = whole;
    part.key = whole.path;
    part.start = request->start;
    part.end = request->start + request->seconds;
    /* The part may well outlast the recording, which needs no warning. */
    const sfe_monitor quiet = {.stop = console.stop};
    r->extraction = (sfe_extraction){.model = model, .options = request->audio, .monitor = &quiet};
    r->extraction.options.form = SFE_FORM_SIGNED;
    r->extraction.options.gives_phones = request->recognises;
    if (!sfe_extraction_measure_one(&r->extraction, &part, error))
        return false;
    if (!sfe_labels_of_recording(&r->labels, request->labels, &whole, &console, error))
        return false;
    r->source = sfe_utterance_open(&part, false, error);
    if (!r->source)
        return false;
    const sfe_extract_sinks sinks = {.rows = sfe_sink_into(&r->features),
                                     .phones = {keep_phone, r}};
    if (!sfe_extraction_run(&r->extraction, &part, sinks, error))
        return false;
    if (!sfe_spectrogram_make(&r->spectrogram, r->source, request->audio.audio,
                              (int)model->frontend.rate, error))
        return false;
    if (sfe_buffer_size(&r->features) == 0 || sfe_buffer_size(&r->spectrogram.decibels) == 0)
        return sfe_fail(error, SFE_E_DATA, "%s: too short to draw", request->input);
    return true;
}

enum { LABEL_ROW = 44 };

/* Returns the height that it takes, which is 0 if there are none. */
static double draw_labels(cairo_t *cr, double y, const char *title, const sfe_labels *labels,
                          axis time) {
    if (labels->count == 0)
        return 0;
    const box b = {.x = 76, .y = y, .width = 900, .height = LABEL_ROW - 8};
    const double scale = b.width / (time.to - time.from);
    draw_axes(cr, b, (axis){0}, (axis){0});
    draw_text(cr, b.x - 8, b.y + b.height / 2, 1, title);
    cairo_save(cr);
    cairo_rectangle(cr, b.x, b.y, b.width, b.height);
    cairo_clip(cr);
    cairo_set_font_size(cr, 11);
    for (size_t i = 0; i < labels->count; i++) {
        const sfe_segment s = labels->segments[i];
        if (s.end < time.from || s.start > time.to)
            continue;
        const double left = b.x + (fmax(s.start, time.from) - time.from) * scale;
        const double right = b.x + (fmin(s.end, time.to) - time.from) * scale;
        cairo_set_source_rgb(cr, 0.75, 0.75, 0.75);
        if (s.start > (i > 0 ? labels->segments[i - 1].end : 0))
            draw_line(cr, left, b.y, left, b.y + b.height);
        draw_line(cr, right, b.y, right, b.y + b.height);
        cairo_set_source_rgb(cr, 0, 0, 0);
        /* Names take two lines in turn, so that short neighbours do not run together. */
        draw_text(cr, (left + right) / 2, b.y + b.height * (i % 2 ? 0.72 : 0.28), 0.5,
                  labels->labels[i].name);
    }
    cairo_restore(cr);
    return LABEL_ROW;
}

static void draw_spectrogram(cairo_t *cr, box b, const sfe_spectrogram *spectrogram) {
    enum { RANGE_DB = 60 };
    const size_t count = sfe_buffer_size(&spectrogram->decibels) / sizeof(float);
    image picture = {.values = sfe_buffer_data(&spectrogram->decibels),
                     .columns = count / SFE_SPECTROGRAM_BINS,
                     .rows = SFE_SPECTROGRAM_BINS,
                     .x_step = SFE_SPECTROGRAM_BINS,
                     .y_step = 1,
                     .low = 0,
                     .high = RANGE_DB,
                     .colours = WHITE_TO_DARK};
    for (size_t i = 0; i < count; i++)
        picture.high = fmax(picture.high, picture.values[i]);
    picture.low = picture.high - RANGE_DB;
    draw_image(cr, b, picture);
    draw_axes(cr, b, (axis){0},
              (axis){.label = "frequency (kHz)", .from = 0, .to = spectrogram->top_hz / 1000});
    draw_colour_bar(cr, b, picture, "power (dB)");
}

static void draw_features(cairo_t *cr, box b, const recording *r, const sfe_model *model,
                          axis time) {
    const size_t width = sfe_encoder_width(model, SFE_FORM_SIGNED),
                 count = sfe_buffer_size(&r->features) / sizeof(float);
    const float *values = sfe_buffer_data(&r->features);
    const bool is_signed = model->layers[model->layer_count - 1].kind->is_signed;
    double squares = 1e-12;
    for (size_t i = 0; i < count; i++)
        squares += (double)values[i] * values[i];
    const double limit = 3.5 * sqrt(squares / (double)count);
    const image picture = {.values = values,
                           .columns = count / width,
                           .rows = width,
                           .x_step = (long)width,
                           .y_step = 1,
                           .low = is_signed ? -limit : 0,
                           .high = limit,
                           .colours = is_signed ? BLUE_TO_RED : WHITE_TO_DARK};
    draw_image(cr, b, picture);
    draw_axes(cr, b, time, index_axis("feature", width, false));
    draw_colour_bar(cr, b, picture, is_signed ? "value, before the split" : "value");
}

static void draw(const recording *r, const plot_request *request, canvas *c) {
    const sfe_model *model = request->model;
    const aligned_labels aligned = request->aligned ? *request->aligned : (aligned_labels){0};
    const axis time = {
        .label = "time (s)", .from = r->start, .to = r->start + r->spectrogram.seconds};
    const sfe_labels heard = {.count = sfe_buffer_size(&r->heard_names) / sizeof(sfe_label),
                              .segments = sfe_buffer_data(&r->heard_times),
                              .labels = sfe_buffer_data(&r->heard_names)};
    const int rows = (aligned.words.count > 0) + (aligned.phones.count > 0) +
                     (r->labels.count > 0) + (heard.count > 0);
    cairo_t *cr = canvas_begin(c, 1080, rows * LABEL_ROW + 500);
    double top = 16;
    top += draw_labels(cr, top, "words", &aligned.words, time);
    top += draw_labels(cr, top, "aligned", &aligned.phones, time);
    top += draw_labels(cr, top, "phones", &r->labels, time);
    top += draw_labels(cr, top, "heard", &heard, time);
    draw_spectrogram(cr, (box){.x = 76, .y = top, .width = 900, .height = 160}, &r->spectrogram);
    draw_features(cr, (box){.x = 76, .y = top + 176, .width = 900, .height = 256}, r, model, time);
}

bool plot_features(const plot_request *request, canvas *c, sfe_error *error) {
    recording r = {.start = request->start};
    const bool ok = load(&r, request, error);
    if (ok)
        draw(&r, request, c);
    sfe_source_close(r.source);
    sfe_extraction_free(&r.extraction);
    sfe_labels_free(&r.labels);
    sfe_buffer_free(&r.heard_times);
    sfe_buffer_free(&r.heard_names);
    sfe_buffer_free(&r.spectrogram.decibels);
    sfe_buffer_free(&r.features);
    return ok;
}
