/* Sparse-filtering layers, tuned together with a phone head on a corpus's labels.
 * docs/how-it-works.md gives the method. */
#include "model/train/supervised/descent.h"
#include "model/train/supervised/weights.h"

enum { MIN_TRAINING_CHUNKS = 16, MIN_EPOCH_STEPS = 10 };

static const char *const answers[] = {"no", "yes", NULL};

typedef struct {
    long epochs; /* 0 suits them to the amount of speech */
    double learning_rate, sparsity;
    long pretraining; /* steps for each layer */
    long perturbs;
} supervised_settings;

static const sfe_setting settings_table[] = {
    {"epochs", "N", "passes over the labelled speech; 0 suits them to its length", "0",
     SFE_INTEGER(supervised_settings, epochs, 0, SFE_MAX_EPOCHS)},
    {"learning_rate", "X", "of the first layer, at its height", "0.005",
     SFE_REAL(supervised_settings, learning_rate, 1000)},
    {"sparsity_cost", "X", "the weight of the top layer's sparse-filtering cost", "0.1",
     SFE_REAL(supervised_settings, sparsity, 1000)},
    {"pretraining", "N", "steps of sparse filtering that start each layer", "30",
     SFE_INTEGER(supervised_settings, pretraining, 0, 1000000)},
    {"perturb", "ANSWER", "whether to vary the voice, room, channel and noise", "yes",
     SFE_CHOICE(supervised_settings, perturbs, answers)},
    {0},
};

/* All zero is empty. */
typedef struct {
    const sfe_recipe *recipe;
    const supervised_settings *settings;
    const sfe_parallel_context *parallel;
    sfe_dataset dataset;
    sfe_targets targets;
    sfe_model *front; /* a model with only the front end */
    sfe_labelled_speech speech;
    sfe_perturber perturber;
    sfe_input_scaling scaling;
    sfe_sampler training, held_out;
    sfe_network network;
    sfe_optimiser optimiser;
    sfe_descent descent;
    sfe_tensor_file model;
    sfe_arena arena;
} training_run;

static bool read_speech(training_run *run, const sfe_corpus *corpus, sfe_error *error) {
    const sfe_recipe *recipe = run->recipe;
    const sfe_monitor *monitor = &run->parallel->monitor;
    const sfe_monitor quiet = {.stop = monitor->stop}; /* Every rank reads all the labels. */
    const sfe_dataset_options options = {.labels = recipe->labels,
                                         .monitor = run->parallel->rank == 0 ? monitor : &quiet,
                                         .threads = run->parallel->threads};
    if (!sfe_dataset_read(&run->dataset, corpus, &options, error))
        return false;
    if (run->dataset.unlabelled > 0)
        sfe_monitor_inform(monitor, "warning: left out %zu of %zu recordings, which have no labels",
                           run->dataset.unlabelled, corpus->count);
    const sfe_head *start = recipe->init ? &recipe->init->head : &(sfe_head){0};
    if (!sfe_targets_choose(&run->targets, &run->dataset, start, &recipe->frontend, monitor, error))
        return false;
    run->front = sfe_model_make_frontend_only(&recipe->frontend, error);
    if (!run->front)
        return false;
    return sfe_labelled_speech_load(&run->speech, &run->targets, run->front, &recipe->audio,
                                    run->parallel, error);
}

