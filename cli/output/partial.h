/* Live audio cannot be read again, so what was computed from it outlives a failure or a signal.
 * Such an output is finished as if it were whole, and then committed under a name of its own.
 * Live audio is one recording, on one thread; with any other input, these suit any thread. */
#pragma once

#include "common/files.h"

#include <limits.h>

/* After the last row or label, which came with the outcome `ok`: whether to finish the output and
 * commit it. If that is in spite of a failure, partial_check_whole gives the failure back. */
bool partial_should_finish(bool ok, bool has_content, sfe_error *error);

/* Fails if the input was cut short: by such a failure, or by a signal, which may also have killed
 * the program that fed us. */
bool partial_check_whole(sfe_error *error);

/* For a finished output that is not whole, and that the caller then discards. With live audio,
 * a.npy is kept as a.partial.npy or the next free a.partial-N.npy, and the user is told. Returns
 * whether `name` holds such a path. */
bool partial_keep(sfe_output *output, char name[PATH_MAX]);
