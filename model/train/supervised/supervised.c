#include "model/train/supervised/supervised.h"

#include "model/train/sequence/weights.h"
#include "model/train/supervised/statistics.h"
#include "model/train/supervised/targets.h"
#include "model/train/supervised/verdict.h"
#include "model/train/transcripts/flat_start.h"
#include "model/train/transcripts/realignment.h"

#include <stdlib.h>

typedef struct {
    sfe_sequence_trainer trainer;
    const sfe_head *start; /* empty unless the initial model has one */
    sfe_dataset dataset;
    sfe_targets targets;
    sfe_transcribed transcribed;
    size_t misfits; /* recordings that do not fit their labels */
} training_run;

static bool read_labels(training_run *run, const sfe_corpus *corpus, sfe_error *error) {
    const sfe_recipe *recipe = run->trainer.recipe;
    const sfe_parallel_context *parallel = run->trainer.parallel;
    const sfe_monitor *monitor = &parallel->monitor;
    const sfe_monitor quiet = {.stop = monitor->stop}; /* Every rank reads all the labels. */
    const sfe_dataset_options options = {.labels = recipe->labels,
                                         .monitor = parallel->rank == 0 ? monitor : &quiet,
                                         .threads = parallel->threads,
                                         .keeps_transcribed = recipe->dictionary};
    if (!sfe_dataset_read(&run->dataset, corpus, &options, error))
        return false;
    if (run->dataset.unlabelled > 0)
        sfe_monitor_inform(
            monitor, "warning: left out %zu of %zu recordings, which have no labels%s",
            run->dataset.unlabelled, corpus->count, recipe->dictionary ? " and no transcript" : "");
    if (recipe->dictionary && run->dataset.transcribed == 0)
        sfe_monitor_inform(monitor, "warning: the dictionary is not used, since every recording "
                                    "with a transcript has phone times too");
    return true;
}

static bool choose_phones(training_run *run, sfe_error *error) {
    const sfe_recipe *recipe = run->trainer.recipe;
    sfe_phone_census census = {0};
    run->targets = (sfe_targets){.dataset = &run->dataset, .frontend = &recipe->frontend};
    bool ok =
        sfe_phone_census_take(&census, &run->dataset, recipe->dictionary, &recipe->frontend, error);
    if (ok)
        ok = sfe_targets_choose(&run->targets, &census, run->start, &run->trainer.parallel->monitor,
                                error);
    sfe_tally_free(&census.tally);
    return ok;
}

static bool label(void *user, size_t index, size_t frames, uint16_t *targets, sfe_error *error) {
    training_run *run = user;
    const bool fits = sfe_targets_label(&run->targets, index, frames, targets, error);
    run->misfits += !fits;
    return fits;
}

/* Where most labels run past their audio, those that happen not to are no more to be trusted. */
static bool read_speech(training_run *run, sfe_error *error) {
    const sfe_corpus *corpus = &run->dataset.corpus;
    const sfe_store_source source = {.corpus = corpus, .label = label, .user = run};
    if (!sfe_sequence_read(&run->trainer, source, error))
        return false;
    double misfits = (double)run->misfits;
    sfe_all_reduce(run->trainer.parallel, &misfits, 1);
    const size_t labelled = corpus->count - run->dataset.transcribed;
    if (2 * misfits > (double)labelled)
        return sfe_fail(error, SFE_E_DATA,
                        "the labels of %.0f of the %zu recordings do not fit their audio", misfits,
                        labelled);
    return true;
}

static bool realign(void *user, bool is_last, sfe_error *error) {
    const training_run *run = user;
    sfe_model *model = sfe_sequence_model(&run->trainer, error);
    const sfe_realignment kind = {.is_from_flat_start = !run->targets.phones.kept,
                                  .is_last = is_last};
    const bool ok = model && sfe_realign(&run->transcribed, model, kind, error);
    sfe_model_free(model);
    return ok;
}

/* A model that is taken whole aligns the transcripts itself, before its first step. Until then, an
 * even spread shows how much speech there is, and which phones follow which. */
static bool align_transcripts(training_run *run, sfe_error *error) {
    sfe_sequence_trainer *trainer = &run->trainer;
    const sfe_phone_set *phones = &run->targets.phones;
    run->transcribed = (sfe_transcribed){.dataset = &run->dataset,
                                         .store = &trainer->speech,
                                         .front = trainer->front,
                                         .parallel = trainer->parallel};
    if (!sfe_transcribed_open(&run->transcribed, trainer->recipe->dictionary, phones->names,
                              phones->count, trainer->fingerprints.other, error))
        return false;
    trainer->descent.retarget = realign;
    return sfe_flat_start(&run->transcribed, phones->kept ? 0 : SFE_FLAT_START_PASSES, error);
}

