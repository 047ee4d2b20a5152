#include "model/corpus/transform.h"
#include "cli/commands/commands.h"
#include "cli/console.h"
#include "cli/output/guard.h"
#include "cli/output/writer.h"
#include "cli/shared_options.h"

int transform_command(int argc, char **argv) {
    string_list settings = {0};
    const char *output = NULL, *path = NULL;
    format_choice format = {FORMAT_FROM_NAME, DTYPE_FROM_NAME};
    const option options[] = {
        output_option(&output, "where the features go; - is standard output"),
        format_option(&format),
        dtype_option(&format),
        {"model", "FILE", "a model that was trained on a matrix", .required = true, .text = &path},
        stream_option("form", &settings),
        {0},
    };
    const syntax command = {
        .operands = "MATRIX --model FILE -o OUTPUT",
        .min_operands = 1,
        .max_operands = 1,
        .description = "Encode each row of a .npy matrix.",
        .example = "sparsefeat transform patches.npy --model patches.safetensors -o codes.npy",
        .options = options,
    };
    const char *input = parse_arguments(argc, argv, &command)[0];
    const sfe_form form = options_from(&settings).form;
    const file_format *chosen = format_for(output, format);
    guard_input(input);
    guard_input(path);
    guard_require(output);

    writer w = {0};
    sfe_error error;
    sfe_model *model = sfe_model_load(path, &error);
    bool ok = false;
    if (!model)
        goto done;
    if (!writer_open(&w, output, chosen, &error))
        goto done;
    ok = sfe_transform(model, form, input, writer_sink(&w), &console, &error);
done:
    sfe_model_free(model);
    return exit_status(writer_close(&w, ok, &error), &error);
}
