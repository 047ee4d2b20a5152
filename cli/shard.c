#include "cli/shard.h"

#include "common/parse.h"

#include <stdlib.h>

enum { MAX_SHARDS = 1000000 };

option shard_option(const char **text) {
    return (option){"shard", "I/N", "do only part I, from 1, of the corpus cut into N parts",
                    .text = text};
}

shard parse_shard(const char *text, const char *input, bool is_corpus) {
    if (!text)
        return (shard){.count = 1};
    if (!is_corpus)
        usage_error("--shard needs a corpus, and %s is not one", input);
    char *slash;
    long count;
    const long number = strtol(text, &slash, 10);
    const bool has_count =
        *slash == '/' && sfe_parse_integer("", slash + 1, 1, MAX_SHARDS, &count, &(sfe_error){0});
    if (!has_count || number < 1 || number > count)
        usage_error("--shard must be I/N, with I from 1 to N, not '%s'", text);
    return (shard){.index = (size_t)number - 1, .count = (size_t)count};
}

size_t shard_first(shard part, const sfe_corpus *corpus) {
    return corpus->count * part.index / part.count;
}

size_t shard_end(shard part, const sfe_corpus *corpus) {
    return corpus->count * (part.index + 1) / part.count;
}

bool shard_measure_speakers(shard part, sfe_extraction *extraction, const sfe_corpus *corpus,
                            size_t jobs, sfe_error *error) {
    bool *is_wanted = calloc(corpus->speaker_count, sizeof *is_wanted);
    if (!is_wanted)
        return sfe_fail_memory(error);
    for (size_t i = shard_first(part, corpus); i < shard_end(part, corpus); i++)
        is_wanted[corpus->utterances[i].speaker_index] = true;
    const bool ok = sfe_extraction_measure(extraction, corpus, is_wanted, jobs, error);
    free(is_wanted);
    return ok;
}
