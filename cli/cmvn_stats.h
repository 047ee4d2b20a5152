/* --cmvn-stats: a speaker's statistics, as Kaldi's compute-cmvn-stats writes them. */
#pragma once

#include "cli/arguments.h"

option cmvn_stats_option(const char **path);

/* Adds the cmvn-stats setting, from a binary or text matrix at FILE or, as a line of cmvn.scp gives
 * it, at FILE:OFFSET. Does nothing if `path` is NULL. Exits on failure. Call it at most once. */
void add_cmvn_stats(string_list *settings, const char *path);
