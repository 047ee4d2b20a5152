#include "model/eval/evaluate.h"

#include "common/parallel.h"
#include "common/random.h"
#include "model/train/train.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double tried_costs[] = {0.3, 1, 3, 10, 30};
enum { MAX_TUNING_SEGMENTS = 5000 };

/* sfe_evaluate frees whatever is left in it, so any step may return early. */
typedef struct {
    const sfe_eval_config *config;
    const sfe_split *split;
    const sfe_feature_set *feature_set;
    sfe_score *score;
    sfe_monitor quiet; /* for the parts that would each draw their own progress */
    sfe_extraction extraction;
    size_t fold;        /* whose test set the model is for; SFE_NO_FOLD for all of them */
    float *vectors;     /* one for each segment */
    size_t *rows;       /* the segments that are selected */
    uint8_t *predicted; /* the class of each of those */
    sfe_classifier classifiers[SFE_COUNT(tried_costs)]; /* of the latest fit, one for each cost */
} evaluation;

static bool copy_vectors(void *cursor, const float *rows, size_t count, size_t width,
                         sfe_error *error SFE_UNUSED) {
    if (count > 0)
        *(float **)cursor = mempcpy(*(float **)cursor, rows, count * width * sizeof *rows);
    return true;
}

static bool pool_utterance(void *user, size_t worker SFE_UNUSED, size_t index, sfe_error *error) {
    const evaluation *e = user;
    const sfe_dataset *dataset = &e->split->dataset;
    const sfe_utterance *utterance = &dataset->corpus.utterances[index];
    float *cursor = e->vectors + dataset->first_row[index] * e->score->width;
    return sfe_extraction_pool(&e->extraction, utterance, &dataset->labels[index],
                               (sfe_sink){.take = copy_vectors, .user = &cursor}, error);
}

static bool recognise_utterance(void *user, size_t worker SFE_UNUSED, size_t index,
                                sfe_error *error) {
    const evaluation *e = user;
    const sfe_split *split = e->split;
    const bool tests_all = e->fold == SFE_NO_FOLD && split->kind != SFE_SPLIT_STANDARD;
    const bool is_tested = tests_all || sfe_split_role(split, e->fold, index) == SFE_ROLE_TEST;
    return !is_tested ||
           sfe_recognition_score_one(e->extraction, &split->dataset, index, &e->score->head, error);
}

static bool pool_corpus(evaluation *e, const sfe_model *model, sfe_error *error) {
    const sfe_dataset *dataset = &e->split->dataset;
    const size_t threads = e->config->parallel.threads;
    sfe_extraction_free(&e->extraction);
    e->extraction =
        (sfe_extraction){.model = model, .options = e->feature_set->options, .monitor = &e->quiet};
    e->score->width = sfe_segment_pool_width(sfe_options_width(&e->feature_set->options, model));
    free(e->vectors);
    e->vectors = calloc(sfe_dataset_rows(dataset), e->score->width * sizeof(float));
    if (!e->vectors)
        return sfe_fail_memory(error);
    if (!sfe_extraction_measure(&e->extraction, &dataset->corpus, NULL, threads, error))
        return false;
    if (!sfe_parallel(threads, dataset->corpus.count, pool_utterance, NULL, e, error))
        return false;
    e->quiet.warn = NULL; /* The same recordings would only warn again. */
    if (!e->feature_set->scores_head || !sfe_recognition_suits(&model->head, dataset))
        return true;
    return sfe_parallel(threads, dataset->corpus.count, recognise_utterance, NULL, e, error);
}

