/* What every picture is drawn with. Lengths are pixels, from the top left. */
#pragma once

#include "common/files.h"

#include <cairo.h>

/* All zero is closed. */
typedef struct {
    sfe_output output;
    bool is_svg;
    cairo_t *cr;
} canvas;

/* Starts a white picture, once the output is open. */
cairo_t *canvas_begin(canvas *c, double width, double height);

/* Keeps the file only if `ok`, and returns whether it did. */
bool canvas_close(canvas *c, bool ok, sfe_error *error);

typedef struct {
    double x, y, width, height;
} box;

/* `anchor` is 0 to start at x, 0.5 to centre on it and 1 to end there. y is the line's middle. */
void draw_text(cairo_t *cr, double x, double y, double anchor, const char *text);
void draw_upright_text(cairo_t *cr, double x, double y, double anchor, const char *text);
void draw_title(cairo_t *cr, box over, const char *text);
void draw_line(cairo_t *cr, double x0, double y0, double x1, double y1);

typedef struct {
    const char *label; /* NULL draws nothing */
    double from, to;   /* left to right, or bottom to top */
    bool whole;        /* has ticks only at whole numbers */
} axis;

/* An axis for cells that are numbered from 0. */
axis index_axis(const char *label, size_t count, bool is_reversed);

/* Draws a frame round the box, with ticks and labels below and to the left. */
void draw_axes(cairo_t *cr, box b, axis x, axis y);

typedef enum { WHITE_TO_DARK, BLUE_TO_RED, BLACK_TO_WHITE } palette;

/* Cell (x, y), counted from the bottom left, is at x * x_step + y * y_step. */
typedef struct {
    const float *values;
    size_t columns, rows;
    long x_step, y_step;
    double low, high;
    palette colours;
} image;

void draw_image(cairo_t *cr, box b, image picture);

/* The bar goes to the right of the box. */
void draw_colour_bar(cairo_t *cr, box beside, image picture, const char *label);
