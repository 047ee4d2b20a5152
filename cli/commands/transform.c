#include "model/corpus/transform.h"
#include "cli/batch.h"
#include "cli/commands/commands.h"
#include "cli/console.h"
#include "cli/shared_options.h"

typedef struct {
    sfe_model *model;
    sfe_form form;
} request;

static bool produce(void *user, const sfe_utterance *input, writer *w, sfe_error *error) {
    const request *r = user;
    return sfe_transform(r->model, r->form, input->path, writer_sink(w), &console, error);
}

int transform_command(int argc, char **argv) {
    string_list settings = {0};
    output_request output = OUTPUT_REQUEST(NULL);
    const char *path = NULL;
    const option options[] = {
        output_option(&output.path, "where the features go; - is standard output"),
        matrix_format_option(&output),
        dtype_option(&output),
        {"model", "FILE", "a model that was trained on a matrix", .required = true, .text = &path},
        stream_option("form", &settings),
        {0},
    };
    const syntax command = {
        .operands = "MATRIX --model FILE -o OUTPUT",
        .max_operands = 1,
        .description = "Encode each row of a .npy matrix.",
        .example = "sparsefeat transform patches.npy --model patches.safetensors -o codes.npy",
    };
    const char *input = parse_arguments(argc, argv, &command, options)[0];
    const sfe_options given = options_from(&settings);
    const sfe_utterance matrix = recording_at(input, &given);
    guard_input(input);
    guard_input(path);
    request r = {.form = given.form};
    output_batch b = {.to = destination_for_rows(output, false), .produce = produce, .user = &r};

    sfe_error error;
    r.model = sfe_model_load(path, &error);
    const bool ok = r.model && batch_run_recording(&b, &matrix, &error);
    sfe_model_free(r.model);
    return exit_status(ok, &error);
}
