/* Kaldi's wav.scp, and the segments and utt2spk of a data folder. */
#include "model/corpus/readers.h"

#include "common/lines.h"
#include "common/parse.h"
#include "common/text.h"
#include "dsp/audio/decoder.h"
#include "model/corpus/file_kinds.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    char *key, *value;
    size_t line;
    size_t twin; /* another line with that key; or 0 */
} row;

/* Lines of a key and the rest. All zero is a file that is not there. */
typedef struct {
    char *path;
    sfe_lines lines;
    sfe_buffer in_order;
    row *by_key;
    size_t count;
} table;

static int compare_keys(const void *a, const void *b) {
    return strcmp(((const row *)a)->key, ((const row *)b)->key);
}

static bool read_table(table *t, const char *path, sfe_error *error) {
    if (!sfe_lines_open(&t->lines, path, SFE_MAX_TEXT_BYTES, error))
        return false;
    for (char *line; sfe_lines_next(&t->lines, &line);) {
        if (line[0] == '#')
            continue;
        char *key = sfe_next_field(&line);
        if (!sfe_buffer_append(&t->in_order,
                               &(row){.key = key, .value = line, .line = t->lines.number},
                               sizeof(row), error))
            return false;
        t->count++;
    }
    if (t->count == 0)
        return sfe_fail(error, SFE_E_DATA, "%s: the file is empty", path);
    t->by_key = sfe_allocated(malloc(t->count * sizeof(row)), error);
    if (!t->by_key)
        return false;
    memcpy(t->by_key, sfe_buffer_data(&t->in_order), t->count * sizeof(row));
    qsort(t->by_key, t->count, sizeof(row), compare_keys);
    for (row *r = t->by_key + 1; r < t->by_key + t->count; r++) {
        if (compare_keys(r - 1, r) == 0) {
            r->twin = r[-1].line;
            r[-1].twin = r->line;
        }
    }
    return true;
}

static bool read_optional(table *t, const char *folder, const char *name, sfe_error *error) {
    if (!folder)
        return true;
    t->path = sfe_allocated(sfe_text_format("%s/%s", folder, name), error);
    if (!t->path)
        return false;
    if (access(t->path, F_OK) != 0)
        return true;
    return read_table(t, t->path, error);
}

static void free_table(table *t) {
    free(t->path);
    free(t->by_key);
    sfe_buffer_free(&t->in_order);
    sfe_lines_close(&t->lines);
}

static row *find(const table *t, char *key) {
    return bsearch(&(row){.key = key}, t->by_key, t->count, sizeof(row), compare_keys);
}

/* Also makes it the line that the next error names. */
static bool check_row(table *t, const row *r, sfe_error *error) {
    t->lines.number = r->line;
    if (!*r->value)
        return sfe_fail_line(&t->lines, error, "'%.100s' needs a value after a space or a tab",
                             r->key);
    if (r->twin)
        return sfe_fail_line(&t->lines, error, "key '%.100s' is also on line %zu", r->key, r->twin);
    return true;
}

typedef struct {
    table recordings, segments, speakers;
    sfe_corpus_options options;
} folder_tables;

static bool take_range(folder_tables *all, char *fields, sfe_utterance *utterance, row **recording,
                       sfe_error *error) {
    sfe_lines *lines = &all->segments.lines;
    char *name = sfe_next_field(&fields);
    long channel = -1;
    if (!sfe_parse_decimal(sfe_next_field(&fields), &utterance->start) ||
        !sfe_parse_decimal(sfe_next_field(&fields), &utterance->end) ||
        (*fields && !sfe_parse_integer("", fields, 0, SFE_MAX_CHANNELS - 1, &channel, error)))
        return sfe_fail_line(
            lines, error,
            "expected UTTERANCE RECORDING START END [CHANNEL], in seconds and from channel 0");
    utterance->channel_from_1 = (int)channel + 1;
    if (utterance->end == -1)
        utterance->end = INFINITY;
    if (utterance->start < 0 || utterance->end <= utterance->start)
        return sfe_fail_line(lines, error,
                             "the segment '%.100s' does not end after it starts, from 0 s on",
                             utterance->key);
    *recording = find(&all->recordings, name);
    if (!*recording)
        return sfe_fail_line(lines, error, "recording '%.100s' is not in wav.scp", name);
    return true;
}

static bool take_speaker(table *speakers, sfe_utterance *utterance, sfe_error *error) {
    const row *speaker = find(speakers, utterance->key);
    if (!speaker)
        return sfe_fail(error, SFE_E_DATA, "%s: no speaker for '%.100s'", speakers->path,
                        utterance->key);
    utterance->speaker = speaker->value;
    return check_row(speakers, speaker, error);
}

static bool describe(folder_tables *all, row *r, sfe_utterance *utterance, sfe_error *error) {
    row *recording = r;
    *utterance = (sfe_utterance){.key = r->key, .speaker = r->key};
    if (all->segments.count && !check_row(&all->segments, r, error))
        return false;
    if (all->segments.count && !take_range(all, r->value, utterance, &recording, error))
        return false;
    if (!check_row(&all->recordings, recording, error))
        return false;
    utterance->recording = recording->key;
    utterance->path = recording->value;
    utterance->is_command = sfe_text_ends_with(recording->value, "|");
    return !all->speakers.count || take_speaker(&all->speakers, utterance, error);
}

static bool add_row(sfe_corpus *corpus, folder_tables *all, row *r, sfe_error *error) {
    sfe_utterance utterance;
    if (!describe(all, r, &utterance, error))
        return sfe_monitor_skip(all->options.monitor, error);
    if (utterance.is_command && !all->options.allow_commands)
        return sfe_fail_line(
            &all->recordings.lines, error,
            "this line is a shell command; if you trust the file, give --allow-commands");
    if (!sfe_corpus_add(corpus, &utterance, error))
        return false;
    sfe_utterance *added = &corpus->utterances[corpus->count - 1];
    if (added->is_command)
        added->path[strlen(added->path) - 1] = '\0';
    else
        added->offset = sfe_cut_offset(added->path);
    return true;
}

static bool add_rows(sfe_corpus *corpus, folder_tables *all, sfe_error *error) {
    const table *utterances = all->segments.count ? &all->segments : &all->recordings;
    row *rows = sfe_buffer_data(&utterances->in_order);
    for (size_t i = 0; i < utterances->count; i++) {
        const row *found = find(utterances, rows[i].key);
        rows[i].twin = found->line == rows[i].line ? found->twin : found->line;
        if (!add_row(corpus, all, &rows[i], error))
            return false;
    }
    return true;
}

bool sfe_read_kaldi(sfe_corpus *corpus, const char *scp, const char *folder,
                    sfe_corpus_options options, sfe_error *error) {
    folder_tables all = {.options = options};
    bool ok = false;
    if (!read_table(&all.recordings, scp, error))
        goto done;
    if (!read_optional(&all.segments, folder, "segments", error))
        goto done;
    if (!read_optional(&all.speakers, folder, "utt2spk", error))
        goto done;
    ok = add_rows(corpus, &all, error);
done:
    free_table(&all.recordings);
    free_table(&all.segments);
    free_table(&all.speakers);
    return ok;
}
