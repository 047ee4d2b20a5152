/* The supervised network's loss against plain double-precision maths, and its gradient against
 * finite differences of that. */
#include "model/train/supervised/network.h"
#include "tests/support/check.h"

enum { INPUTS = 11, LAYERS = 3, STATES = 9, TILES = 2, WIDEST = 100 };

static const size_t features[LAYERS] = {49, 5, 20}, tile_rows[TILES] = {63, 8};

typedef struct {
    sfe_arena arena;
    sfe_network network;
    sfe_batch_tile tiles[TILES];
    double *weights;
} problem;

/* Leaves the responses of the last linear layer in `u`, and those of the highest layer reached in
 * `top`. */
static void respond(const problem *p, size_t last, const float *window, double *u, double *top) {
    double x[WIDEST] = {0};
    for (size_t k = 0; k < INPUTS; k++)
        x[k] = window[k];
    for (size_t m = 0; m <= last; m++) {
        const sfe_linear *linear = &p->network.linears[m];
        const double *weights = p->weights + linear->offset;
        double squares = 1e-8;
        for (size_t j = 0; j < linear->outputs; j++) {
            u[j] = weights[linear->inputs * linear->stride + j];
            for (size_t k = 0; k < linear->inputs; k++)
                u[j] += weights[k * linear->stride + j] * x[k];
            squares += u[j] * u[j];
        }
        for (size_t j = 0; m < LAYERS && j < linear->outputs; j++) {
            top[j] = u[j];
            x[2 * j] = fmax(u[j], 0) * sqrt((double)linear->outputs / squares);
            x[2 * j + 1] = fmax(-u[j], 0) * sqrt((double)linear->outputs / squares);
        }
    }
}

static double sparse_filtering(double z[][WIDEST], size_t rows, size_t columns) {
    double squares[WIDEST] = {0}, total = 0;
    for (size_t i = 0; i < rows; i++)
        for (size_t j = 0; j < columns; j++)
            squares[j] += z[i][j] * z[i][j] + 1e-8;
    for (size_t i = 0; i < rows; i++) {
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

static double plain_loss(const problem *p, sfe_objective_terms terms) {
    const size_t columns = features[sfe_min(terms.last, LAYERS - 1)];
    double loss = 0;
    for (const sfe_batch_tile *tile = p->tiles; tile < p->tiles + TILES; tile++) {
        double top[SFE_BATCH_TILE_ROWS][WIDEST] = {{0}}, u[WIDEST] = {0};
        for (size_t i = 0; i < tile->rows; i++) {
            respond(p, terms.last, tile->windows + i * p->network.window_stride, u, top[i]);
            double total = 0;
            for (size_t s = 0; s < STATES; s++)
                total += exp(u[s]);
            if (terms.last == LAYERS)
                loss += log(total) - u[tile->states[i]];
        }
        loss += terms.sparsity / sqrt((double)columns) * sparse_filtering(top, tile->rows, columns);
    }
    return loss;
}

static size_t index_of(const sfe_linear *linear, size_t weight) {
    return linear->offset + weight / linear->outputs * linear->stride + weight % linear->outputs;
}

static void open_problem(problem *p) {
    sfe_random random = {.state = 3};
    sfe_error error;
    require(sfe_network_open(&p->network, &p->arena, INPUTS, features, LAYERS, STATES, &error));
    p->weights = calloc(p->network.size, sizeof *p->weights);
    require(p->weights);
    for (const sfe_linear *linear = p->network.linears; linear <= p->network.linears + LAYERS;
         linear++) {
        for (size_t i = 0; i < (linear->inputs + 1) * linear->outputs; i++) {
            const size_t index = index_of(linear, i);
            p->weights[index] = p->network.weights[index] =
                (float)(0.3 * sfe_random_normal(&random));
        }
    }
    for (size_t t = 0; t < TILES; t++) {
        sfe_batch_tile *tile = &p->tiles[t];
        sfe_batch_tile_open(tile, &p->arena, &p->network);
        require(sfe_arena_check(&p->arena, &error));
        tile->rows = tile_rows[t];
        for (size_t i = 0; i < tile->rows; i++) {
            tile->states[i] = (uint16_t)pick(&random, STATES);
            for (size_t k = 0; k < INPUTS; k++)
                tile->windows[i * p->network.window_stride + k] = (float)sfe_random_normal(&random);
        }
    }
}

static double finite_difference(const problem *p, sfe_objective_terms terms, size_t index) {
    const double weight = p->weights[index], step = 1e-7;
    p->weights[index] = weight + step;
    const double above = plain_loss(p, terms);
    p->weights[index] = weight - step;
    const double below = plain_loss(p, terms);
    p->weights[index] = weight;
    return (above - below) / (2 * step);
}

static void check(sfe_objective_terms terms) {
    problem p = {0};
    open_problem(&p);
    double loss = 0, largest = 0;
    for (sfe_batch_tile *tile = p.tiles; tile < p.tiles + TILES; tile++) {
        sfe_network_forward(&p.network, terms, tile);
        sfe_network_backward(&p.network, terms, tile);
        loss += tile->cross_entropy + tile->sparse_filtering;
    }
    assert_near(loss, plain_loss(&p, terms), 1e-5 * loss);

    float *gradient = calloc(p.network.size, sizeof *gradient);
    require(gradient);
    for (size_t m = terms.first; m <= terms.last; m++) {
        const sfe_linear *linear = &p.network.linears[m];
        for (size_t first = 0; first <= linear->inputs; first += SFE_MAX_WEIGHT_ROWS) {
            const size_t count = sfe_min(SFE_MAX_WEIGHT_ROWS, linear->inputs + 1 - first);
            sfe_network_gradient(&p.network, p.tiles, TILES,
                                 (sfe_weight_rows){.linear = m, .first = first, .count = count},
                                 gradient);
        }
        for (size_t i = 0; i < (linear->inputs + 1) * linear->outputs; i += 3) {
            const size_t index = index_of(linear, i);
            const double wanted = finite_difference(&p, terms, index);
            assert_near(gradient[index], wanted, 1e-4 * (1 + fabs(wanted)));
            largest = fmax(largest, fabs(wanted));
        }
    }
    assert_true(largest > 0.1);
    free(gradient);
    free(p.weights);
    sfe_arena_free(&p.arena);
}

TEST(the_whole_network_with_and_without_the_sparse_filtering_cost) {
    check((sfe_objective_terms){.last = LAYERS, .sparsity = 2});
    check((sfe_objective_terms){.last = LAYERS});
}

TEST(each_layer_alone_and_the_head_alone) {
    for (size_t m = 0; m <= LAYERS; m++)
        check((sfe_objective_terms){.first = m, .last = m, .sparsity = m < LAYERS ? 3 : 0});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_whole_network_with_and_without_the_sparse_filtering_cost),
        cmocka_unit_test(each_layer_alone_and_the_head_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
