/* The first layer's filters as tiles: time by mel band for audio, and images for a matrix. For the
 * second layer, each unit is a column of the filters that it weighs most. */
#include "cli/plots/plots.h"

#include "dsp/deltas.h"
#include "model/train/matrix.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_TILES = 1024, POOLING_UNITS = 20, POOLED_FILTERS = 6, GAP = 4, LEFT = 76, TOP = 44 };

typedef struct {
    size_t count, columns, rows;
    float *values; /* each tile row by row, from the bottom, scaled to at most 1 */
    palette colours;
    sfe_arena arena; /* holds the weights */
} tiles;

static sfe_matrix tensor_of(sfe_arena *arena, const sfe_model *model, size_t layer,
                            const char *part) {
    char key[SFE_NAME_SIZE];
    sfe_error absent;
    const sfe_tensor *tensor = sfe_tensor_file_find(&model->file, sfe_layer_key(key, layer, part),
                                                    SFE_ANY, SFE_ANY, &absent);
    sfe_matrix matrix =
        tensor ? sfe_matrix_zeros(arena, tensor->rows, tensor->columns) : (sfe_matrix){0};
    for (size_t i = 0; tensor && matrix.values && i < sfe_matrix_size(matrix); i++)
        matrix.values[i] = tensor->values[i];
    return matrix;
}

/* Each feature's weights on the layer's input. */
static sfe_matrix filters_of(sfe_arena *arena, const sfe_model *model, size_t layer) {
    const sfe_matrix weights = tensor_of(arena, model, layer, "weights");
    const sfe_matrix centroids = tensor_of(arena, model, layer, "centroids");
    return centroids.rows > 0 ? sfe_matmul(arena, centroids, weights) : weights;
}

/* The weights on log mel energies that a filter on windows amounts to. */
static void unfold_to_mel(const sfe_frontend *frontend, const double *filter, double *folded,
                          float *tile) {
    const size_t frames = 2 * sfe_frontend_context_frames(frontend) + 1;
    sfe_deltas_fold(frontend, filter, folded);
    for (size_t band = 0; band < frontend->bands; band++) {
        for (size_t k = 0; k < frontend->cepstra; k++) {
            /* The first value is the log energy, which rises with every band. */
            const double gain =
                k ? sfe_mfcc_cosine(frontend, k, band) : 1 / (double)frontend->bands;
            for (size_t t = 0; t < frames; t++)
                tile[band * frames + t] += (float)(folded[t * frontend->cepstra + k] * gain);
        }
    }
}

static bool shape_tiles(tiles *t, const plot_request *request, sfe_error *error) {
    const sfe_model *model = request->model;
    const size_t inputs = model->layers[0].inputs;
    *t = (tiles){.count = model->layers[0].features,
                 .columns = 2 * sfe_frontend_context_frames(&model->frontend) + 1,
                 .rows = model->frontend.bands,
                 .colours = BLUE_TO_RED};
    if (model->mfcc)
        return true;
    t->columns = request->tile_width ? request->tile_width : (size_t)lround(sqrt((double)inputs));
    t->rows = inputs / t->columns;
    t->colours = BLACK_TO_WHITE;
    if (t->rows * t->columns != inputs || (!request->tile_width && t->rows != t->columns))
        return sfe_fail(error, SFE_E_OPTION,
                        "filters of %zu values need a --tile-width that divides that", inputs);
    return true;
}

static bool fill_tiles(tiles *t, const sfe_model *model, sfe_error *error) {
    const size_t size = t->columns * t->rows;
    const sfe_matrix filters = filters_of(&t->arena, model, 0);
    const sfe_matrix folded = sfe_matrix_zeros(&t->arena, 1, sfe_frontend_span(&model->frontend));
    t->values = calloc(t->count * size, sizeof(float));
    if (!sfe_allocated(t->values, error) || !sfe_arena_check(&t->arena, error))
        return false;
    for (size_t j = 0; j < t->count; j++) {
        float *tile = t->values + j * size, largest = 1e-30f;
        if (model->mfcc)
            unfold_to_mel(&model->frontend, sfe_row(filters, j), folded.values, tile);
        for (size_t i = 0; !model->mfcc && i < size; i++) /* An image starts at its top. */
            tile[(t->rows - 1 - i / t->columns) * t->columns + i % t->columns] =
                (float)sfe_row(filters, j)[i];
        for (size_t i = 0; i < size; i++)
            largest = fmaxf(largest, fabsf(tile[i]));
        for (size_t i = 0; i < size; i++)
            tile[i] /= largest;
    }
    return true;
}

static image image_of(const tiles *t, size_t index) {
    return (image){.values = t->values + index * t->columns * t->rows,
                   .columns = t->columns,
                   .rows = t->rows,
                   .x_step = 1,
                   .y_step = (long)t->columns,
                   .low = -1,
                   .high = 1,
                   .colours = t->colours};
}

