/* The sequence trainer's loss against plain double-precision maths, and its gradient, through time,
 * against finite differences of that. */
#include "model/train/sequence/backward.h"
#include "model/train/sequence/objective.h"
#include "model/train/sequence/store.h"
#include "tests/support/check.h"

enum { INPUTS = 11, LAYERS = 5, STATES = 9, CHUNKS = 2, WIDEST = 49, ROWS = SFE_CHUNK_ROWS };

/* It has a delay with no residual, two with one, the longest delay, and a layer with none. */
static const sfe_network_shape shape = {.inputs = INPUTS,
                                        .layers = LAYERS,
                                        .outputs = STATES,
                                        .features = {WIDEST, 5, 5, 5, 20},
                                        .delays = {0, 3, 8, SFE_MAX_DELAY, 0}};

typedef double block[ROWS][WIDEST];

typedef struct {
    sfe_arena arena;
    sfe_network network;
    sfe_chunk chunks[CHUNKS];
    uint16_t targets[CHUNKS][ROWS];
    double *weights;
    block earlier[CHUNKS][LAYERS]; /* v of the chunk before, which counts as constant */
    block u[LAYERS + 1], v[LAYERS];
} problem;

static void add_split(const sfe_linear *linear, const double *weights, const double *v, double *u) {
    for (size_t k = 0; k < linear->inputs / 2; k++)
        for (size_t j = 0; j < linear->outputs; j++)
            u[j] += weights[(2 * k + (v[k] < 0)) * linear->stride + j] * fabs(v[k]);
}

static void respond_to_row(problem *p, size_t c, size_t m, size_t i) {
    const sfe_linear *linear = &p->network.linears[m];
    const double *weights = p->weights + linear->offset;
    const size_t delay = m < LAYERS ? shape.delays[m] : 0, lag = delay * SFE_CHUNK_LANES;
    const bool adds = delay && shape.features[m] == shape.features[m - 1];
    double *u = p->u[m][i];
    for (size_t j = 0; j < linear->outputs; j++) {
        u[j] = weights[(delay ? 2 : 1) * linear->inputs * linear->stride + j];
        u[j] += adds ? p->v[m - 1][i][j] : 0;
        for (size_t k = 0; m == 0 && k < INPUTS; k++)
            u[j] += weights[k * linear->stride + j] *
                    p->chunks[c].windows[i * p->network.window_stride + k];
    }
    if (m > 0)
        add_split(linear, weights, p->v[m - 1][i], u);
    if (delay)
        add_split(linear, weights + linear->inputs * linear->stride,
                  i >= lag ? p->v[m - 1][i - lag] : p->earlier[c][m - 1][ROWS + i - lag], u);
}

static void respond(problem *p, size_t c, size_t last) {
    for (size_t m = 0; m <= last; m++) {
        const size_t count = p->network.linears[m].outputs;
        for (size_t i = 0; i < ROWS; i++) {
            respond_to_row(p, c, m, i);
            double squares = 1e-8;
            for (size_t j = 0; j < count; j++)
                squares += p->u[m][i][j] * p->u[m][i][j];
            for (size_t j = 0; m < LAYERS && j < count; j++)
                p->v[m][i][j] = p->u[m][i][j] * sqrt((double)count / squares);
        }
    }
}

static double sparse_filtering(block z, size_t columns) {
    double squares[WIDEST] = {0}, total = 0;
    for (size_t i = 0; i < ROWS; i++)
        for (size_t j = 0; j < columns; j++)
            squares[j] += z[i][j] * z[i][j] + 1e-8;
    for (size_t i = 0; i < ROWS; i++) {
        double l1 = 0, l2 = 0;
        for (size_t j = 0; j < columns; j++) {
            const double f = sqrt((z[i][j] * z[i][j] + 1e-8) / squares[j]);
            l1 += f;
            l2 += f * f;
        }
        total += l1 / sqrt(l2);
    }
    return total;
}

static double cross_entropy(const double *scores, uint16_t target) {
    double total = 0;
    for (size_t s = 0; s < STATES; s++)
        total += exp(scores[s]);
    return target == SFE_NO_TARGET ? 0 : log(total) - scores[target];
}

static double plain_loss(problem *p, sfe_objective objective) {
    const size_t top = sfe_min(objective.last, LAYERS - 1), columns = shape.features[top];
    double loss = 0;
    for (size_t c = 0; c < CHUNKS; c++) {
        respond(p, c, objective.last);
        for (size_t i = 0; objective.last == LAYERS && i < ROWS; i++)
            loss += cross_entropy(p->u[LAYERS][i], p->targets[c][i]);
        loss += objective.sparsity / sqrt((double)columns) * sparse_filtering(p->u[top], columns);
    }
    return loss;
}

