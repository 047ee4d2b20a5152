#include "cli/output/format.h"

const file_format format_raw = {.extensions = {".f32", ".raw", ".bin"}, .is_binary = true};