/* Draws the first filter again, large, to show what a tile's axes are. */
static void draw_key(cairo_t *cr, box b, const tiles *t, const sfe_model *model) {
    const sfe_frontend *frontend = &model->frontend;
    axis x = index_axis("column", t->columns, false), y = index_axis("row", t->rows, true);
    if (model->mfcc) {
        const double half_ms =
            500.0 * (double)(t->columns * frontend->frame_shift) / (double)frontend->rate;
        x = (axis){
            .label = "time from the frame (ms)", .from = -half_ms, .to = half_ms, .whole = true};
        y = index_axis("mel band", t->rows, false);
    }
    draw_title(cr, b, "Filter 0");
    draw_image(cr, b, image_of(t, 0));
    draw_axes(cr, b, x, y);
    draw_colour_bar(cr, b, image_of(t, 0), "weight, over the filter's largest");
}

/* `order` lists the filters row by row, from the top. */
static void draw_grid(canvas *c, const tiles *t, const sfe_model *model, const size_t *order,
                      size_t count, size_t across, bool is_pooling) {
    const double longest = fmax((double)t->columns, (double)t->rows),
                 zoom = longest > 48 ? 48 / longest : floor(48 / longest);
    const double width = ceil((double)t->columns * zoom), height = ceil((double)t->rows * zoom);
    const size_t down = sfe_divide_up(count, across);
    const box grid = {.x = LEFT,
                      .y = TOP,
                      .width = (double)across * (width + GAP),
                      .height = (double)down * (height + GAP)};
    cairo_t *cr = canvas_begin(c, grid.width + LEFT + 400, fmax(grid.height, 200) + TOP + 56);
    for (size_t i = 0; i < count; i++) {
        const size_t row = i / across, column = i % across;
        draw_image(cr,
                   (box){.x = LEFT + GAP / 2.0 + (double)column * (width + GAP),
                         .y = TOP + GAP / 2.0 + (double)row * (height + GAP),
                         .width = width,
                         .height = height},
                   image_of(t, order[i]));
    }
    draw_title(cr, grid, is_pooling ? "Filters pooled by the layer above" : "Filters");
    draw_axes(cr, grid, index_axis(is_pooling ? "unit of layer 1" : "column", across, false),
              index_axis(is_pooling ? "rank of the weight" : "row", down, true));
    draw_key(cr, (box){.x = grid.width + LEFT + 100, .y = TOP, .width = 190, .height = 200}, t,
             model);
}

/* A unit's sign is arbitrary, so its strongest weight sets it. */
static void rank_inputs(double *weights, size_t count, size_t *order, size_t stride) {
    double strongest = 0;
    for (size_t k = 0; k < count; k++)
        strongest = fabs(weights[k]) > fabs(strongest) ? weights[k] : strongest;
    sfe_scale(weights, strongest, count);
    for (size_t rank = 0; rank < sfe_min(POOLED_FILTERS, count); rank++) {
        size_t best = 0;
        for (size_t k = 0; k < count; k++)
            best = weights[k] > weights[best] ? k : best;
        order[rank * stride] = best;
        weights[best] = -INFINITY;
    }
}

static bool draw_pooling(canvas *c, tiles *t, const sfe_model *model, sfe_error *error) {
    size_t order[POOLING_UNITS * POOLED_FILTERS] = {0};
    const sfe_matrix weights = filters_of(&t->arena, model, 1);
    if (!weights.values)
        return sfe_fail_memory(error);
    const size_t filters = t->count;
    const bool is_split = weights.columns == 2 * filters; /* Its two parts are then added up. */
    for (size_t unit = 0; is_split && unit < weights.rows; unit++)
        sfe_add_scaled(sfe_row(weights, unit), 1, sfe_row(weights, unit) + filters, filters);
    const size_t units = sfe_min(POOLING_UNITS, weights.rows);
    for (size_t unit = 0; unit < units; unit++)
        rank_inputs(sfe_row(weights, unit), filters, order + unit, units);
    if (units > 0)
        draw_grid(c, t, model, order, units * sfe_min(POOLED_FILTERS, t->count), units, true);
    return true;
}

static bool draw_tiles(canvas *c, tiles *t, const plot_request *request, sfe_error *error) {
    if (request->layer == 1)
        return draw_pooling(c, t, request->model, error);
    size_t order[MAX_TILES];
    const size_t count = sfe_min(t->count, MAX_TILES);
    for (size_t i = 0; i < count; i++)
        order[i] = i;
    draw_grid(c, t, request->model, order, count, (size_t)ceil(sqrt((double)count)), false);
    return true;
}

bool plot_filters(const plot_request *request, canvas *c, sfe_error *error) {
    if (request->layer > 1)
        return sfe_fail(error, SFE_E_OPTION, "only the filters of layers 0 and 1 can be drawn");
    tiles t;
    if (!shape_tiles(&t, request, error))
        return false;
    const bool ok = fill_tiles(&t, request->model, error) && draw_tiles(c, &t, request, error);
    free(t.values);
    sfe_arena_free(&t.arena);
    return ok;
}