static bool refit_and_pool(evaluation *e, size_t fold, sfe_error *error) {
    const sfe_corpus *all = &e->split->dataset.corpus;
    sfe_parallel_context parallel = e->config->parallel;
    parallel.monitor = (sfe_monitor){.stop = e->quiet.stop};
    bool *keep = calloc(all->count, sizeof *keep);
    if (!keep)
        return sfe_fail_memory(error);
    for (size_t i = 0; i < all->count; i++)
        keep[i] = sfe_split_role(e->split, fold, i) & sfe_split_fitted(e->split);
    sfe_corpus corpus = {0};
    sfe_model *model = NULL;
    if (sfe_corpus_subset(&corpus, all, keep, error))
        model = sfe_train(e->feature_set->refit, &corpus, &parallel, error);
    e->fold = fold;
    const bool ok = model && pool_corpus(e, model, error);
    sfe_model_free(model);
    sfe_corpus_free(&corpus);
    free(keep);
    return ok;
}

/* Puts the segments that have these roles in `rows`, and returns how many there are. Of more than
 * `limit`, it takes a random sample. */
static size_t select_rows(const evaluation *e, size_t fold, unsigned roles, size_t limit) {
    const sfe_dataset *dataset = &e->split->dataset;
    size_t count = 0;
    for (size_t i = 0; i < dataset->corpus.count; i++)
        if (sfe_split_role(e->split, fold, i) & roles)
            for (size_t row = dataset->first_row[i]; row < dataset->first_row[i + 1]; row++)
                e->rows[count++] = row;
    sfe_random random = {.state = 1};
    for (size_t i = limit; i < count; i++) {
        const size_t place = sfe_random_bits(&random) % (i + 1);
        if (place < limit)
            e->rows[place] = e->rows[i];
    }
    return sfe_min(count, limit);
}

static void free_classifiers(evaluation *e) {
    for (size_t i = 0; i < SFE_COUNT(e->classifiers); i++)
        sfe_classifier_free(&e->classifiers[i]);
}

/* Fits a classifier for each cost to the `count` selected segments. */
static bool fit(evaluation *e, size_t count, const double *costs, size_t cost_count,
                sfe_error *error) {
    const sfe_svm_problem problem = {
        .kernel = e->config->kernel,
        .vectors = e->vectors,
        .classes = e->split->dataset.classes,
        .width = e->score->width,
        .class_count = e->split->dataset.trained.count,
        .rows = e->rows,
        .count = count,
        .costs = costs,
        .cost_count = cost_count,
        .threads = e->config->parallel.threads,
        .monitor = &e->quiet,
    };
    free_classifiers(e);
    return sfe_svm_fit(&problem, e->classifiers, error);
}

/* Classifies the `count` selected segments, and adds to `right` and, if it is given, to the
 * score's confusions. */
static bool score_rows(const evaluation *e, const sfe_classifier *classifier, size_t count,
                       size_t *right, sfe_score *score, sfe_error *error) {
    const sfe_dataset *dataset = &e->split->dataset;
    const size_t threads = e->config->parallel.threads;
    if (!sfe_classifier_predict(classifier, e->vectors, e->rows, count, threads, e->predicted,
                                error))
        return false;
    for (size_t i = 0; i < count; i++) {
        const uint8_t truth = dataset->scored_as[dataset->classes[e->rows[i]]];
        const uint8_t predicted = dataset->scored_as[e->predicted[i]];
        *right += truth == predicted;
        if (score)
            score->confusion[truth][predicted]++;
    }
    return true;
}

/* Tunes on a sample, to bound the time. The best C falls about as the root of the data's size, so
 * it is scaled to the `final_count` segments that it is for. */
static bool tune(evaluation *e, size_t fold, size_t final_count, double *cost, sfe_error *error) {
    const size_t limit = sfe_min(MAX_TUNING_SEGMENTS, e->config->max_segments);
    const size_t used = select_rows(e, fold, SFE_ROLE_TRAIN, limit);
    *cost = 1;
    if (used == 0) /* The corpus is too small to spare anything for tuning. */
        return true;
    if (!fit(e, used, tried_costs, SFE_COUNT(tried_costs), error))
        return false;
    const size_t count = select_rows(e, fold, SFE_ROLE_DEV, SIZE_MAX);
    for (size_t i = 0, best = 0; i < SFE_COUNT(tried_costs); i++) {
        size_t right = 0;
        if (!score_rows(e, &e->classifiers[i], count, &right, NULL, error))
            return false;
        if (i == 0 || right > best) {
            best = right;
            *cost = tried_costs[i] * sqrt((double)used / (double)final_count);
        }
    }
    return true;
}

