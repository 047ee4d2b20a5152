/* An output folder, with a file for each key of a corpus. Safe on any thread. */
#pragma once

#include "cli/output/guard.h"

bool folder_make(const char *path, sfe_error *error);

/* As guard_open. A key with slashes gets folders of its own, and may not lead outside. */
bool folder_open_member(sfe_output *output, const char *folder, const char *key,
                        const char *extension, output_kind kind, sfe_error *error);
