#include "dsp/simd.h"
#include "model/stream/stream.h"
#include "tests/support/check.h"

enum { SAMPLES = 12000, MAX_ROWS = 160, MAX_WIDTH = 600 };

static sfe_stream *open_stream(const sfe_model *model, const char *raw, const char *stage) {
    sfe_options options = sfe_options_defaults();
    sfe_error error;
    require(sfe_options_set(&options, raw, &error) && sfe_options_set(&options, stage, &error));
    sfe_stream *stream = sfe_stream_new(model, &options, &error);
    require(stream && sfe_stream_width(stream) <= MAX_WIDTH);
    return stream;
}

static void make_noise(int16_t *samples) {
    sfe_random random = {.state = 3};
    for (size_t i = 0; i < SAMPLES; i++)
        samples[i] = (int16_t)(2000 * sfe_random_normal(&random));
}

/* Pushes and pulls in random sizes, up to `most` bytes. Returns the floats written. */
static size_t run(sfe_stream *stream, size_t most, sfe_random *random, float *rows) {
    int16_t samples[SAMPLES];
    make_noise(samples);
    sfe_error error;
    size_t floats = 0;
    for (size_t at = 0, size = 1; size > 0; at += size) {
        size = sfe_min(1 + pick(random, most), sizeof samples - at);
        require(size ? sfe_stream_push(stream, (char *)samples + at, size, &error)
                     : sfe_stream_finish(stream, &error));
        for (size_t room = 1 + pick(random, 20), count = room; count == room;) {
            require(sfe_stream_pull(stream, rows + floats, room, &count, &error));
            floats += count * sfe_stream_width(stream);
        }
    }
    sfe_stream_free(stream);
    return floats;
}

TEST(any_pushes_and_pulls_give_the_same_bytes) {
    static const char *const formats[] = {"raw=s16le:16000:1", "raw=s24le:8000:2",
                                          "raw=s16le:44100:1"};
    static const size_t chunks[] = {1, 7, 500, 5000};
    static float whole[MAX_ROWS * MAX_WIDTH], pieces[MAX_ROWS * MAX_WIDTH];
    const char *stages = "stage=deltas,features,mfcc";
    sfe_random random = {.state = 5};
    sfe_error error;
    sfe_model *model = sfe_model_load(NULL, &error);
    require(model);
    for (size_t f = 0; f < 3; f++) {
        const size_t floats = run(open_stream(model, formats[f], stages), SIZE_MAX, &random, whole);
        assert_true(floats > 10000);
        for (size_t c = 0; c < 4; c++) {
            assert_int_equal(
                run(open_stream(model, formats[f], stages), chunks[c], &random, pieces), floats);
            assert_memory_equal(pieces, whole, floats * sizeof *whole);
        }
    }
    sfe_model_free(model);
}

static void refuse_to_apply(const sfe_layer *layer SFE_UNUSED, const sfe_batch *batch) {
    fail_msg("%zu rows were encoded again", batch->count);
}

static sfe_stream *fed_stream(const sfe_model *model, size_t index) {
    int16_t samples[SAMPLES];
    make_noise(samples);
    sfe_stream *stream = open_stream(model, "raw=s16le:16000:1", "stage=features,posteriors");
    require(sfe_stream_push(stream, samples + index, 9000 + 320 * index, &(sfe_error){0}));
    return stream;
}

TEST(a_shared_pass_leaves_each_stream_its_own_rows_and_nothing_to_encode) {
    enum { STREAMS = 7, ROOM = 22 }; /* too many rows for one pass */
    static float alone[STREAMS][ROOM * MAX_WIDTH], shared[ROOM * MAX_WIDTH];
    sfe_stream *streams[STREAMS];
    size_t counts[STREAMS], count;
    sfe_error error;
    sfe_model *model = sfe_model_load("english-2", &error);
    require(model);
    for (size_t i = 0; i < STREAMS; i++) {
        sfe_stream *lone = fed_stream(model, i);
        require(sfe_stream_pull(lone, alone[i], ROOM, &counts[i], &error) && counts[i] > 0);
        sfe_stream_free(lone);
        streams[i] = fed_stream(model, i);
        require(sfe_stream_prepare(streams[i], ROOM, &error));
    }
    assert_true(STREAMS * counts[0] > SFE_ENCODER_ROWS);
    sfe_streams_encode(streams, STREAMS);
    const sfe_layer_kind *kind = model->layers[0].kind;
    sfe_layer_kind refusing = *kind;
    refusing.apply = refuse_to_apply;
    model->layers[0].kind = &refusing;
    sfe_stream_free(streams[0]); /* its client has gone */
    for (size_t i = 1; i < STREAMS; i++) {
        require(sfe_stream_pull(streams[i], shared, ROOM, &count, &error));
        assert_int_equal(count, counts[i]);
        assert_memory_equal(shared, alone[i], count * sfe_stream_width(streams[i]) * sizeof(float));
        sfe_stream_free(streams[i]);
    }
    model->layers[0].kind = kind;
    sfe_model_free(model);
}

/* Returns how many seconds after the end of its frame the latest row came. */
static double worst_wait(sfe_stream *stream, double rate) {
    int16_t samples[SAMPLES];
    make_noise(samples);
    sfe_error error;
    double worst = 0;
    for (size_t n = 1, frame = 0; n <= 4 * SAMPLES; n++) {
        float row[MAX_WIDTH];
        require(sfe_stream_push(stream, &samples[n % SAMPLES], sizeof *samples, &error));
        for (size_t count = 1; count > 0; frame += count) {
            require(sfe_stream_pull(stream, row, 1, &count, &error));
            if (count)
                worst = fmax(worst, (double)n / rate - (400 + 160 * (double)frame) / 16000);
        }
    }
    return worst;
}

TEST(rows_come_as_soon_as_the_stated_look_ahead_is_in) {
    static const struct {
        const char *raw, *stage;
        double rate, least, slack;
    } cases[] = {
        {"raw=s16le:16000:1", "stage=mfcc", 16000, 0, 1e-9},
        {"raw=s16le:16000:1", "stage=deltas", 16000, 0.04, 1e-9},
        {"raw=s16le:16000:1", "stage=features", 16000, 0.09, 1e-9},
        {"raw=s16le:8000:1", "stage=features", 8000, 0.1, 0.012},
        {"raw=s16le:44100:1", "stage=features", 44100, 0.1, 0.012},
    };
    sfe_error error;
    sfe_model *model = sfe_model_load(NULL, &error);
    require(model);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        sfe_stream *stream = open_stream(model, cases[i].raw, cases[i].stage);
        double stated;
        require(sfe_stream_look_ahead(stream, &stated, &error));
        const double worst = worst_wait(stream, cases[i].rate);
        assert_true(worst >= cases[i].least - 1e-9 && worst <= stated + 1e-9);
        assert_near(worst, stated, cases[i].slack);
        sfe_stream_free(stream);
    }
    sfe_model_free(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_pushes_and_pulls_give_the_same_bytes),
        cmocka_unit_test(a_shared_pass_leaves_each_stream_its_own_rows_and_nothing_to_encode),
        cmocka_unit_test(rows_come_as_soon_as_the_stated_look_ahead_is_in),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
