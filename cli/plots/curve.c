/* The objective after each iteration, or the loss and accuracy after each epoch, from the model's
 * metadata. */
#include "cli/plots/plots.h"

#include <math.h>
#include <stdlib.h>

static bool parse_curve(const char *text, sfe_buffer *values, sfe_error *error) {
    for (char *end; text && *text; text = end + (*end == ',')) {
        const double value = strtod(text, &end);
        if (end == text || !(fabs(value) < 1e30))
            return sfe_fail(error, SFE_E_MODEL, "the model's training curve is damaged");
        if (!sfe_buffer_append(values, &value, sizeof value, error))
            return false;
    }
    if (sfe_buffer_size(values) == 0)
        return sfe_fail(error, SFE_E_MODEL, "the model holds no training curve");
    return true;
}

enum { WIDTH = 740, PANEL_HEIGHT = 440 };

typedef struct {
    const char *key, *title, *x, *y;
} panel;

static void draw_curve(cairo_t *cr, const panel *p, size_t index, const double *values,
                       size_t count) {
    const box b = {.x = 90, .y = 44 + PANEL_HEIGHT * (double)index, .width = 620, .height = 340};
    double low = values[0], high = values[0];
    for (size_t i = 0; i < count; i++) {
        low = fmin(low, values[i]);
        high = fmax(high, values[i]);
    }
    const double margin = fmax(0.05 * (high - low), 1e-4 * fabs(high) + 1e-9);
    const axis x = {.label = p->x, .from = 0, .to = (double)count + 1, .whole = true},
               y = {.label = p->y, .from = low - margin, .to = high + margin};
    draw_title(cr, b, p->title);
    draw_axes(cr, b, x, y);
    for (size_t i = 0; i < count; i++)
        cairo_line_to(cr, b.x + b.width * (double)(i + 1) / x.to,
                      b.y + b.height * (y.to - values[i]) / (y.to - y.from));
    cairo_rel_line_to(cr, 0, 0); /* This shows a single iteration as a dot. */
    cairo_save(cr);
    cairo_set_source_rgb(cr, 0.1, 0.27, 0.63);
    cairo_set_line_width(cr, count > 1 ? 2 : 6);
    cairo_set_line_cap(cr, CAIRO_LINE_CAP_ROUND);
    cairo_stroke(cr);
    cairo_restore(cr);
}

static bool draw_panel(cairo_t *cr, const sfe_model *model, const panel *p, size_t index,
                       sfe_error *error) {
    sfe_buffer values = {0};
    const bool ok = parse_curve(sfe_tensor_file_get(&model->file, p->key), &values, error);
    if (ok)
        draw_curve(cr, p, index, sfe_buffer_data(&values),
                   sfe_buffer_size(&values) / sizeof(double));
    sfe_buffer_free(&values);
    return ok;
}

bool plot_curve(const plot_request *request, canvas *c, sfe_error *error) {
    const sfe_model *model = request->model;
    char key[SFE_NAME_SIZE];
    const panel objective = {sfe_layer_key(key, request->layer, "curve"), "Training", "iteration",
                             "objective"};
    const panel loss = {"loss_curve", "Training", "epoch", "loss"};
    const panel accuracy = {"accuracy_curve", "Held-out speech", "epoch", "frames right, %"};
    const panel *only = sfe_tensor_file_get(&model->file, loss.key) ? &loss : &objective;
    if (!model->head.phones)
        return draw_panel(canvas_begin(c, WIDTH, PANEL_HEIGHT), model, only, 0, error);
    cairo_t *cr = canvas_begin(c, WIDTH, 2 * PANEL_HEIGHT);
    return draw_panel(cr, model, &loss, 0, error) && draw_panel(cr, model, &accuracy, 1, error);
}
