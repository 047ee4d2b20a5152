/* One row's confusion matrix, from the report that `eval --json` prints. */
#include "cli/plots/plots.h"

#include "cli/arguments.h"
#include "cli/json_members.h"
#include "model/corpus/dataset.h"

#include <stdlib.h>
#include <string.h>

enum { CELL = 16 };

/* This holds thirty rows of the most classes. Once parsed, JSON can take 70 times its size. */
enum { MAX_REPORT_BYTES = 4 << 20 };

/* The row of that name, or else the first model's, or else the last. */
static const json_t *find_row(const json_t *rows, const char *wanted) {
    const json_t *row = NULL;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        row = json_array_get(rows, i);
        if (wanted ? strcmp(text_of(row, "name"), wanted) == 0 : *text_of(row, "model_id"))
            return row;
    }
    return wanted ? NULL : row;
}

/* The shares are in per cent of each true class. */
static void find_shares(const json_t *matrix, size_t classes, float *shares) {
    for (size_t truth = 0; truth < classes; truth++, shares += classes) {
        float total = 0;
        for (size_t guess = 0; guess < classes; guess++)
            total += shares[guess] =
                (float)json_number_value(json_array_get(json_array_get(matrix, truth), guess));
        for (size_t guess = 0; total > 0 && guess < classes; guess++)
            shares[guess] *= 100 / total;
    }
}

static void draw_matrix(canvas *c, const json_t *row, const json_t *names, const float *shares) {
    const size_t classes = json_array_size(names);
    const double cell = classes < 20 ? 2 * CELL : CELL, side = cell * (double)classes;
    const box b = {.x = 84, .y = 44, .width = side, .height = side};
    cairo_t *cr = canvas_begin(c, (side < 300 ? 300 : side) + 190, side + 124);
    const image picture = {.values = shares + (classes - 1) * classes,
                           .columns = classes,
                           .rows = classes,
                           .x_step = 1,
                           .y_step = -(long)classes,
                           .low = 0,
                           .high = 100,
                           .colours = WHITE_TO_DARK};
    draw_title(cr, b,
               lasting_text("%s: %.1f%% right", text_of(row, "name"), percent_of(row, "accuracy")));
    draw_image(cr, b, picture);
    draw_axes(cr, b, (axis){0}, (axis){0});
    draw_colour_bar(cr, b, picture, "% of the true class");
    for (size_t i = 0; i < classes; i++) {
        const char *name = json_string_value(json_array_get(names, i));
        draw_text(cr, b.x - 6, b.y + cell * ((double)i + 0.5), 1, name);
        draw_upright_text(cr, b.x + cell * ((double)i + 0.5), b.y + side + 6, 1, name);
    }
    draw_upright_text(cr, b.x - 60, b.y + side / 2, 0.5, "true");
    draw_text(cr, b.x + side / 2, b.y + side + 60, 0.5, "guessed");
}

static bool draw_report(const plot_request *request, const json_t *report, canvas *c,
                        sfe_error *error) {
    const json_t *names = json_object_get(report, "classes"),
                 *row = find_row(json_object_get(report, "rows"), request->row);
    const json_t *matrix = json_object_get(row, "confusion");
    const size_t classes = json_array_size(names);
    if (classes > 0 && request->row && !row)
        return sfe_fail(error, SFE_E_DATA, "%s: no row is called '%s'", request->input,
                        request->row);
    const bool has_matrix =
        classes > 0 && classes <= SFE_MAX_CLASSES && json_array_size(matrix) == classes;
    if (!has_matrix || !*text_of(row, "name"))
        return sfe_fail(error, SFE_E_DATA, "%s: not a report from `sparsefeat eval --json`",
                        request->input);
    float *shares = sfe_allocated(calloc(classes * classes, sizeof *shares), error);
    if (!shares)
        return false;
    find_shares(matrix, classes, shares);
    draw_matrix(c, row, names, shares);
    free(shares);
    return true;
}

bool plot_confusion(const plot_request *request, canvas *c, sfe_error *error) {
    sfe_buffer text = {0};
    const bool is_read = sfe_file_read(request->input, MAX_REPORT_BYTES, &text, error);
    json_t *report = is_read ? json_loads(sfe_buffer_data(&text), 0, NULL) : NULL;
    const bool ok = is_read && draw_report(request, report, c, error);
    json_decref(report);
    sfe_buffer_free(&text);
    return ok;
}
