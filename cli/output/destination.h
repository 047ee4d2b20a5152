/* What --output names: one file, a folder with a file for each key, or a Kaldi table. */
#pragma once

#include "cli/output/kaldi_table.h"
#include "cli/output/writer.h"

typedef struct {
    enum { TO_FILE, TO_FOLDER, TO_TABLE } kind;
    const char *path; /* of the file or folder */
    const file_format *format;
    kaldi_table_paths table_paths;
    kaldi_table *table;
    double row_seconds; /* the caller's to set, by the time that a producer returns */
} destination;

/* Exits if that is wrong usage. `output` is an argument of the program, and may be cut up. */
destination destination_parse(const char *output, format_choice choice, bool is_for_corpus);

/* guard_require, for each of its files. */
void destination_require(const destination *d);

bool destination_open(destination *d, size_t threads, sfe_error *error);

/* Keeps a table only if `ok`. Returns whether all is well. */
bool destination_close(destination *d, bool ok, sfe_error *error);

/* Gives one matrix to the sink. */
typedef bool producer(void *user, sfe_sink sink, sfe_error *error);

typedef enum {
    PUT_WRITTEN,
    PUT_SKIPPED, /* the producer or the key is at fault, and other matrices may follow */
    PUT_FAILED   /* the destination is at fault */
} put_result;

/* Writes a matrix. Indices start at 0 and leave none out; threads may put several at once. The key
 * must last until the destination is closed. */
put_result destination_put(destination *d, size_t index, const char *key, producer *produce,
                           void *user, sfe_error *error);

/* Opens the destination, puts one matrix, and closes it. */
bool destination_put_only(destination *d, const char *key, producer *produce, void *user,
                          sfe_error *error);