/* The result is the first of the evaluation's classifiers. */
static bool fit_fold(evaluation *e, size_t fold, double *cost, sfe_error *error) {
    const unsigned roles = sfe_split_fitted(e->split);
    const size_t limit = e->config->max_segments;
    *cost = e->config->cost;
    if (*cost == 0 && !tune(e, fold, select_rows(e, fold, roles, limit), cost, error))
        return false;
    return fit(e, select_rows(e, fold, roles, limit), cost, 1, error);
}

static bool run_fold(evaluation *e, size_t fold, sfe_error *error) {
    sfe_score *score = e->score;
    sfe_monitor_progress(&e->config->parallel.monitor, e->feature_set->name, fold, e->split->folds);
    if (e->feature_set->refit && !refit_and_pool(e, fold, error))
        return false;
    if (!e->vectors && !pool_corpus(e, e->feature_set->model, error))
        return false;
    if (!fit_fold(e, fold, &score->costs[fold], error))
        return false;
    const size_t count = select_rows(e, fold, SFE_ROLE_TEST, SIZE_MAX);
    score->total += count;
    return score_rows(e, e->classifiers, count, &score->right, score, error);
}

static bool run(evaluation *e, sfe_classifier *classifier, sfe_error *error) {
    const sfe_feature_set *set = e->feature_set;
    e->rows = calloc(sfe_dataset_rows(&e->split->dataset), sizeof *e->rows);
    e->predicted = malloc(sfe_dataset_rows(&e->split->dataset));
    if (!e->rows || !e->predicted)
        return sfe_fail_memory(error);
    for (size_t fold = 0; fold < e->split->folds; fold++)
        if (!run_fold(e, fold, error))
            return false;
    if (e->score->total == 0)
        return sfe_fail(error, SFE_E_DATA, "there are no segments to test on");
    if (set->scores_head && set->model->head.phones > 0 && e->score->head.frames == 0)
        sfe_monitor_inform(&e->quiet,
                           "no phone error rate: over a tenth of the labels are not among "
                           "the model's phones, which 'sparsefeat info' lists");
    if (!classifier)
        return true;
    /* The one fold of the standard split has already learned from all the training data. */
    if (e->split->kind != SFE_SPLIT_STANDARD && !fit_fold(e, SFE_NO_FOLD, &(double){0}, error))
        return false;
    *classifier = e->classifiers[0];
    e->classifiers[0] = (sfe_classifier){0};
    return true;
}

bool sfe_evaluate(const sfe_eval_config *config, const sfe_feature_set *feature_set,
                  sfe_score *score, sfe_classifier *classifier, sfe_error *error) {
    evaluation e = {.config = config,
                    .split = config->split,
                    .feature_set = feature_set,
                    .score = score,
                    .quiet = config->parallel.monitor,
                    .fold = SFE_NO_FOLD};
    e.quiet.progress = NULL;
    const bool ok = run(&e, classifier, error);
    free_classifiers(&e);
    sfe_extraction_free(&e.extraction);
    free(e.vectors);
    free(e.rows);
    free(e.predicted);
    return ok;
}

void sfe_score_interval(const sfe_score *score, double *low, double *high) {
    const double z = 1.959964, n = (double)score->total, right = (double)score->right;
    const double centre = right + z * z / 2, margin = z * sqrt(right * (n - right) / n + z * z / 4);
    *low = (centre - margin) / (n + z * z);
    *high = (centre + margin) / (n + z * z);
}