static size_t weight_count(const sfe_linear *linear) {
    return (sfe_linear_rows(linear) + 1) * linear->outputs;
}

static size_t index_of(const sfe_linear *linear, size_t weight) {
    return linear->offset + weight / linear->outputs * linear->stride + weight % linear->outputs;
}

static void draw_chunk(problem *p, size_t c, sfe_random *random) {
    for (size_t i = 0; i < ROWS; i++) {
        p->targets[c][i] = pick(random, 10) ? (uint16_t)pick(random, STATES) : SFE_NO_TARGET;
        for (size_t k = 0; k < INPUTS; k++)
            p->chunks[c].windows[i * p->network.window_stride + k] =
                (float)sfe_random_normal(random);
    }
}

/* Both chunks have been run before. The first goes on from there, and the second restarts. */
static void open_problem(problem *p) {
    sfe_random random = {.state = 3};
    sfe_error error;
    require(sfe_network_open(&p->network, &p->arena, &shape, &error));
    p->weights = sfe_arena_allocate(&p->arena, p->network.size, sizeof *p->weights);
    for (size_t c = 0; c < CHUNKS; c++)
        sfe_chunk_open(&p->chunks[c], &p->arena, &p->network);
    require(sfe_arena_check(&p->arena, &error));
    for (const sfe_linear *linear = p->network.linears; linear <= p->network.linears + LAYERS;
         linear++) {
        for (size_t i = 0; i < weight_count(linear); i++) {
            const size_t index = index_of(linear, i);
            p->weights[index] = p->network.weights[index] =
                (float)(0.3 * sfe_random_normal(&random));
        }
    }
    for (size_t c = 0; c < CHUNKS; c++) {
        draw_chunk(p, c, &random);
        sfe_network_forward(&p->network, LAYERS, &p->chunks[c]);
    }
    respond(p, 0, LAYERS);
    memcpy(p->earlier[0], p->v, sizeof p->v);
    sfe_chunk_restart(&p->chunks[1], &p->network);
    for (size_t c = 0; c < CHUNKS; c++)
        draw_chunk(p, c, &random);
}

static double finite_difference(problem *p, sfe_objective objective, size_t index) {
    const double weight = p->weights[index], step = 1e-7;
    p->weights[index] = weight + step;
    const double above = plain_loss(p, objective);
    p->weights[index] = weight - step;
    const double below = plain_loss(p, objective);
    p->weights[index] = weight;
    return (above - below) / (2 * step);
}

static void check(sfe_objective objective) {
    problem *p = calloc(1, sizeof *p);
    require(p);
    open_problem(p);
    float *gradient = sfe_arena_allocate(&p->arena, p->network.size, sizeof(float));
    float *scratch = sfe_arena_allocate(&p->arena, ROWS * p->network.widest_stride, sizeof(float));
    require(gradient && scratch);
    double loss = 0;
    for (size_t c = 0; c < CHUNKS; c++) {
        const sfe_losses losses =
            sfe_objective_pass(objective, &p->network, &p->chunks[c], p->targets[c], scratch);
        loss += losses.cross_entropy + losses.sparse_filtering;
    }
    assert_near(loss, plain_loss(p, objective), 1e-5 * loss);

    for (size_t m = objective.first; m <= objective.last; m++) {
        const sfe_linear *linear = &p->network.linears[m];
        double largest = 0;
        for (size_t part = 0; part < sfe_linear_parts(linear); part++)
            sfe_network_gradient(&p->network, p->chunks, CHUNKS, m, part, gradient);
        /* Counting from the end takes in the bias. */
        for (size_t i = 0; i < weight_count(linear); i += linear->outputs + 2) {
            const size_t index = index_of(linear, weight_count(linear) - 1 - i);
            const double wanted = finite_difference(p, objective, index);
            assert_near(gradient[index], wanted, 3e-4 * (1 + fabs(wanted)));
            largest = fmax(largest, fabs(wanted));
        }
        assert_true(largest > 0.1);
    }
    sfe_arena_free(&p->arena);
    free(p);
}

TEST(the_whole_network) {
    check((sfe_objective){.last = LAYERS, .sparsity = 2});
}

TEST(each_layer_alone_and_the_head_alone) {
    for (size_t m = 0; m <= LAYERS; m++)
        check((sfe_objective){.first = m, .last = m, .sparsity = m < LAYERS ? 3 : 0});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_whole_network),
        cmocka_unit_test(each_layer_alone_and_the_head_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
