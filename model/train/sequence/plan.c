#include "model/train/sequence/plan.h"

#include <math.h>

enum { MIN_EPOCH_STEPS = 10, SHALLOW = 4, DEEP = 6, LOWER_FEATURES = 160, TOP_FEATURES = 256 };

static double clamp(double value, double low, double high) {
    return fmin(fmax(value, low), high);
}

/* Two more layers gain more than further epochs do on half an hour of labels, and nothing on three
 * minutes, so the limit lies between. A pretext task gains little from them even after hours. */
static void choose_features(sfe_network_shape *shape, double minutes, bool is_pretext) {
    shape->layers = minutes > (is_pretext ? 600 : 15) ? DEEP : SHALLOW;
    for (size_t m = 0; m < shape->layers; m++)
        shape->features[m] = m + 1 < shape->layers ? LOWER_FEATURES : TOP_FEATURES;
}

static sfe_network_shape shape_for(const sfe_recipe *recipe, const sfe_outputs *outputs,
                                   double minutes) {
    static const size_t delays[SFE_MAX_LAYERS] = {0, 2, 4, 8, 2, 8, 4, 8};
    sfe_network_shape shape = {.inputs = sfe_frontend_window(&recipe->frontend),
                               .layers = recipe->layer_count,
                               .outputs = outputs->count};
    memcpy(shape.features, recipe->features, sizeof shape.features);
    if (!recipe->features_given)
        choose_features(&shape, minutes, outputs->is_pretext);
    for (size_t m = 0; m < shape.layers; m++)
        shape.delays[m] = recipe->init ? recipe->init->layers[m].delay : delays[m];
    return shape;
}

/* A large minibatch is cheaper for each frame, but would leave little speech too few steps. */
static size_t lanes_for(double minutes) {
    return SFE_CHUNK_LANES * 2 * (size_t)clamp(round(0.8 * cbrt(minutes)), 2, 8);
}

/* More speech needs fewer passes. So do a deep network and a pretext task. */
static size_t epochs_for(double minutes, sfe_origin origin, bool needs_fewer) {
    return (size_t)clamp(round((needs_fewer ? 200 : 290) / sqrt(minutes)), 3,
                         origin == SFE_FROM_WHOLE ? 10 : 60);
}

static sfe_origin origin_of(const sfe_recipe *recipe, const sfe_outputs *outputs) {
    if (!recipe->init)
        return SFE_FROM_SCRATCH;
    return outputs->kept ? SFE_FROM_WHOLE : SFE_FROM_LAYERS;
}

sfe_plan sfe_plan_make(const sfe_recipe *recipe, const sfe_outputs *outputs, size_t frames,
                       size_t ranks) {
    const sfe_sequence_settings *settings = &recipe->sequence;
    const double minutes = (double)frames * sfe_frontend_period(&recipe->frontend) / 60;
    const double minutes_a_rank = minutes / (double)ranks;
    const sfe_origin origin = origin_of(recipe, outputs);
    sfe_plan plan = {.shape = shape_for(recipe, outputs, minutes),
                     .lanes = lanes_for(minutes_a_rank)};
    const bool needs_fewer = plan.shape.layers >= DEEP || outputs->is_pretext;
    plan.epochs = settings->epochs ? (size_t)settings->epochs
                                   : epochs_for(minutes_a_rank, origin, needs_fewer);
    plan.epoch_steps = sfe_max(frames / (plan.lanes * SFE_CHUNK_FRAMES * ranks), MIN_EPOCH_STEPS);
    plan.schedule = (sfe_schedule){.layers = plan.shape.layers,
                                   .origin = origin,
                                   .drops_head = outputs->is_pretext,
                                   .pretraining = (size_t)settings->pretraining,
                                   .kept_outputs = outputs->kept,
                                   .new_outputs = outputs->count - outputs->kept,
                                   .freedom = minutes / (minutes + 100),
                                   .steps = plan.epochs * plan.epoch_steps,
                                   .rate = settings->learning_rate,
                                   .sparsity = settings->sparsity};
    return plan;
}