static bool open_samplers(training_run *run, sfe_error *error) {
    const sfe_targets *targets = &run->targets;
    const bool has_silence = targets->silence < targets->phones;
    sfe_random random = sfe_random_for((uint64_t)run->recipe->seed, run->parallel->rank);
    run->held_out = (sfe_sampler){.frontend = &run->recipe->frontend,
                                  .mfcc = run->front->mfcc,
                                  .frames = &run->speech.held_out,
                                  .scaling = &run->scaling,
                                  .threads = run->parallel->threads};
    run->training = run->held_out;
    run->held_out.is_in_order = true;
    run->training.frames = &run->speech.training;
    run->training.perturber = run->settings->perturbs ? &run->perturber : NULL;
    run->training.silence_state =
        has_silence ? SFE_PHONE_STATES * targets->silence + 1 : SFE_NO_STATE;
    run->training.seed = sfe_random_bits(&random);
    if (!sfe_perturber_open(&run->perturber, &run->arena, run->front, error))
        return false;
    if (!sfe_sampler_open(&run->training, &run->arena, MIN_TRAINING_CHUNKS, error))
        return false;
    if (!sfe_sampler_fit_scaling(&run->training, &run->arena, &run->scaling, run->parallel, error))
        return false;
    if (!sfe_sampler_open(&run->held_out, &run->arena, 0, error))
        return false;
    return sfe_sampler_draw(&run->held_out, 0, error);
}

static bool open_network(training_run *run, sfe_error *error) {
    const sfe_recipe *recipe = run->recipe;
    if (!sfe_network_open(&run->network, &run->arena, sfe_frontend_window(&recipe->frontend),
                          recipe->features, recipe->layer_count,
                          SFE_PHONE_STATES * run->targets.phones, error))
        return false;
    if (recipe->init) {
        const size_t known =
            sfe_weights_take(&run->network, &run->scaling, &run->targets, recipe->init);
        sfe_monitor_inform(&run->parallel->monitor,
                           "the initial model knows %zu of the %zu phones by name", known,
                           run->targets.phones);
    } else {
        sfe_weights_draw(&run->network, (uint64_t)recipe->seed);
    }
    run->optimiser = (sfe_optimiser){.network = &run->network, .parallel = run->parallel};
    return sfe_optimiser_open(&run->optimiser, &run->arena, error);
}

/* More speech needs fewer passes: between the limits, the time grows as its fourth root. */
static size_t epochs_for(double minutes) {
    return (size_t)fmin(fmax(round(360 / pow(minutes, 0.75)), 3), 60);
}

static void plan(training_run *run) {
    const sfe_recipe *recipe = run->recipe;
    const sfe_labelled_speech *speech = &run->speech;
    const double minutes_per_frame = sfe_frontend_period(&recipe->frontend) / 60;
    double frames[] = {(double)speech->training.labelled, (double)speech->held_out.labelled};
    sfe_all_reduce(run->parallel, frames, SFE_COUNT(frames));
    const double minutes_a_rank = frames[0] * minutes_per_frame / (double)run->parallel->ranks;
    const size_t examples = (size_t)frames[0], batch = SFE_BATCH_ROWS * run->parallel->ranks;
    run->descent = (sfe_descent){.recipe = recipe,
                                 .model = &run->model,
                                 .fingerprint = speech->fingerprint,
                                 .optimiser = &run->optimiser,
                                 .training = &run->training,
                                 .held_out = &run->held_out,
                                 .epochs = run->settings->epochs ? (size_t)run->settings->epochs
                                                                 : epochs_for(minutes_a_rank),
                                 .epoch_steps = sfe_max(examples / batch, MIN_EPOCH_STEPS)};
    run->descent.schedule = (sfe_schedule){.layers = recipe->layer_count,
                                           .adapts = recipe->init != NULL,
                                           .pretraining = (size_t)run->settings->pretraining,
                                           .steps = run->descent.epochs * run->descent.epoch_steps,
                                           .rate = run->settings->learning_rate,
                                           .sparsity = run->settings->sparsity};
    char whose[80] = "every part of the corpus, as no speaker can be spared";
    if (speech->held_out_speakers)
        snprintf(whose, sizeof whose, "%zu of the %zu speakers", speech->held_out_speakers,
                 run->dataset.corpus.speaker_count);
    sfe_monitor_inform(&run->parallel->monitor,
                       "learning %zu phones from %.1f minutes; holding out %.1f minutes from %s",
                       run->targets.phones, frames[0] * minutes_per_frame,
                       frames[1] * minutes_per_frame, whose);
    sfe_recipe_begin_model(recipe, &recipe->frontend, run->scaling.prior, examples, &run->model);
    sfe_tensor_file_set_number(&run->model, "batch", batch);
    sfe_targets_store(&run->targets, &run->model);
}

