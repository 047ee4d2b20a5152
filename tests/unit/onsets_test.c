/* Onsets from posteriors that are written by hand, and what a stream holds for them. */
#include "model/phones/onsets.h"
#include "model/stream/stream.h"
#include "tests/support/check.h"

#include <math.h>
#include <stdlib.h>

enum { PHONES = 2, STATES = SFE_PHONE_STATES * PHONES, LAG = 3, DECODER_LAG = 20 };

/* A digit is a frame that is surely in that state. A ? is in state 0 or, less likely, in 2. */
static void fill_posteriors(char frame, float posteriors[STATES]) {
    for (size_t s = 0; s < STATES; s++)
        posteriors[s] = 1e-4f;
    if (frame == '?') {
        posteriors[0] = 0.6f;
        posteriors[2] = 0.4f;
    } else {
        posteriors[frame - '0'] = 1;
    }
}

/* Each onset is written as its phone, a or b, and its frame. */
static void assert_onsets(const char *frames, const char *expected) {
    float zeros[STATES] = {0}, log_bigram[PHONES * PHONES] = {-0.7f, -0.7f, -0.7f, -0.7f};
    const sfe_head head = {
        .phones = PHONES, .silence = PHONES, .log_priors = zeros, .log_bigram = log_bigram};
    sfe_error error;
    sfe_phone_decoder *decoder = sfe_phone_decoder_open(&head, DECODER_LAG, &error);
    sfe_onset_finder finder = {.lag = LAG};
    sfe_buffer phones = {0}, onsets = {0}, text = {0};
    for (const char *frame = frames; *frame; frame++) {
        float posteriors[STATES];
        fill_posteriors(*frame, posteriors);
        require(sfe_phone_decoder_push(decoder, posteriors, &phones, &error));
        require(sfe_onsets_follow(&finder, decoder, &onsets, &error));
    }
    require(sfe_onsets_finish(&finder, decoder, &onsets, &error));
    const sfe_decoded_onset *told = sfe_buffer_data(&onsets);
    for (size_t i = 0; i < sfe_buffer_size(&onsets) / sizeof *told; i++)
        require(sfe_buffer_print(&text, &error, "%c%d ", "ab"[told[i].phone], (int)told[i].frame));
    require(sfe_buffer_append(&text, "", 1, &error));
    assert_string_equal(sfe_buffer_data(&text), expected);
    sfe_buffer_free(&text);
    sfe_buffer_free(&onsets);
    sfe_buffer_free(&phones);
    free(decoder);
}

TEST(each_phone_is_told_at_its_first_frame) {
    assert_onsets("0011223445501122", "a0 b6 a11 ");
    assert_onsets("0011223", "a0 b6 ");
    assert_onsets("0", "a0 ");
    assert_onsets("", "");
}

TEST(a_repeat_is_told) {
    assert_onsets("001122001122345", "a0 a6 b12 ");
}

TEST(a_repeat_whose_boundary_moves_is_told_once) {
    assert_onsets("012??????2001122", "a0 a3 ");
}

/* The memory of a stream after ten seconds of a buzz whose timbre changes every 100 ms. */
static size_t memory_after(const sfe_model *model, const char *stage, bool takes_onsets) {
    sfe_options options = sfe_options_defaults();
    sfe_error error;
    require(sfe_options_set(&options, "raw=s16le:16000:1", &error));
    require(sfe_options_set(&options, stage, &error));
    sfe_stream *stream = sfe_stream_new(model, &options, &error);
    sfe_random random = {.state = 1};
    for (size_t piece = 0; piece < 100; piece++) {
        int16_t samples[1600];
        const double formant = 0.1 + 0.001 * (double)pick(&random, 900);
        for (size_t i = 0; i < SFE_COUNT(samples); i++) {
            const double since_pulse = (double)(i % 130);
            samples[i] = (int16_t)(8000 * exp(-since_pulse / 40) * sin(formant * since_pulse));
        }
        size_t count;
        require(sfe_stream_push(stream, samples, sizeof samples, &error));
        require(sfe_stream_pull(stream, NULL, 20, &count, &error));
        for (sfe_recognised onset; takes_onsets && sfe_stream_onset(stream, &onset);)
            continue;
    }
    const size_t memory = sfe_stream_memory(stream);
    sfe_stream_free(stream);
    return memory;
}

TEST(a_stream_holds_only_what_was_asked_for_and_not_taken) {
    sfe_error error;
    sfe_model *model = sfe_model_load("english-1", &error);
    const size_t least = memory_after(model, "stage=onsets", true);
    assert_true(memory_after(model, "stage=onsets", false) > least);
    assert_true(memory_after(model, "stage=onsets,phones", true) > least);
    sfe_model_free(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_phone_is_told_at_its_first_frame),
        cmocka_unit_test(a_repeat_is_told),
        cmocka_unit_test(a_repeat_whose_boundary_moves_is_told_once),
        cmocka_unit_test(a_stream_holds_only_what_was_asked_for_and_not_taken),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
