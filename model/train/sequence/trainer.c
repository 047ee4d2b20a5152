#include "model/train/sequence/trainer.h"

#include "model/train/sequence/made_up.h"
#include "model/train/sequence/weights.h"

enum { MAX_MADE_UP_FRAMES = 200000 };

/* Every rank reads all of it, since any run may need it. */
static bool read_non_speech(sfe_sequence_trainer *trainer, sfe_store_source source,
                            sfe_error *error) {
    sfe_parallel_context alone = {
        .threads = trainer->parallel->threads, .ranks = 1, .monitor = trainer->parallel->monitor};
    if (trainer->parallel->rank != 0)
        alone.monitor = (sfe_monitor){.stop = alone.monitor.stop};
    const sfe_options any_audio = sfe_options_defaults();
    source.corpus = trainer->recipe->non_speech;
    source.audio = &any_audio;
    source.drops_digital_silence = true;
    source.parallel = &alone;
    source.label = NULL;
    if (!sfe_frame_store_read(&trainer->non_speech, &source, trainer->fingerprints.non_speech,
                              error))
        return false;
    if (trainer->non_speech.count == 0)
        return sfe_fail(error, SFE_E_OPTION, "--non-speech names no sound that can be used");
    return true;
}

bool sfe_sequence_read(sfe_sequence_trainer *trainer, sfe_store_source source, sfe_error *error) {
    const sfe_recipe *recipe = trainer->recipe;
    trainer->front = sfe_model_make_frontend_only(&recipe->frontend, error);
    if (!trainer->front)
        return false;
    source.front = trainer->front;
    source.audio = &recipe->audio;
    source.parallel = trainer->parallel;
    if (recipe->non_speech && !read_non_speech(trainer, source, error))
        return false;
    return sfe_frame_store_read(&trainer->speech, &source, trainer->fingerprints.speech, error);
}

static bool open_perturber(sfe_sequence_trainer *trainer, sfe_error *error) {
    const size_t frames = sfe_min(trainer->partition.training.labelled, MAX_MADE_UP_FRAMES);
    if (!sfe_make_up_sounds(&trainer->made_up, trainer->front, frames, error))
        return false;
    trainer->perturber =
        (sfe_perturber){.made_up = &trainer->made_up, .recorded = &trainer->non_speech};
    trainer->sampler.perturber = &trainer->perturber;
    return sfe_perturber_open(&trainer->perturber, &trainer->arena, trainer->front, error);
}

static bool open_sampler(sfe_sequence_trainer *trainer, const sfe_outputs *outputs,
                         sfe_error *error) {
    const sfe_recipe *recipe = trainer->recipe;
    sfe_random random = sfe_random_for((uint64_t)recipe->seed, trainer->parallel->rank);
    trainer->sampler = (sfe_sampler){.front = trainer->front,
                                     .frontend = &recipe->frontend,
                                     .store = &trainer->speech,
                                     .set = &trainer->partition.training,
                                     .prior = trainer->scaling.prior,
                                     .perturbed_share = 0.85,
                                     .silence = outputs->silence,
                                     .silence_targets = outputs->silence_count,
                                     .seed = sfe_random_bits(&random),
                                     .lanes = trainer->plan.lanes,
                                     .threads = trainer->parallel->threads};
    if (recipe->sequence.perturbs && !open_perturber(trainer, error))
        return false;
    return sfe_sampler_open(&trainer->sampler, &trainer->arena, error);
}

/* A model that is taken whole keeps its prior, which its weights expect. */
static bool fit_scaling(sfe_sequence_trainer *trainer, sfe_error *error) {
    const sfe_model *init = trainer->recipe->init;
    sfe_input_scaling *scaling = &trainer->scaling;
    if (trainer->plan.schedule.origin == SFE_FROM_WHOLE && init->cmvn_prior)
        memcpy(scaling->prior, init->cmvn_prior, init->frontend.cepstra * sizeof(float));
    else if (!sfe_scaling_fit_prior(scaling, &trainer->sampler, trainer->parallel, error))
        return false;
    return sfe_scaling_fit(scaling, &trainer->arena, &trainer->sampler, trainer->parallel, error);
}

static bool open_network(sfe_sequence_trainer *trainer, const sfe_outputs *outputs,
                         sfe_error *error) {
    const sfe_recipe *recipe = trainer->recipe;
    sfe_network *network = &trainer->network;
    if (!sfe_network_open(network, &trainer->arena, &trainer->plan.shape, error))
        return false;
    if (recipe->init)
        sfe_weights_take(network, &trainer->scaling, recipe->init, outputs->taken_from);
    else
        sfe_weights_draw(network, (uint64_t)recipe->seed);
    trainer->minibatch = (sfe_minibatch){.network = network,
                                         .sampler = &trainer->sampler,
                                         .scaling = &trainer->scaling,
                                         .parallel = trainer->parallel};
    if (!sfe_minibatch_open(&trainer->minibatch, &trainer->arena, error))
        return false;
    trainer->optimiser = (sfe_optimiser){.network = network, .threads = trainer->parallel->threads};
    return sfe_optimiser_open(&trainer->optimiser, &trainer->arena, error);
}

