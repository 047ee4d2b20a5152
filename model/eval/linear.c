/* liblinear holds a value in 16 bytes, so it is only ever given one pair of classes at a time. */
#include "model/eval/svm.h"

#include "common/parallel.h"
#include "common/random.h"
#include "model/train/blas.h"

#include <cblas.h>
#include <lapacke.h>
#include <linear.h>
#include <stdlib.h>
#include <string.h>

/* With many threads, fewer are used rather than go past this. */
static const size_t max_node_bytes = (size_t)4 << 30;

/* liblinear's dual solver shuffles with rand(), and takes no seed or generator. One shared sequence
 * would make results depend on the threads, a lock would leave only one of them working, and its
 * primal solver gives other classifiers. So this takes libc's place in the program: inside `solve`
 * a thread has a sequence of its own, and any other caller gets what glibc would give. */
static _Thread_local sfe_random *shuffling;

int rand(void) {
    return (int)(shuffling ? (long)(sfe_random_bits(shuffling) >> 33) : random());
}

typedef struct {
    const sfe_svm_problem *problem;
    const size_t *starts;
    sfe_classifier *classifiers;
    sfe_buffer memory[SFE_MAX_THREADS];
} fitting;

/* Two classes. When they have fewer segments than a vector has values, liblinear is given the rows
 * of L, where L L' = X X'. Those have the same inner products as the vectors X, so they make the
 * same SVM, in a fraction of the time. */
typedef struct {
    size_t count, width;
    float *vectors; /* X: standardised, each ending with a 1 whose weight is the bias */
    float *factor;  /* L */
    bool is_factorised;
    float *solution; /* room for `width`, twice */
    struct feature_node *nodes;
    struct problem given;
} pair;

static size_t bytes_for(const sfe_svm_problem *problem, size_t rows) {
    const size_t width = problem->width + 2;
    return (rows + 2) * width * (sizeof(struct feature_node) + sizeof(float)) +
           (rows < width ? rows * rows * sizeof(float) : 0) +
           rows * (sizeof(void *) + sizeof(double));
}

static pair lay_out(void *memory, size_t count, size_t width) {
    pair p = {
        .count = count, .width = width, .nodes = memory, .given = {.l = (int)count, .bias = -1}};
    p.given.y = (double *)(p.nodes + count * (width + 1));
    p.given.x = (struct feature_node **)(p.given.y + count);
    p.vectors = (float *)(p.given.x + count);
    p.solution = p.vectors + count * width;
    p.factor = p.solution + 2 * width;
    p.is_factorised = count < width;
    return p;
}

static void factorise(pair *p) {
    const int count = (int)p->count, width = (int)p->width;
    sfe_blas_enter();
    cblas_ssyrk(CblasRowMajor, CblasLower, CblasNoTrans, count, width, 1, p->vectors, width, 0,
                p->factor, count);
    for (size_t i = 0; i < p->count; i++) /* It must stay definite when segments repeat. */
        p->factor[i * p->count + i] += 1e-3f;
    /* The upper triangle by columns is the lower one by rows. */
    const int status = LAPACKE_spotrf_work(LAPACK_COL_MAJOR, 'U', count, p->factor, count);
    sfe_blas_leave();
    p->is_factorised = status == 0;
}

static void fill_nodes(pair *p) {
    struct feature_node *node = p->nodes;
    p->given.n = (int)(p->is_factorised ? p->count : p->width);
    for (size_t i = 0; i < p->count; i++) {
        const float *row = p->is_factorised ? p->factor + i * p->count : p->vectors + i * p->width;
        p->given.x[i] = node;
        for (size_t k = 0; k < (p->is_factorised ? i + 1 : p->width); k++)
            *node++ = (struct feature_node){.index = (int)k + 1, .value = row[k]};
        node++->index = -1;
    }
}

static void solve(const pair *p, double cost, float *weights, float *bias) {
    struct parameter parameters = {.solver_type = L2R_L2LOSS_SVC_DUAL, .eps = 0.1, .C = cost};
#if LIBLINEAR_VERSION >= 240
    parameters.regularize_bias = 1;
#endif
    const int count = (int)p->count, width = (int)p->width;
    shuffling = &(sfe_random){.state = 1};
    struct model *model = train(&p->given, &parameters);
    shuffling = NULL;
    float *found = p->is_factorised ? p->solution + width : p->solution;
    for (int k = 0; k < p->given.n; k++)
        found[k] = (float)model->w[k];
    free_and_destroy_model(&model);
    if (p->is_factorised) { /* Weights v on the rows of L are X' L'^-1 v on the vectors. */
        sfe_blas_enter();
        cblas_strsv(CblasRowMajor, CblasLower, CblasTrans, CblasNonUnit, count, p->factor, count,
                    found, 1);
        cblas_sgemv(CblasRowMajor, CblasTrans, count, width, 1, p->vectors, width, found, 1, 0,
                    p->solution, 1);
        sfe_blas_leave();
    }
    memcpy(weights, p->solution, (p->width - 1) * sizeof *weights);
    *bias = p->solution[width - 1];
}

static bool fit_pair(void *user, size_t worker, size_t index, sfe_error *error) {
    fitting *job = user;
    const sfe_svm_problem *problem = job->problem;
    const size_t width = problem->width;
    const size_t a = index / problem->class_count, b = index % problem->class_count;
    const size_t firsts = job->starts[a + 1] - job->starts[a];
    const size_t count = firsts + job->starts[b + 1] - job->starts[b];
    if (a >= b || firsts == 0 || firsts == count)
        return true;
    /* OpenBLAS's bits can depend on alignment, so that must not depend on the worker. */
    char *memory = sfe_buffer_room(&job->memory[worker], bytes_for(problem, count) + 64, error);
    if (!memory)
        return false;
    if (!sfe_monitor_check_cancel(problem->monitor, error))
        return false;
    const size_t padding = sfe_round_up((uintptr_t)memory, 64) - (uintptr_t)memory;
    pair p = lay_out(memory + padding, count, width + 1);
    for (size_t i = 0; i < count; i++) {
        const size_t row =
            problem->rows[i < firsts ? job->starts[a] + i : job->starts[b] + i - firsts];
        sfe_classifier_standardise(job->classifiers, problem->vectors + row * width,
                                   p.vectors + i * p.width);
        p.vectors[i * p.width + width] = 1;
        p.given.y[i] = i < firsts ? 1 : -1;
    }
    if (p.is_factorised)
        factorise(&p);
    fill_nodes(&p);
    const size_t at = sfe_pair_index(problem->class_count, a, b);
    for (size_t i = 0; i < problem->cost_count; i++)
        solve(&p, problem->costs[i], job->classifiers[i].weights + at * width,
              job->classifiers[i].bias + at);
    return true;
}

bool sfe_svm_fit_linear(const sfe_svm_problem *problem, const size_t *starts,
                        sfe_classifier *classifiers, sfe_error *error) {
    fitting job = {.problem = problem, .starts = starts, .classifiers = classifiers};
    size_t largest = 1;
    for (size_t c = 0; c < problem->class_count; c++)
        largest = sfe_max(largest, starts[c + 1] - starts[c]);
    const size_t threads =
        sfe_min(problem->threads, max_node_bytes / bytes_for(problem, 2 * largest));
    set_print_string_function(sfe_svm_discard_output);
    const bool ok = sfe_parallel(threads, problem->class_count * problem->class_count, fit_pair,
                                 NULL, &job, error);
    for (size_t i = 0; i < SFE_MAX_THREADS; i++)
        sfe_buffer_free(&job.memory[i]);
    return ok;
}
