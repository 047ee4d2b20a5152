/* What --output, --format and --dtype ask for. Each function exits if that is wrong usage,
 * or if the output is one of the inputs that the guard has been given. */
#pragma once

#include "cli/arguments.h"
#include "cli/output/format.h"
#include "cli/output/guard.h"

typedef struct {
    enum {
        TO_FILE,   /* with one recording */
        TO_FOLDER, /* with a file for each key */
        TO_TABLE   /* one file, with an entry for each key */
    } layout;
    const char *path;
    const char *script; /* of a Kaldi archive; may be NULL */
    const file_format *format;
    output_kind kind;
} destination;

enum { FROM_NAME = -1 };

typedef struct {
    const char *path;  /* an argument of the program, which may be cut up */
    int format, dtype; /* indices into the options' choices, or FROM_NAME */
} output_request;

#define OUTPUT_REQUEST(default_path)                                                               \
    { (default_path), FROM_NAME, FROM_NAME }

option matrix_format_option(output_request *request);
option label_format_option(output_request *request);
option dtype_option(output_request *request);

/* `is_for_many` asks for a destination that can take several recordings. */
destination destination_for_rows(output_request request, bool is_for_many);
destination destination_for_phones(output_request request, bool is_for_many);

/* Standard output, for one recording. */
destination destination_for_onsets(output_request request, bool is_for_many);

/* One file of labels, which is tsv unless its name or --format says otherwise. */
destination destination_for_segments(output_request request);

/* Whether an output is a folder that exists, or is written as one. */
bool names_a_folder(const char *path);
