/* The pictures. Each begins the canvas at the size that it needs. */
#pragma once

#include "cli/plots/aligned_labels.h"
#include "cli/plots/canvas.h"
#include "model/corpus/labels/label_source.h"
#include "model/stream/options.h"

typedef struct {
    const char *input; /* a recording or a report */
    const sfe_model *model;
    sfe_options audio;
    sfe_label_options labels;      /* with no path, looks beside the recording */
    bool recognises;               /* draws the phones that the model hears, too */
    const aligned_labels *aligned; /* NULL unless an alignment is drawn too */
    double start, seconds;         /* of the recording */
    size_t layer;
    size_t tile_width; /* 0 for square tiles */
    const char *row;   /* of the report; NULL for the first model's */
} plot_request;

bool plot_features(const plot_request *request, canvas *c, sfe_error *error);
bool plot_filters(const plot_request *request, canvas *c, sfe_error *error);
bool plot_curve(const plot_request *request, canvas *c, sfe_error *error);
bool plot_confusion(const plot_request *request, canvas *c, sfe_error *error);
