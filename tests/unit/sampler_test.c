/* Runs, drawn from a store whose targets show where each frame came from. */
#include "model/train/sequence/made_up.h"
#include "model/train/sequence/sampler.h"
#include "tests/support/check.h"

/* Each utterance counts up from the middle state of silence, and then has frames with no target. */
enum { UTTERANCES = 6, FRAMES = 400, LABELLED = 150, SILENCE = 0, LANES = 300 };

typedef struct {
    sfe_model *front;
    sfe_frame_store store, made_up, recorded;
    sfe_partition partition;
    sfe_perturber perturber;
    sfe_sampler sampler;
    sfe_arena arena;
} problem;

static void open_problem(problem *p, bool perturbs) {
    static const float prior[SFE_MAX_CEPSTRA];
    const sfe_frontend frontend = sfe_frontend_defaults();
    sfe_utterance utterances[UTTERANCES] = {{0}};
    const sfe_corpus corpus = {.utterances = utterances, .count = UTTERANCES, .speaker_count = 1};
    sfe_error error;
    p->front = sfe_model_make_frontend_only(&frontend, &error);
    require(p->front && sfe_make_up_sounds(&p->made_up, p->front, 1000, &error));
    p->store.width = p->made_up.width;
    float energies[FRAMES * (SFE_MAX_BANDS + 1)];
    sfe_frame_store_energies(&p->made_up, 0, FRAMES, energies);
    for (size_t u = 0; u < UTTERANCES; u++) {
        require(sfe_frame_store_add(&p->store, energies, FRAMES, &error));
        for (size_t t = 0; t < LABELLED; t++)
            sfe_frame_store_targets(&p->store)[u * FRAMES + t] = (uint16_t)(1 + t);
    }
    require(sfe_partition_make(&p->partition, &p->store, &corpus, 0.01, true,
                               &(sfe_parallel_context){.ranks = 1}, &error));
    p->perturber = (sfe_perturber){.made_up = &p->made_up, .recorded = &p->recorded};
    require(sfe_perturber_open(&p->perturber, &p->arena, p->front, &error));
    p->sampler = (sfe_sampler){.front = p->front,
                               .frontend = &p->front->frontend,
                               .store = &p->store,
                               .set = &p->partition.training,
                               .prior = prior,
                               .perturber = perturbs ? &p->perturber : NULL,
                               .perturbed_share = 1,
                               .silence = SILENCE,
                               .silence_targets = 3,
                               .lanes = LANES,
                               .threads = 1};
    require(sfe_sampler_open(&p->sampler, &p->arena, &error));
}

static void free_problem(problem *p) {
    sfe_arena_free(&p->arena);
    sfe_partition_free(&p->partition);
    sfe_frame_store_free(&p->store);
    sfe_frame_store_free(&p->made_up);
    sfe_model_free(p->front);
}

TEST(runs_cover_the_training_frames_evenly_and_no_others) {
    problem p = {0};
    open_problem(&p, false);
    assert_int_equal(p.partition.held_out.labelled, 256);
    assert_int_equal(p.partition.training.frames, UTTERANCES * LABELLED - 256);
    uint16_t *targets = sfe_frame_store_targets(&p.store);
    for (size_t t = 0; t < p.store.count; t++)
        targets[t] = (uint16_t)t;
    require(sfe_sampler_draw(&p.sampler, 7, &(sfe_error){0}));
    size_t counts[UTTERANCES * FRAMES] = {0};
    for (size_t i = 0; i < (size_t)LANES * SFE_RUN_FRAMES; i++)
        counts[p.sampler.targets[i]]++;
    const double mean = (double)LANES * SFE_RUN_FRAMES / (double)p.partition.training.frames;
    for (size_t t = 0; t < p.store.count; t++) {
        const size_t block = (t / FRAMES * LABELLED + t % FRAMES) / 256;
        if (t % FRAMES < LABELLED && block != 1)
            assert_near(counts[t], mean, 0.02 * mean);
        else
            assert_int_equal(counts[t], 0);
    }
    free_problem(&p);
}

TEST(gaps_lie_in_silence_and_cut_out_no_speech) {
    problem p = {0};
    open_problem(&p, true);
    p.sampler.set = &p.partition.held_out; /* It holds one break, from 62 to 107. */
    require(sfe_sampler_draw(&p.sampler, 0, &(sfe_error){0}));
    size_t inner_gaps = 0, whole_gaps = 0;
    for (size_t lane = 0; lane < LANES; lane++) {
        size_t silent = 0;
        for (size_t t = 1; t < SFE_RUN_FRAMES; t++) {
            const int before = sfe_sampler_target(&p.sampler, lane, t - 1);
            const int now = sfe_sampler_target(&p.sampler, lane, t);
            const bool follows = now >= before && now <= before + 2;
            const bool wraps = now <= 2 && (before <= 2 || before >= LABELLED - 1);
            const bool jumps = before >= 61 && before <= 62 && now >= 107 && now <= 108;
            const bool ends_first_gap = silent + 1 == t && before == 1;
            assert_true(follows || wraps || jumps || ends_first_gap);
            silent = now == 1 ? silent + 1 : 0;
            inner_gaps += silent == 59 && t > 60;
            for (size_t k = 0; k < 39; k++)
                assert_true(isfinite(sfe_sampler_window(&p.sampler, lane, t)[k]));
        }
        whole_gaps += silent == SFE_RUN_FRAMES - 1;
    }
    assert_in_range(inner_gaps, 50, 150);
    assert_in_range(whole_gaps, 8, 30);
    free_problem(&p);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(runs_cover_the_training_frames_evenly_and_no_others),
        cmocka_unit_test(gaps_lie_in_silence_and_cut_out_no_speech),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