/* Labels that belong to other audio can only teach which phone is the commonest. */
static bool check_learned(const training_run *run, sfe_error *error) {
    enum { MIN_FRAMES = 100 };
    const sfe_sampler *held_out = &run->held_out;
    double counts[SFE_MAX_PHONES] = {0}, total = 0, commonest = 0;
    for (size_t i = 0; i < held_out->count; i++)
        counts[held_out->states[held_out->order[i]] / SFE_PHONE_STATES]++;
    sfe_all_reduce(run->parallel, counts, run->targets.phones);
    for (size_t p = 0; p < run->targets.phones; p++) {
        total += counts[p];
        commonest = fmax(commonest, counts[p]);
    }
    if (total - commonest < MIN_FRAMES) {
        sfe_monitor_inform(
            &run->parallel->monitor,
            "warning: too little speech is held out to tell whether anything was learned");
        return true;
    }
    const double guessed = 100 * commonest / total;
    const double right = run->descent.accuracies[run->descent.epochs - 1];
    if (100 - right < 0.9 * (100 - guessed))
        return true;
    return sfe_fail(error, SFE_E_MODEL,
                    "nothing was learned: %.1f%% of held-out frames are right, and %.1f%% have the "
                    "commonest label; do the labels belong to this audio, at its sample rate? "
                    "If so, it needs more speech or more epochs",
                    right, guessed);
}

static void store_curve(training_run *run, const char *key, const float *values) {
    double curve[SFE_MAX_EPOCHS];
    for (size_t i = 0; i < run->descent.epochs; i++)
        curve[i] = round(1e4 * values[i]) / 1e4;
    sfe_tensor_file_set_list(&run->model, key, curve, run->descent.epochs);
}

static void store(training_run *run) {
    sfe_weights_store(&run->network, &run->scaling, &run->model);
    store_curve(run, "loss_curve", run->descent.losses);
    store_curve(run, "accuracy_curve", run->descent.accuracies);
    const double accuracy = round(10.0 * run->descent.accuracies[run->descent.epochs - 1]) / 10;
    sfe_tensor_file_set_list(&run->model, "held_out_accuracy", &accuracy, 1);
    sfe_tensor_file_set_number(&run->model, "epochs_run", run->descent.epochs);
}

static bool learn(training_run *run, const sfe_corpus *corpus, sfe_error *error) {
    if (run->recipe->init && !sfe_weights_check_model(run->recipe->init, error))
        return false;
    if (!read_speech(run, corpus, error))
        return false;
    if (!open_samplers(run, error))
        return false;
    if (!open_network(run, error))
        return false;
    plan(run);
    if (!sfe_descent_run(&run->descent, error))
        return false;
    store(run);
    return check_learned(run, error);
}

static sfe_model *train(const sfe_recipe *recipe, const sfe_corpus *corpus,
                        const sfe_parallel_context *parallel, sfe_error *error) {
    training_run run = {
        .recipe = recipe, .settings = (const void *)recipe->learner_settings, .parallel = parallel};
    sfe_model *model = learn(&run, corpus, error) ? sfe_model_make(&run.model, error) : NULL;
    sfe_tensor_file_free(&run.model);
    sfe_arena_free(&run.arena);
    sfe_labelled_speech_free(&run.speech);
    sfe_model_free(run.front);
    sfe_dataset_free(&run.dataset);
    return model;
}

const sfe_learner sfe_learner_supervised = {
    .name = "supervised",
    .settings = settings_table,
    .defaults = {"features=224,224,224,256", "noise_floor=1", "cmvn=causal"},
    .train = train,
};
