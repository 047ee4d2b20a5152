#include "cli/commands/commands.h"
#include "cli/console.h"
#include "cli/dictionaries.h"
#include "cli/output/guard.h"
#include "cli/plots/plots.h"
#include "cli/shared_options.h"

#include <string.h>

enum { FEATURES, FILTERS, CURVE, CONFUSION };
enum { FROM_NAME = -1, PNG, SVG, LONGEST_SECONDS = 120 };

static bool draw(int kind, const plot_request *request, canvas *c, const char *output,
                 sfe_error *error) {
    static bool (*const plots[])(const plot_request *, canvas *, sfe_error *) = {
        plot_features, plot_filters, plot_curve, plot_confusion};
    if (!guard_open(&c->output, output, WRITES_DATA, error))
        return false;
    if (request->layer >= request->model->layer_count)
        return sfe_fail(error, SFE_E_OPTION, "the model has no layer %zu; they are numbered from 0",
                        request->layer);
    return plots[kind](request, c, error);
}

int plot_command(int argc, char **argv) {
    static const char *const kinds[] = {"features", "filters", "curve", "confusion", NULL};
    static const char *const formats[] = {"png", "svg", NULL};
    plot_request request = {.seconds = 10};
    string_list audio = {0};
    const char *output = NULL, *path = NULL;
    int format = FROM_NAME;
    bool aligns = false;
    aligned_labels aligned = {0};
    const option options[] = {
        output_option(&output, "the picture: a .png or an .svg"),
        {"format", "FORMAT", "in place of what the extension says", .choice = &format,
         .choices = formats},
        model_option(&path),
        {"labels", "FILE", "features: the phones (default: the label file beside the audio)",
         .text = &request.labels.path},
        tier_option(&request.labels.tier),
        {"phones", NULL, "features: also the phones that the model recognises",
         .flag = &request.recognises},
        {"align", NULL, "features: also the words and phones of the transcript", .flag = &aligns},
        {"text", "PATH", "features: the transcript, if it is not beside the audio; implies --align",
         .text = &aligned.text_path},
        dictionary_option(&aligned.dictionaries, SFE_CMU),
        {"start", "SECONDS", "features: where to begin", .real = &request.start},
        {"seconds", "SECONDS", "features: the most to show", .real = &request.seconds},
        stream_option("channel", &audio),
        {"layer", "N", "filters and curve: which layer, from 0", .number = &request.layer,
         .max = SFE_MAX_LAYERS - 1},
        {"tile-width", "N", "filters of a matrix: an image's width (default: square)",
         .number = &request.tile_width, .min = 1, .max = SFE_MAX_INPUTS},
        {"row", "NAME", "confusion: which row of the report (default: the first model's)",
         .text = &request.row},
        {0},
    };
    const syntax command = {
        .operands = "KIND [INPUT] -o PICTURE",
        .max_operands = 2,
        .description =
            "Draw one of these kinds of picture:\n"
            "  features AUDIO    the features under the spectrogram and the phone labels\n"
            "  filters           the model's filters\n"
            "  curve             the model's objective during training\n"
            "  confusion REPORT  a confusion matrix, from the output of eval --json",
        .example = "sparsefeat plot features speech.wav -o speech.png",
        .first_operands = kinds,
    };
    char **operands = parse_arguments(argc, argv, &command, options);
    sfe_error error;
    const int kind = sfe_parse_choice("kind of picture", operands[0], kinds, &error);
    if (kind < 0)
        usage_error("%s", error.text);
    if (kind == FILTERS || kind == CURVE)
        path = operands[1] ? operands[1] : path;
    else if (!operands[1] || strcmp(operands[1], "-") == 0)
        usage_error("plot %s needs %s", kinds[kind],
                    kind == FEATURES ? "an audio file" : "a report file");
    if (format == FROM_NAME && sfe_text_ends_with(output, ".svg"))
        format = SVG;
    if (format == FROM_NAME && !sfe_text_ends_with(output, ".png"))
        usage_error("cannot tell a format from the name '%s'; give --format", output);
    if (request.seconds == 0 || request.seconds > LONGEST_SECONDS)
        usage_error("--seconds must be above 0 and at most %d", LONGEST_SECONDS);
    if (request.recognises && kind != FEATURES)
        usage_error("--phones is only for plot features");
    aligns |= aligned.text_path || aligned.dictionaries.count > 0;
    if (aligns && kind != FEATURES)
        usage_error("--align, --text and --dictionary are only for plot features");
    guard_input(operands[1]);
    guard_input(path);
    guard_input(request.labels.path);
    guard_require(output);
    request.input = operands[1];
    request.audio = options_from(&audio);

    canvas c = {.is_svg = format == SVG};
    sfe_model *model = sfe_model_load(path, &error);
    request.model = model;
    request.aligned = aligns ? &aligned : NULL;
    bool ok = model != NULL;
    if (ok && aligns)
        ok = aligned_labels_make(&aligned, request.input, model, request.audio, &error);
    if (ok)
        ok = draw(kind, &request, &c, output, &error);
    ok = canvas_close(&c, ok, &error);
    if (ok)
        ok = sfe_check_kept(&aligned.misfit, &error);
    aligned_labels_free(&aligned);
    sfe_model_free(model);
    return exit_status(ok, &error);
}
