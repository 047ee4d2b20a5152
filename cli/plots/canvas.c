#include "cli/plots/canvas.h"
#include "cli/output/guard.h"

#include <cairo-svg.h>
#include <math.h>

enum { FONT_SIZE = 12, TICK = 4 };

static cairo_status_t write_bytes(void *file, const unsigned char *bytes, unsigned size) {
    fwrite(bytes, 1, size, file); /* The commit reports a failure, with its cause. */
    return CAIRO_STATUS_SUCCESS;
}

cairo_t *canvas_begin(canvas *c, double width, double height) {
    cairo_surface_t *surface =
        c->is_svg ? cairo_svg_surface_create_for_stream(write_bytes, c->output.file, width, height)
                  : cairo_image_surface_create(CAIRO_FORMAT_RGB24, (int)width, (int)height);
    c->cr = cairo_create(surface);
    cairo_surface_destroy(surface);
    cairo_set_source_rgb(c->cr, 1, 1, 1);
    cairo_paint(c->cr);
    cairo_set_source_rgb(c->cr, 0, 0, 0);
    cairo_set_line_width(c->cr, 1);
    cairo_select_font_face(c->cr, "sans-serif", CAIRO_FONT_SLANT_NORMAL, CAIRO_FONT_WEIGHT_NORMAL);
    cairo_set_font_size(c->cr, FONT_SIZE);
    return c->cr;
}

static bool finish_drawing(canvas *c, sfe_error *error) {
    cairo_status_t status = cairo_status(c->cr);
    if (!status && !c->is_svg)
        status =
            cairo_surface_write_to_png_stream(cairo_get_target(c->cr), write_bytes, c->output.file);
    if (status)
        return sfe_fail(error, SFE_E_DATA, "%s: cannot draw: %s", c->output.path,
                        cairo_status_to_string(status));
    return true;
}

bool canvas_close(canvas *c, bool ok, sfe_error *error) {
    if (ok)
        ok = finish_drawing(c, error);
    cairo_destroy(c->cr); /* This writes an SVG. */
    if (ok)
        ok = guard_commit(&c->output, error);
    sfe_output_discard(&c->output);
    return ok;
}

void draw_text(cairo_t *cr, double x, double y, double anchor, const char *text) {
    cairo_text_extents_t size;
    cairo_font_extents_t font;
    cairo_text_extents(cr, text, &size);
    cairo_font_extents(cr, &font);
    cairo_move_to(cr, round(x - anchor * size.x_advance),
                  round(y + (font.ascent - font.descent) / 2));
    cairo_show_text(cr, text);
    cairo_new_path(cr);
}

void draw_upright_text(cairo_t *cr, double x, double y, double anchor, const char *text) {
    cairo_save(cr);
    cairo_translate(cr, round(x), round(y));
    cairo_rotate(cr, -M_PI / 2);
    draw_text(cr, 0, 0, anchor, text);
    cairo_restore(cr);
}

void draw_title(cairo_t *cr, box over, const char *text) {
    cairo_save(cr);
    cairo_set_font_size(cr, FONT_SIZE + 2);
    draw_text(cr, over.x, over.y - 16, 0, text);
    cairo_restore(cr);
}

void draw_line(cairo_t *cr, double x0, double y0, double x1, double y1) {
    cairo_move_to(cr, floor(x0) + 0.5, floor(y0) + 0.5);
    cairo_line_to(cr, floor(x1) + 0.5, floor(y1) + 0.5);
    cairo_stroke(cr);
}

typedef enum { BELOW, LEFT, RIGHT } side;

/* Ticks are 1, 2 or 5 times a power of ten, and about 50 pixels or more apart. */
static double tick_step(axis a, double length) {
    const double rough = fabs(a.to - a.from) / fmax(length / 50, 4),
                 power = pow(10, floor(log10(rough)));
    const double small = rough > 2 * power ? 5 : 2, step = power * (rough > 5 * power ? 10 : small);
    return a.whole ? fmax(step, 1) : step;
}