static bool open_trainer(training_run *run, sfe_error *error) {
    const sfe_phone_set *phones = &run->targets.phones;
    size_t taken_from[SFE_PHONE_STATES * SFE_MAX_PHONES];
    const sfe_outputs outputs = {.count = SFE_PHONE_STATES * phones->count,
                                 .silence = SFE_PHONE_STATES * phones->silence,
                                 .silence_count =
                                     phones->silence < phones->count ? SFE_PHONE_STATES : 0,
                                 .taken_from = taken_from,
                                 .kept = SFE_PHONE_STATES * phones->kept};
    for (size_t s = 0; s < outputs.count; s++) {
        const size_t known_as = phones->known_as[s / SFE_PHONE_STATES];
        taken_from[s] =
            known_as == SIZE_MAX ? SIZE_MAX : SFE_PHONE_STATES * known_as + s % SFE_PHONE_STATES;
    }
    return sfe_sequence_open(&run->trainer, &run->dataset.corpus, &outputs, error);
}

static void announce_start(const training_run *run) {
    const sfe_monitor *monitor = &run->trainer.parallel->monitor;
    const sfe_phone_set *phones = &run->targets.phones;
    size_t known = 0;
    for (size_t p = 0; p < phones->count; p++)
        known += phones->known_as[p] != SIZE_MAX;
    if (phones->kept)
        sfe_monitor_inform(monitor, "keeping the initial model's %zu phones, and adding %zu",
                           phones->kept, phones->count - phones->kept);
    else
        sfe_monitor_inform(monitor, "the initial model knows %zu of the %zu phones by name", known,
                           phones->count);
}

static void announce(const training_run *run) {
    const sfe_partition *partition = &run->trainer.partition;
    const double minutes_a_frame = sfe_frontend_period(&run->trainer.recipe->frontend) / 60;
    char whose[80] = "every part of the corpus, as no speaker can be spared";
    if (partition->held_out_speakers)
        snprintf(whose, sizeof whose, "%zu of the %zu speakers", partition->held_out_speakers,
                 run->dataset.corpus.speaker_count);
    if (run->start->phones > 0)
        announce_start(run);
    sfe_monitor_inform(&run->trainer.parallel->monitor,
                       "learning %zu phones from %.1f minutes; holding out %.0f s from %s",
                       run->targets.phones.count,
                       (double)partition->training.labelled * minutes_a_frame,
                       (double)partition->held_out.labelled * minutes_a_frame * 60, whose);
    const bool moves_little = run->targets.phones.kept && run->trainer.plan.schedule.freedom < 0.1;
    if (run->trainer.recipe->non_speech && moves_little)
        sfe_monitor_inform(&run->trainer.parallel->monitor,
                           "warning: so little speech changes the initial model little, so it will "
                           "hardly learn the sounds of --non-speech");
}

static bool judge(void *user, sfe_judgement *judgement, sfe_error *error) {
    const training_run *run = user;
    sfe_model *model = sfe_sequence_model(&run->trainer, error);
    if (!model)
        return false;
    sfe_held_out_score score;
    const bool ok = sfe_held_out_run(&run->trainer, &run->targets.phones, model, &score, error);
    sfe_model_free(model);
    if (!ok)
        return false;
    const double frames = fmax(score.frames, 1); /* Realignment may leave none. */
    *judgement = (sfe_judgement){.accuracy = (float)(100 * score.frames_right / frames),
                                 .loss = (float)(score.cross_entropy / frames)};
    return true;
}

static bool read_data(training_run *run, const sfe_corpus *corpus, sfe_error *error) {
    if (!read_labels(run, corpus, error))
        return false;
    if (!choose_phones(run, error))
        return false;
    if (!read_speech(run, error))
        return false;
    return run->dataset.transcribed == 0 || align_transcripts(run, error);
}

/* The statistics are counted again at the end, since realignment changes them. */
static bool learn(training_run *run, const sfe_corpus *corpus, sfe_error *error) {
    sfe_sequence_trainer *trainer = &run->trainer;
    if (trainer->recipe->init && !sfe_weights_check_model(trainer->recipe->init, error))
        return false;
    if (!read_data(run, corpus, error))
        return false;
    if (!open_trainer(run, error))
        return false;
    if (!sfe_phone_statistics_store(trainer, &run->targets.phones, error))
        return false;
    if (run->dataset.transcribed > 0)
        sfe_tensor_file_set_number(&trainer->model, "transcripts", run->dataset.transcribed);
    announce(run);
    trainer->descent.judge = judge;
    trainer->descent.user = run;
    return sfe_sequence_run(trainer, error) &&
           sfe_phone_statistics_store(trainer, &run->targets.phones, error);
}

sfe_model *sfe_train_supervised(const sfe_recipe *recipe, const sfe_corpus *corpus,
                                const sfe_parallel_context *parallel, sfe_error *error) {
    training_run run = {.trainer = {.recipe = recipe, .parallel = parallel},
                        .start = recipe->init ? &recipe->init->head : &(sfe_head){0}};
    sfe_model *model = learn(&run, corpus, error) ? sfe_sequence_model(&run.trainer, error) : NULL;
    if (model && !sfe_give_verdict(&run.trainer, &run.targets.phones, model, error)) {
        sfe_model_free(model);
        model = NULL;
    }
    sfe_sequence_free(&run.trainer);
    sfe_dataset_free(&run.dataset);
    return model;
}
