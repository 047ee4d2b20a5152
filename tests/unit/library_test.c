/* The in-process library, through its public header and shared object alone. */
#include "model/stream/sparsefeat.h"
#include "tests/support/check.h"

#include <pthread.h>
#include <string.h>

enum { SAMPLES = 16000, FRAMES = 98, MAX_WIDTH = 1024, THREADS = 4 };

typedef struct {
    const sfe_engine *engine;
    size_t count;
    float frames[1 + FRAMES * MAX_WIDTH];
} job;

static void *extract(void *argument) {
    static const char *const options[] = {"raw=s16le:16000:1", "form=signed", NULL};
    job *j = argument;
    int16_t samples[SAMPLES];
    for (size_t i = 0; i < SAMPLES; i++)
        samples[i] = (int16_t)(i * i % 4001);
    sfe_extractor *extractor = sfe_extractor_open(j->engine, options, NULL, 0);
    /* The frames go to an odd address, since the header asks for no alignment. */
    if (extractor && sfe_extractor_width(extractor) <= MAX_WIDTH &&
        sfe_extractor_push(extractor, samples, sizeof samples) == 0 &&
        sfe_extractor_end(extractor) == 0)
        sfe_extractor_pull(extractor, j->frames + 1, FRAMES, &j->count);
    sfe_extractor_close(extractor);
    return NULL;
}

TEST(threads_share_an_engine) {
    static job alone, together[THREADS];
    pthread_t threads[THREADS];
    sfe_engine *engine = sfe_engine_open(NULL, NULL, 0);
    require(engine);
    assert_int_equal(strlen(sfe_engine_model_id(engine)), 64);
    assert_int_equal(sfe_engine_rate(engine), 16000);
    assert_int_equal(sfe_engine_frame_length(engine), 400);
    assert_int_equal(sfe_engine_frame_shift(engine), 160);
    alone.engine = engine;
    extract(&alone);
    assert_int_equal(alone.count, FRAMES);
    for (size_t i = 0; i < THREADS; i++) {
        together[i].engine = engine;
        require(pthread_create(&threads[i], NULL, extract, &together[i]) == 0);
    }
    for (size_t i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        assert_memory_equal(together[i].frames, alone.frames, sizeof alone.frames);
    }
    sfe_engine_close(engine);
}

TEST(a_failure_to_open_is_explained_in_the_room_given) {
    char error[100], little[4];
    assert_null(sfe_engine_open("absent.safetensors", error, sizeof error));
    assert_non_null(strstr(error, "absent.safetensors"));
    assert_null(sfe_engine_open("absent.safetensors", little, sizeof little));
    assert_string_equal(little, "abs");
    assert_null(sfe_engine_open("absent.safetensors", NULL, 0));
    sfe_engine *engine = sfe_engine_open(NULL, NULL, 0);
    assert_null(sfe_extractor_open(engine, (const char *[]){"loud=1", NULL}, error, sizeof error));
    assert_string_equal(error, "unknown option 'loud'");
    sfe_engine_close(engine);
}

TEST(a_failure_is_final_and_keeps_its_cause) {
    static const char text[] = "this is not audio of any kind at all";
    float frame[MAX_WIDTH];
    size_t count = 1;
    sfe_engine *engine = sfe_engine_open(NULL, NULL, 0);
    sfe_extractor *extractor = sfe_extractor_open(engine, NULL, NULL, 0);
    assert_null(sfe_extractor_error(extractor));
    assert_int_equal(sfe_extractor_push(extractor, text, sizeof text), -1);
    char *cause = strdup(sfe_extractor_error(extractor));
    assert_int_equal(sfe_extractor_end(extractor), -1);
    assert_int_equal(sfe_extractor_pull(extractor, frame, 1, &count), -1);
    assert_int_equal(count, 0);
    assert_string_equal(sfe_extractor_error(extractor), cause);
    free(cause);
    sfe_extractor_close(extractor);
    sfe_engine_close(engine);
}

TEST(silence_is_one_phone) {
    static const int16_t zeros[SAMPLES];
    static const char *const options[] = {"raw=s16le:16000:1", "stage=phones", NULL};
    size_t count;
    sfe_engine *engine = sfe_engine_open("english-1", NULL, 0);
    assert_string_equal(sfe_engine_phone_name(engine, 0), "aa");
    assert_null(sfe_engine_phone_name(engine, 40));
    sfe_extractor *extractor = sfe_extractor_open(engine, options, NULL, 0);
    assert_int_equal(sfe_extractor_push(extractor, zeros, sizeof zeros), 0);
    assert_int_equal(sfe_extractor_pull(extractor, NULL, FRAMES, &count), 0);
    assert_null(sfe_extractor_phone(extractor));
    assert_int_equal(sfe_extractor_end(extractor), 0);
    assert_int_equal(sfe_extractor_pull(extractor, NULL, FRAMES, &count), 0);
    const sfe_phone *phone = sfe_extractor_phone(extractor);
    require(phone);
    assert_string_equal(phone->name, "sil");
    assert_true(phone->start == 0 && phone->end == 0.995 && phone->confidence > 0.9);
    assert_null(sfe_extractor_phone(extractor));
    sfe_extractor_close(extractor);
    sfe_engine_close(engine);
}

TEST(silence_has_one_onset_before_it_ends) {
    static const int16_t zeros[SAMPLES];
    static const char *const options[] = {"raw=s16le:16000:1", "stage=onsets", NULL};
    size_t count;
    sfe_engine *engine = sfe_engine_open("english-1", NULL, 0);
    sfe_extractor *extractor = sfe_extractor_open(engine, options, NULL, 0);
    assert_int_equal(sfe_extractor_push(extractor, zeros, sizeof zeros), 0);
    assert_int_equal(sfe_extractor_pull(extractor, NULL, FRAMES, &count), 0);
    const sfe_onset *onset = sfe_extractor_onset(extractor);
    require(onset);
    assert_string_equal(onset->name, "sil");
    assert_true(onset->start == 0);
    assert_int_equal(sfe_extractor_end(extractor), 0);
    assert_int_equal(sfe_extractor_pull(extractor, NULL, FRAMES, &count), 0);
    assert_null(sfe_extractor_onset(extractor));
    assert_null(sfe_extractor_phone(extractor));
    sfe_extractor_close(extractor);
    sfe_engine_close(engine);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_share_an_engine),
        cmocka_unit_test(a_failure_to_open_is_explained_in_the_room_given),
        cmocka_unit_test(a_failure_is_final_and_keeps_its_cause),
        cmocka_unit_test(silence_is_one_phone),
        cmocka_unit_test(silence_has_one_onset_before_it_ends),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
