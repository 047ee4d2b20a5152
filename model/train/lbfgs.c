/* L-BFGS, through liblbfgs. */
#include "model/train/layer_trainer.h"

#include <lbfgs.h>
#include <math.h>
#include <string.h>

typedef struct {
    sfe_layer_trainer *trainer;
    sfe_arena *scratch;
    sfe_error *error;
    bool failed;
} search_state;

static double evaluate(void *user, const double *x, double *gradient, int count,
                       double step SFE_UNUSED) {
    search_state *search = user;
    const sfe_layer_trainer *trainer = search->trainer;
    const sfe_matrix weights = {
        .rows = trainer->weights.rows, .columns = trainer->weights.columns, .values = (double *)x};
    double value = NAN;
    if (!search->failed)
        search->failed = !trainer->recipe->learner->objective(trainer, search->scratch, weights,
                                                              &value, gradient, search->error);
    sfe_arena_free(search->scratch);
    if (!search->failed && !isfinite(value)) {
        sfe_error_set(search->error, SFE_E_DATA, "training diverged: the objective is not finite");
        search->failed = true;
    }
    if (!search->failed)
        return value;
    /* This callback cannot cancel, but a zero gradient ends the search at once. */
    memset(gradient, 0, (size_t)count * sizeof *gradient);
    return 0;
}

static int report(void *user, const double *x, const double *gradient SFE_UNUSED, double value,
                  double x_norm SFE_UNUSED, double gradient_norm SFE_UNUSED, double step SFE_UNUSED,
                  int count, int iteration SFE_UNUSED, int evaluations SFE_UNUSED) {
    search_state *search = user;
    if (search->failed)
        return 1;
    memcpy(search->trainer->weights.values, x, (size_t)count * sizeof *x);
    search->failed = !sfe_trainer_record(search->trainer, value, search->error);
    return search->failed || search->trainer->stop_reason;
}

bool sfe_lbfgs_learn(sfe_layer_trainer *trainer, sfe_arena *scratch, sfe_error *error) {
    /* The search moves a copy, so that the trainer only ever holds accepted points. */
    const size_t count = sfe_matrix_size(trainer->weights);
    double *x = sfe_allocated(lbfgs_malloc((int)count), error);
    if (!x)
        return false;
    memcpy(x, trainer->weights.values, count * sizeof *x);
    lbfgs_parameter_t parameters;
    lbfgs_parameter_init(&parameters);
    parameters.epsilon = 1e-10;
    search_state search = {.trainer = trainer, .scratch = scratch, .error = error};
    const int outcome = lbfgs((int)count, x, NULL, evaluate, report, &search, &parameters);
    lbfgs_free(x);
    if (outcome == LBFGSERR_OUTOFMEMORY)
        return sfe_fail_memory(error);
    /* With a float objective, the line search gives up right beside the optimum. */
    if (!search.failed && !trainer->stop_reason)
        trainer->stop_reason = outcome < 0 ? "no further progress" : "converged";
    return !search.failed;
}