/* The weights decay towards their start, and the best of them are kept. */
static bool guard_start(sfe_sequence_trainer *trainer, sfe_error *error) {
    const size_t size = trainer->network.size;
    trainer->descent.anchor = sfe_arena_allocate(&trainer->arena, size, sizeof(float));
    trainer->optimiser.anchor = trainer->descent.anchor;
    trainer->descent.best_weights = sfe_arena_allocate(&trainer->arena, size, sizeof(float));
    return sfe_arena_check(&trainer->arena, error);
}

static void begin_model(sfe_sequence_trainer *trainer) {
    const sfe_plan *plan = &trainer->plan;
    sfe_recipe sized = *trainer->recipe;
    sized.layer_count = plan->shape.layers;
    memcpy(sized.features, plan->shape.features, sizeof sized.features);
    sfe_recipe_begin_model(&sized, &sized.frontend, trainer->scaling.prior,
                           trainer->partition.training.labelled, &trainer->model);
    sfe_tensor_file_set_number(&trainer->model, "batch",
                               plan->lanes * SFE_CHUNK_FRAMES * trainer->parallel->ranks);
    if (sized.non_speech)
        sfe_tensor_file_set_number(&trainer->model, "non_speech_frames", trainer->non_speech.count);
}

bool sfe_sequence_open(sfe_sequence_trainer *trainer, const sfe_corpus *corpus,
                       const sfe_outputs *outputs, sfe_error *error) {
    const sfe_recipe *recipe = trainer->recipe;
    if (!sfe_partition_make(&trainer->partition, &trainer->speech, corpus,
                            sfe_frontend_period(&recipe->frontend), !outputs->is_pretext,
                            trainer->parallel, error))
        return false;
    trainer->plan = sfe_plan_make(recipe, outputs, trainer->partition.training.labelled,
                                  trainer->parallel->ranks);
    if (!open_sampler(trainer, outputs, error))
        return false;
    if (!fit_scaling(trainer, error))
        return false;
    if (!open_network(trainer, outputs, error))
        return false;
    begin_model(trainer);
    return trainer->plan.schedule.origin != SFE_FROM_WHOLE || guard_start(trainer, error);
}

static void store_curve(sfe_sequence_trainer *trainer, const char *key, const float *values) {
    double curve[SFE_MAX_EPOCHS];
    for (size_t i = 0; i < trainer->plan.epochs; i++)
        curve[i] = round(1e4 * values[i]) / 1e4;
    sfe_tensor_file_set_list(&trainer->model, key, curve, trainer->plan.epochs);
}

bool sfe_sequence_run(sfe_sequence_trainer *trainer, sfe_error *error) {
    char fingerprint[SFE_SHA256_TEXT_SIZE];
    sfe_sha256_of(&trainer->fingerprints, sizeof trainer->fingerprints, fingerprint);
    sfe_descent *descent = &trainer->descent;
    descent->recipe = trainer->recipe;
    descent->plan = &trainer->plan;
    descent->model = &trainer->model;
    descent->sampler = &trainer->sampler;
    descent->minibatch = &trainer->minibatch;
    descent->optimiser = &trainer->optimiser;
    if (descent->retarget)
        descent->teacher_weights =
            sfe_arena_allocate(&trainer->arena, trainer->network.size, sizeof(float));
    if (!sfe_arena_check(&trainer->arena, error))
        return false;
    if (!sfe_descent_run(descent, fingerprint, error))
        return false;
    store_curve(trainer, "loss_curve", descent->losses);
    if (descent->judge)
        store_curve(trainer, "accuracy_curve", descent->accuracies);
    sfe_tensor_file_set_number(&trainer->model, "epochs_run", trainer->plan.epochs);
    if (descent->best_weights)
        sfe_tensor_file_set_number(&trainer->model, "best_epoch", (uint64_t)descent->best_epoch);
    return true;
}

sfe_model *sfe_sequence_model(const sfe_sequence_trainer *trainer, sfe_error *error) {
    sfe_tensor_file file = {0};
    sfe_tensor_file_copy(&file, &trainer->model, "");
    sfe_weights_store(&trainer->network, &trainer->scaling, !trainer->plan.schedule.drops_head,
                      &file);
    sfe_model *model = sfe_model_make(&file, error);
    sfe_tensor_file_free(&file);
    return model;
}

void sfe_sequence_free(sfe_sequence_trainer *trainer) {
    sfe_tensor_file_free(&trainer->model);
    sfe_arena_free(&trainer->arena);
    sfe_partition_free(&trainer->partition);
    sfe_frame_store_free(&trainer->speech);
    sfe_frame_store_free(&trainer->non_speech);
    sfe_frame_store_free(&trainer->made_up);
    sfe_model_free(trainer->front);
}
