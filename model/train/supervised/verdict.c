#include "model/train/supervised/verdict.h"

#include "model/bundled/bundled.h"

enum { MIN_TELLING_FRAMES = 30 };

typedef struct {
    const sfe_sequence_trainer *trainer;
    const sfe_phone_set *phones;
    size_t frames[SFE_MAX_PHONES]; /* of each, that are held out on any rank */
    char line[300];
} verdict;

static void count_frames(verdict *v) {
    const sfe_frame_set *set = &v->trainer->partition.held_out;
    const uint16_t *targets = sfe_frame_store_targets(&v->trainer->speech);
    double counts[SFE_MAX_PHONES] = {0};
    for (size_t place = 0; place < set->frames; place++) {
        const uint16_t target = targets[sfe_frame_set_frame(set, place)];
        if (target != SFE_NO_TARGET)
            counts[target / SFE_PHONE_STATES]++;
    }
    sfe_all_reduce(v->trainer->parallel, counts, v->phones->count);
    for (size_t p = 0; p < v->phones->count; p++)
        v->frames[p] = (size_t)counts[p];
}

/* Labels that belong to other audio can only teach which phone is the commonest. */
static bool check_learned(const verdict *v, sfe_held_out_score score, sfe_error *error) {
    double commonest = 0;
    for (size_t p = 0; p < v->phones->count; p++)
        commonest = fmax(commonest, (double)v->frames[p]);
    if (score.frames - commonest < MIN_TELLING_FRAMES) {
        sfe_monitor_inform(
            &v->trainer->parallel->monitor,
            "warning: too little speech is held out to tell whether anything was learned");
        return true;
    }
    if (score.frames - score.frames_right < 0.9 * (score.frames - commonest))
        return true;
    return sfe_fail(error, SFE_E_MODEL,
                    "nothing was learned: %.1f%% of held-out frames are right, and %.1f%% have the "
                    "commonest label; do the labels belong to this audio, at its sample rate? "
                    "If so, it needs more speech or more epochs",
                    100 * score.frames_right / score.frames, 100 * commonest / score.frames);
}

static double error_rate(sfe_held_out_score score) {
    return 100 * score.phone_errors / fmax(score.phones, 1);
}

/* A model with other phones is left out, unless they have all been kept. */
static bool compare(verdict *v, const char *name, const sfe_model *other, sfe_error *error) {
    const sfe_label_counts labels = {
        .names = v->phones->names, .frames = v->frames, .count = v->phones->count};
    const bool is_kept = v->phones->kept && other == v->trainer->recipe->init;
    const bool has_phones = is_kept || sfe_phones_agree(&other->head, labels);
    if (!sfe_held_out_suits(v->trainer, other) || !has_phones)
        return true;
    sfe_held_out_score score;
    if (!sfe_held_out_run(v->trainer, v->phones, other, &score, error))
        return false;
    sfe_text_append(v->line, sizeof v->line, ", %s %.1f%%", name, error_rate(score));
    return true;
}

static bool compare_bundled(verdict *v, sfe_error *error) {
    const sfe_model *init = v->trainer->recipe->init;
    sfe_model *bundled = sfe_model_load(SFE_DEFAULT_MODEL, error);
    if (!bundled)
        return false;
    const bool is_init = init && strcmp(init->id, bundled->id) == 0;
    const bool ok = is_init || compare(v, SFE_DEFAULT_MODEL, bundled, error);
    sfe_model_free(bundled);
    return ok;
}

static void store_figure(sfe_model *model, const char *key, double percent) {
    sfe_tensor_file_set_list(&model->file, key, &(double){round(10 * percent) / 10}, 1);
}

static void report_best_epoch(const sfe_sequence_trainer *trainer) {
    const sfe_monitor *monitor = &trainer->parallel->monitor;
    const size_t epoch = (size_t)trainer->descent.best_epoch;
    if (epoch > 0)
        sfe_monitor_inform(monitor, "kept epoch %zu, which did best on the held-out speech", epoch);
    else
        sfe_monitor_inform(monitor, "kept the initial weights, since no epoch did better on the "
                                    "held-out speech");
}

bool sfe_give_verdict(const sfe_sequence_trainer *trainer, const sfe_phone_set *phones,
                      sfe_model *model, sfe_error *error) {
    const sfe_model *init = trainer->recipe->init;
    verdict v = {.trainer = trainer, .phones = phones};
    sfe_held_out_score score;
    count_frames(&v);
    if (!sfe_held_out_run(trainer, phones, model, &score, error))
        return false;
    if (!check_learned(&v, score, error))
        return false;
    store_figure(model, "held_out_accuracy", 100 * score.frames_right / fmax(score.frames, 1));
    if (trainer->descent.best_weights)
        report_best_epoch(trainer);
    if (score.phones == 0)
        return true;
    store_figure(model, "held_out_errors", error_rate(score));
    if (init && !compare(&v, "the initial model", init, error))
        return false;
    if (!compare_bundled(&v, error))
        return false;
    sfe_monitor_inform(&trainer->parallel->monitor,
                       "errors on %.0f held-out phones: this model %.1f%%%s", score.phones,
                       error_rate(score), v.line);
    return true;
}
