/* The training of one layer, as a learner sees it. A learner is one file that fills an
 * sfe_learner. */
#ifndef SFE_MODEL_TRAIN_LESSON_H
#define SFE_MODEL_TRAIN_LESSON_H

#include "model/layer/layer.h"
#include "model/train/pass.h"

typedef struct sfe_learner sfe_learner;

typedef struct {
    const sfe_learner *learner;
    sfe_data data;
    size_t max_iterations;

    sfe_matrix weights;      /* features by dimensions; random, with unit rows, at the start */
    sfe_buffer curve;        /* the objective after each iteration, as doubles */
    const char *stop_reason; /* NULL while training goes on */

    sfe_archive *model; /* where the layer goes */
    size_t layer;
} sfe_lesson;

/* The mean objective over the examples, and its gradient, shaped as the weights are. */
typedef bool sfe_objective(const sfe_lesson *lesson, sfe_matrix weights, double *value,
                           double *gradient, sfe_error *error);

struct sfe_learner {
    const char *name;
    size_t iterations; /* the default limit */
    sfe_objective *objective;
    /* Improves the weights, recording each iteration, until there is a stop reason. */
    bool (*learn)(sfe_lesson *lesson, sfe_error *error);
    /* Adds the layer to the model. */
    bool (*store)(const sfe_lesson *lesson, sfe_error *error);
};

extern const sfe_learner sfe_sparse_filtering;

static inline size_t sfe_lesson_iterations(const sfe_lesson *lesson) {
    return sfe_buffer_size(&lesson->curve) / sizeof(double);
}

/* Notes an iteration, whose weights are in the lesson, and sets the stop reason if it is time. */
bool sfe_lesson_record(sfe_lesson *lesson, double objective, sfe_error *error);

/* A `learn` that minimises the learner's objective by L-BFGS. */
bool sfe_lesson_minimise(sfe_lesson *lesson, sfe_error *error);

/* For a `store`: adds the layer's kind, its mean, and `weights` with the preparation multiplied
 * in. */
bool sfe_lesson_store_layer(const sfe_lesson *lesson, const sfe_layer_kind *kind,
                            sfe_matrix weights, sfe_error *error);

/* For a `store`: adds one more tensor of the layer. */
bool sfe_lesson_store_tensor(const sfe_lesson *lesson, const char *part, size_t rows,
                             size_t columns, const double *values, sfe_error *error);

/* A `store` for linear filters, served by the sparse-filtering encoder. */
bool sfe_lesson_store_filters(const sfe_lesson *lesson, sfe_error *error);

#endif