static void draw_axis(cairo_t *cr, box b, axis a, side where) {
    if (!a.label)
        return;
    const double step = tick_step(a, where == BELOW ? b.width : b.height), bottom = b.y + b.height;
    const double edge = where == LEFT ? b.x - 1 : b.x + b.width, out = where == LEFT ? -1 : 1;
    const double first = ceil(fmin(a.from, a.to) / step);
    for (int i = 0; i < 100 && (first + i) * step <= fmax(a.from, a.to); i++) {
        const double value = (first + i) * step + 0; /* Adding zero turns -0 into 0. */
        const double share = (value - a.from) / (a.to - a.from);
        const double x = b.x + share * b.width, y = bottom - share * b.height;
        char text[24];
        snprintf(text, sizeof text, "%g", value);
        if (where == BELOW) {
            draw_line(cr, x, bottom, x, bottom + TICK);
            draw_text(cr, x, bottom + 14, 0.5, text);
        } else {
            draw_line(cr, edge, y, edge + out * TICK, y);
            draw_text(cr, edge + out * 7, y, where == LEFT, text);
        }
    }
    if (where == BELOW)
        draw_text(cr, b.x + b.width / 2, bottom + 34, 0.5, a.label);
    else
        draw_upright_text(cr, edge + out * 54, b.y + b.height / 2, 0.5, a.label);
}

axis index_axis(const char *label, size_t count, bool is_reversed) {
    const double first = -0.5, last = (double)count - 0.5;
    return (axis){label, is_reversed ? last : first, is_reversed ? first : last, .whole = true};
}

void draw_axes(cairo_t *cr, box b, axis x, axis y) {
    cairo_rectangle(cr, b.x - 0.5, b.y - 0.5, b.width + 1, b.height + 1);
    cairo_stroke(cr);
    draw_axis(cr, b, x, BELOW);
    draw_axis(cr, b, y, LEFT);
}

static uint32_t colour_of(const image *picture, double value) {
    static const double stops[][3][3] = {
        [WHITE_TO_DARK] = {{255, 255, 255}, {90, 140, 190}, {5, 15, 50}},
        [BLUE_TO_RED] = {{25, 70, 160}, {255, 255, 255}, {180, 25, 35}},
        [BLACK_TO_WHITE] = {{0, 0, 0}, {128, 128, 128}, {255, 255, 255}},
    };
    const double place =
        2 * fmin(fmax((value - picture->low) / (picture->high - picture->low), 0), 1);
    const int half = place > 1;
    const double *from = stops[picture->colours][half], *to = stops[picture->colours][half + 1];
    uint32_t colour = 0;
    for (int i = 0; i < 3; i++)
        colour = colour << 8 | (uint32_t)(from[i] + (place - half) * (to[i] - from[i]));
    return colour;
}

/* The image is made at the size that it is shown, since an SVG viewer would blur a smaller one. */
void draw_image(cairo_t *cr, box b, image picture) {
    const long width = (long)b.width, height = (long)b.height;
    cairo_surface_t *surface =
        cairo_image_surface_create(CAIRO_FORMAT_RGB24, (int)width, (int)height);
    uint32_t *pixels = (uint32_t *)cairo_image_surface_get_data(surface);
    for (long y = 0; pixels && y < height; y++) {
        const float *row =
            picture.values + (height - 1 - y) * (long)picture.rows / height * picture.y_step;
        for (long x = 0; x < width; x++)
            pixels[y * width + x] =
                colour_of(&picture, row[x * (long)picture.columns / width * picture.x_step]);
    }
    cairo_surface_mark_dirty(surface);
    cairo_save(cr);
    cairo_set_source_surface(cr, surface, b.x, b.y);
    cairo_paint(cr);
    cairo_restore(cr);
    cairo_surface_destroy(surface);
}

void draw_colour_bar(cairo_t *cr, box beside, image picture, const char *label) {
    enum { SHADES = 128 };
    const box bar = {
        .x = beside.x + beside.width + 14, .y = beside.y, .width = 12, .height = beside.height};
    float shades[SHADES];
    for (int i = 0; i < SHADES; i++)
        shades[i] = (float)(picture.low + (picture.high - picture.low) * i / (SHADES - 1));
    picture.values = shades;
    picture.columns = 1;
    picture.rows = SHADES;
    picture.y_step = 1;
    draw_image(cr, bar, picture);
    draw_axes(cr, bar, (axis){0}, (axis){0});
    draw_axis(cr, bar, (axis){.label = label, .from = picture.low, .to = picture.high}, RIGHT);
}
