/* L-BFGS, through liblbfgs. */
#include "model/train/layer_trainer.h"

#include <lbfgs.h>
#include <math.h>
#include <string.h>

typedef struct {
    sfe_layer_trainer *trainer;
    sfe_error *error;
    bool failed;
} search;

static double evaluate(void *user, const double *x, double *gradient, int count, double step) {
    (void)step;
    search *s = user;
    const sfe_layer_trainer *trainer = s->trainer;
    const sfe_matrix weights = {
        .rows = trainer->weights.rows, .columns = trainer->weights.columns, .values = (double *)x};
    double value = NAN;
    if (!s->failed)
        s->failed =
            !trainer->recipe->learner->objective(trainer, weights, &value, gradient, s->error);
    if (!s->failed && !isfinite(value)) {
        sfe_error_set(s->error, SFE_E_DATA, "training diverged: the objective is not finite");
        s->failed = true;
    }
    if (!s->failed)
        return value;
    /* This callback cannot cancel, but a zero gradient ends the search at once. */
    memset(gradient, 0, (size_t)count * sizeof *gradient);
    return 0;
}

static int report(void *user, const double *x, const double *gradient, double value, double x_norm,
                  double gradient_norm, double step, int count, int iteration, int evaluations) {
    (void)gradient, (void)x_norm, (void)gradient_norm, (void)step, (void)iteration,
        (void)evaluations;
    search *s = user;
    if (s->failed)
        return 1;
    memcpy(s->trainer->weights.values, x, (size_t)count * sizeof *x);
    s->failed = !sfe_trainer_record(s->trainer, value, s->error);
    return s->failed || s->trainer->stop_reason;
}

bool sfe_lbfgs_learn(sfe_layer_trainer *trainer, sfe_error *error) {
    /* The search moves a copy, so that the trainer only ever holds accepted points. */
    const size_t count = sfe_matrix_size(trainer->weights);
    double *x = sfe_allocated(lbfgs_malloc((int)count), error);
    if (!x)
        return false;
    memcpy(x, trainer->weights.values, count * sizeof *x);
    lbfgs_parameter_t parameters;
    lbfgs_parameter_init(&parameters);
    parameters.epsilon = 1e-10;
    search s = {.trainer = trainer, .error = error};
    const int outcome = lbfgs((int)count, x, NULL, evaluate, report, &s, &parameters);
    lbfgs_free(x);
    if (outcome == LBFGSERR_OUTOFMEMORY)
        return sfe_fail_memory(error);
    /* With a float objective, the line search gives up right beside the optimum. */
    if (!s.failed && !trainer->stop_reason)
        trainer->stop_reason = outcome < 0 ? "no further progress" : "converged";
    return !s.failed;
}
