/* --cmvn-stats: a speaker's statistics, as Kaldi's compute-cmvn-stats writes them. */
#pragma once

#include "cli/arguments.h"

/* Adds the cmvn-stats setting, from a binary or text matrix at FILE or, as a line of cmvn.scp gives
 * it, at FILE:OFFSET. The option exits if it cannot read that. */
option cmvn_stats_option(string_list *settings);
