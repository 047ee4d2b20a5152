/* The objective after each iteration, from the model's metadata. */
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

static void draw_curve(cairo_t *cr, const double *values, size_t count) {
    const box b = {.x = 90, .y = 44, .width = 620, .height = 340};
    double low = values[0], high = values[0];
    for (size_t i = 0; i < count; i++) {
        low = fmin(low, values[i]);
        high = fmax(high, values[i]);
    }
    const double margin = fmax(0.05 * (high - low), 1e-4 * fabs(high) + 1e-9);
    const axis x = {.label = "iteration", .from = 0, .to = (double)count + 1, .whole = true},
               y = {.label = "objective", .from = low - margin, .to = high + margin};
    draw_title(cr, b, "Training");
    draw_axes(cr, b, x, y);
    for (size_t i = 0; i < count; i++)
        cairo_line_to(cr, b.x + b.width * (double)(i + 1) / x.to,
                      b.y + b.height * (y.to - values[i]) / (y.to - y.from));
    cairo_rel_line_to(cr, 0, 0); /* so that a single iteration still shows, as a dot */
    cairo_set_source_rgb(cr, 0.1, 0.27, 0.63);
    cairo_set_line_width(cr, count > 1 ? 2 : 6);
    cairo_set_line_cap(cr, CAIRO_LINE_CAP_ROUND);
    cairo_stroke(cr);
}

bool plot_curve(const plot_request *request, canvas *c, sfe_error *error) {
    char key[SFE_NAME_SIZE];
    sfe_buffer values = {0};
    const bool ok = parse_curve(
        sfe_tensor_file_get(&request->model->file, sfe_layer_key(key, request->layer, "curve")),
        &values, error);
    if (ok)
        draw_curve(canvas_begin(c, 740, 440), sfe_buffer_data(&values),
                   sfe_buffer_size(&values) / sizeof(double));
    sfe_buffer_free(&values);
    return ok;
}
