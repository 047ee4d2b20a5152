/* The option --shard, which gives each of several runs a part of a corpus. */
#pragma once

#include "cli/arguments.h"
#include "model/corpus/extraction.h"

typedef struct {
    size_t index, count; /* The index is from 0. */
} shard;

option shard_option(const char **text);

/* NULL is the whole corpus. Exits if the text is wrong, or if it is given for one recording. */
shard parse_shard(const char *text, const char *input, bool is_corpus);

/* The shard's utterances are those from the first up to the end. */
size_t shard_first(shard part, const sfe_corpus *corpus);
size_t shard_end(shard part, const sfe_corpus *corpus);

/* Measures the shard's speakers over all of their utterances, in whichever shard. */
bool shard_measure_speakers(shard part, sfe_extraction *extraction, const sfe_corpus *corpus,
                            size_t jobs, sfe_error *error);
