#include "model/eval/evaluate.h"

#include "common/parallel.h"
#include "common/random.h"
#include "common/text.h"
#include "model/corpus/extraction.h"
#include "model/train/train.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double tried_costs[] = {0.3, 1, 3, 10, 30};
enum { MAX_TUNING_SEGMENTS = 5000 };

typedef struct {
    const sfe_eval_config *config;
    const sfe_feature_set *feature_set;
    sfe_monitor quiet; /* for the parts that would each draw their own progress */
    sfe_extraction extraction;
    float *vectors;
    size_t width;
    size_t *rows; /* room for every segment */
    uint8_t *guesses;
    size_t fold; /* whose test set the model is for; SFE_NO_FOLD for all of them */
    sfe_recognition_score *head, utterances[SFE_MAX_THREADS];
} evaluation;

static bool copy_vectors(void *cursor, const float *rows, size_t count, size_t width,
                         sfe_error *error) {
    (void)error;
    if (count > 0)
        *(float **)cursor = mempcpy(*(float **)cursor, rows, count * width * sizeof *rows);
    return true;
}

static bool pool_utterance(void *user, size_t worker, size_t index, sfe_error *error) {
    (void)worker;
    const evaluation *e = user;
    const sfe_dataset *dataset = &e->config->split->dataset;
    const sfe_utterance *utterance = &dataset->corpus.utterances[index];
    float *cursor = e->vectors + dataset->first_row[index] * e->width;
    return sfe_extraction_run(&e->extraction, utterance, &dataset->labels[index],
                              (sfe_sink){.take = copy_vectors, .user = &cursor}, error);
}

static bool recognise_utterance(void *user, size_t worker, size_t index, sfe_error *error) {
    evaluation *e = user;
    const sfe_split *split = e->config->split;
    const bool is_tested = (e->fold == SFE_NO_FOLD && split->kind != SFE_SPLIT_STANDARD) ||
                           sfe_split_role(split, e->fold, index) == SFE_ROLE_TEST;
    e->utterances[worker] = (sfe_recognition_score){0};
    return !is_tested || sfe_recognition_score_one(e->extraction, &split->dataset, index,
                                                   &e->utterances[worker], error);
}

static bool add_recognition(void *user, size_t worker, size_t index, sfe_error *error) {
    (void)index, (void)error;
    const evaluation *e = user;
    e->head->frames += e->utterances[worker].frames;
    e->head->frames_right += e->utterances[worker].frames_right;
    e->head->phones += e->utterances[worker].phones;
    e->head->phone_errors += e->utterances[worker].phone_errors;
    return true;
}

static bool pool_corpus(evaluation *e, const sfe_model *model, sfe_error *error) {
    const sfe_dataset *dataset = &e->config->split->dataset;
    const size_t threads = e->config->parallel.threads;
    e->extraction =
        (sfe_extraction){.model = model, .options = e->feature_set->options, .monitor = &e->quiet};
    e->width = sfe_segment_pool_width(sfe_options_width(&e->feature_set->options, model));
    free(e->vectors);
    e->vectors = calloc(sfe_dataset_rows(dataset), e->width * sizeof(float));
    if (!e->vectors)
        return sfe_fail_memory(error);
    bool ok = false;
    if (!sfe_extraction_measure(&e->extraction, &dataset->corpus, threads, error))
        goto done;
    if (!sfe_parallel(threads, dataset->corpus.count, pool_utterance, NULL, e, error))
        goto done;
    e->quiet.warn = NULL; /* the same recordings would only warn again */
    ok = !e->feature_set->scores_head || !sfe_recognition_suits(&model->head, dataset) ||
         sfe_parallel(threads, dataset->corpus.count, recognise_utterance, add_recognition, e,
                      error);
done:
    sfe_extraction_free(&e->extraction);
    return ok;
}

static bool refit_and_pool(evaluation *e, size_t fold, sfe_error *error) {
    const sfe_dataset *dataset = &e->config->split->dataset;
    sfe_parallel_context parallel = e->config->parallel;
    parallel.monitor = (sfe_monitor){.stop = e->quiet.stop};
    bool *keep = calloc(dataset->corpus.count, sizeof *keep);
    if (!keep)
        return sfe_fail_memory(error);
    for (size_t i = 0; i < dataset->corpus.count; i++)
        keep[i] = sfe_split_role(e->config->split, fold, i) & sfe_split_fitted(e->config->split);
    sfe_corpus corpus = {0};
    sfe_model *model = NULL;
    bool ok = false;
    if (!sfe_corpus_subset(&corpus, &dataset->corpus, keep, error))
        goto done;
    model = sfe_train(e->feature_set->refit, &corpus, &parallel, error);
    if (!model)
        goto done;
    e->fold = fold;
    ok = pool_corpus(e, model, error);
done:
    sfe_model_free(model);
    sfe_corpus_free(&corpus);
    free(keep);
    return ok;
}

/* Puts the segments that have these roles in `rows`, and returns how many there are. If that is
 * more than `limit`, the first `limit` are a random sample. */
static size_t select_rows(const evaluation *e, size_t fold, unsigned roles, size_t limit) {
    const sfe_dataset *dataset = &e->config->split->dataset;
    size_t count = 0;
    for (size_t i = 0; i < dataset->corpus.count; i++)
        if (sfe_split_role(e->config->split, fold, i) & roles)
            for (size_t row = dataset->first_row[i]; row < dataset->first_row[i + 1]; row++)
                e->rows[count++] = row;
    sfe_random random = {.state = 1};
    for (size_t i = limit; i < count; i++) {
        const size_t place = sfe_random_bits(&random) % (i + 1);
        if (place < limit)
            e->rows[place] = e->rows[i];
    }
    return count;
}

static bool fit(const evaluation *e, size_t count, const double *costs, size_t cost_count,
                sfe_classifier *classifiers, sfe_error *error) {
    const sfe_eval_config *config = e->config;
    const sfe_svm_problem problem = {
        .kernel = config->kernel,
        .vectors = e->vectors,
        .classes = config->split->dataset.classes,
        .width = e->width,
        .class_count = config->split->dataset.trained.count,
        .rows = e->rows,
        .count = count,
        .costs = costs,
        .cost_count = cost_count,
        .threads = config->parallel.threads,
        .monitor = &e->quiet,
    };
    return sfe_svm_fit(&problem, classifiers, error);
}

/* Classifies the first `count` rows, and adds to `right` and, if it is given, to the score. */
static bool score_rows(const evaluation *e, const sfe_classifier *classifier, size_t count,
                       size_t *right, sfe_score *score, sfe_error *error) {
    const sfe_dataset *dataset = &e->config->split->dataset;
    if (!sfe_classifier_predict(classifier, e->vectors, e->rows, count, e->config->parallel.threads,
                                e->guesses, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        const uint8_t truth = dataset->scored_as[dataset->classes[e->rows[i]]],
                      guess = dataset->scored_as[e->guesses[i]];
        *right += truth == guess;
        if (score)
            score->confusion[truth][guess]++;
    }
    return true;
}

/* Tunes on a sample, to bound the time. The best C falls about as the root of the data's size, so
 * it is scaled to the `final_count` segments that it is for. */
static bool tune(const evaluation *e, size_t fold, size_t final_count, double *cost,
                 sfe_error *error) {
    const size_t limit = sfe_min(MAX_TUNING_SEGMENTS, e->config->max_segments);
    const size_t used = sfe_min(select_rows(e, fold, SFE_ROLE_TRAIN, limit), limit);
    *cost = 1;
    if (used == 0) /* a corpus too small to spare anything for tuning */
        return true;
    sfe_classifier *tried = calloc(SFE_COUNT(tried_costs), sizeof *tried);
    if (!tried)
        return sfe_fail_memory(error);
    bool ok = false;
    if (!fit(e, used, tried_costs, SFE_COUNT(tried_costs), tried, error))
        goto done;
    const size_t count = select_rows(e, fold, SFE_ROLE_DEV, SIZE_MAX);
    size_t best = 0;
    for (size_t i = 0; i < SFE_COUNT(tried_costs); i++) {
        size_t right = 0;
        if (!score_rows(e, &tried[i], count, &right, NULL, error))
            goto done;
        if (i == 0 || right > best) {
            best = right;
            *cost = tried_costs[i] * sqrt((double)used / (double)final_count);
        }
    }
    ok = true;
done:
    for (size_t i = 0; i < SFE_COUNT(tried_costs); i++)
        sfe_classifier_free(&tried[i]);
    free(tried);
    return ok;
}

static bool fit_fold(const evaluation *e, size_t fold, double *cost, sfe_classifier *classifier,
                     sfe_error *error) {
    const unsigned roles = sfe_split_fitted(e->config->split);
    const size_t limit = e->config->max_segments,
                 count = sfe_min(select_rows(e, fold, roles, limit), limit);
    *cost = e->config->cost;
    if (*cost == 0 && !tune(e, fold, count, cost, error))
        return false;
    select_rows(e, fold, roles, limit);
    return fit(e, count, cost, 1, classifier, error);
}

static bool run_folds(evaluation *e, sfe_score *score, sfe_classifier *classifier,
                      sfe_error *error) {
    const size_t folds = e->config->split->folds;
    for (size_t fold = 0; fold < folds; fold++) {
        sfe_monitor_progress(&e->config->parallel.monitor, e->feature_set->name, fold, folds);
        sfe_classifier_free(classifier);
        if (e->feature_set->refit && !refit_and_pool(e, fold, error))
            return false;
        if (!e->vectors && !pool_corpus(e, e->feature_set->model, error))
            return false;
        if (!fit_fold(e, fold, &score->costs[fold], classifier, error))
            return false;
        const size_t count = select_rows(e, fold, SFE_ROLE_TEST, SIZE_MAX);
        if (!score_rows(e, classifier, count, &score->right, score, error))
            return false;
        score->total += count;
    }
    score->width = e->width;
    if (score->total == 0)
        return sfe_fail(error, SFE_E_DATA, "there are no segments to test on");
    return true;
}

bool sfe_evaluate(const sfe_eval_config *config, const sfe_feature_set *feature_set,
                  sfe_score *score, sfe_classifier *classifier, sfe_error *error) {
    const size_t rows = sfe_dataset_rows(&config->split->dataset);
    evaluation e = {.config = config,
                    .feature_set = feature_set,
                    .quiet = config->parallel.monitor,
                    .rows = calloc(rows, sizeof(size_t)),
                    .guesses = malloc(rows),
                    .fold = SFE_NO_FOLD,
                    .head = &score->head};
    e.quiet.progress = NULL;
    sfe_classifier own = {0};
    bool ok = false;
    if (!sfe_allocated(e.rows, error) || !sfe_allocated(e.guesses, error))
        goto done;
    if (!run_folds(&e, score, classifier ? classifier : &own, error))
        goto done;
    if (feature_set->scores_head && feature_set->model->head.phones > 0 && score->head.frames == 0)
        sfe_monitor_inform(&e.quiet,
                           "no phone error rate: over a tenth of the labels are not among "
                           "the model's phones, which 'sparsefeat info' lists");
    if (classifier && config->split->kind != SFE_SPLIT_STANDARD) {
        sfe_classifier_free(classifier);
        if (!fit_fold(&e, SFE_NO_FOLD, &(double){0}, classifier, error))
            goto done;
    }
    ok = true;
done:
    sfe_classifier_free(&own);
    free(e.vectors);
    free(e.rows);
    free(e.guesses);
    return ok;
}

void sfe_score_interval(const sfe_score *score, double *low, double *high) {
    const double z = 1.959964, n = (double)score->total, right = (double)score->right;
    const double centre = right + z * z / 2, margin = z * sqrt(right * (n - right) / n + z * z / 4);
    *low = (centre - margin) / (n + z * z);
    *high = (centre + margin) / (n + z * z);
}
