/* Kaldi's wav.scp, and the segments and utt2spk of a data folder. */
#include "model/corpus/readers.h"

#include "common/lines.h"
#include "common/parse.h"
#include "dsp/audio/decoder.h"
#include "model/corpus/file_kinds.h"

#include <jansson.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    char *key, *value;
    size_t line;
    size_t twin; /* another line with that key; or 0 */
} row;

/* Lines of a key and the rest. All zero is a file that is not there. */
typedef struct {
    char path[PATH_MAX];
    sfe_lines lines;
    sfe_buffer rows;
    size_t count;
    json_t *places; /* maps each key to the index of its last row */
} table;

static row *find(const table *t, const char *key) {
    const json_t *place = json_object_get(t->places, key);
    return place ? (row *)sfe_buffer_data(&t->rows) + json_integer_value(place) : NULL;
}

static bool read_table(table *t, const char *path, sfe_error *error) {
    if (!sfe_lines_open(&t->lines, path, SFE_MAX_TEXT_BYTES, error))
        return false;
    t->places = json_object();
    for (char *line; sfe_lines_next(&t->lines, &line);) {
        if (line[0] == '#')
            continue;
        char *key = sfe_next_field(&line);
        row next = {.key = key, .value = line, .line = t->lines.number}, *twin = find(t, key);
        if (twin) {
            twin->twin = next.line;
            next.twin = twin->line;
        }
        if (!sfe_buffer_append(&t->rows, &next, sizeof next, error))
            return false;
        if (json_object_set_new_nocheck(t->places, key, json_integer((json_int_t)t->count++)) != 0)
            return sfe_fail_memory(error);
    }
    return t->count > 0 || sfe_fail(error, SFE_E_DATA, "%s: the file is empty", path);
}

static bool read_optional(table *t, const char *folder, const char *name, sfe_error *error) {
    if (!folder)
        return true;
    snprintf(t->path, sizeof t->path, "%s/%s", folder, name);
    return access(t->path, F_OK) != 0 || read_table(t, t->path, error);
}

static void free_table(table *t) {
    json_decref(t->places);
    sfe_buffer_free(&t->rows);
    sfe_lines_close(&t->lines);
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

/* Reads the utterance's part of its recording, and finds that recording. */
static bool take_segment(folder_tables *all, const row *segment, sfe_utterance *utterance,
                         const row **recording, sfe_error *error) {
    if (!check_row(&all->segments, segment, error))
        return false;
    const sfe_lines *lines = &all->segments.lines;
    char *fields = segment->value, *name = sfe_next_field(&fields);
    const bool has_times = sfe_parse_decimal(sfe_next_field(&fields), &utterance->start) &&
                           sfe_parse_decimal(sfe_next_field(&fields), &utterance->end);
    long channel = -1;
    if (!has_times ||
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

static bool describe(folder_tables *all, const row *r, sfe_utterance *utterance, sfe_error *error) {
    const row *recording = r;
    *utterance = (sfe_utterance){.key = r->key, .speaker = r->key};
    if (all->segments.count && !take_segment(all, r, utterance, &recording, error))
        return false;
    if (!check_row(&all->recordings, recording, error))
        return false;
    utterance->recording = recording->key;
    utterance->path = recording->value;
    utterance->is_command = sfe_text_ends_with(recording->value, "|");
    return !all->speakers.count || take_speaker(&all->speakers, utterance, error);
}

static bool add_row(sfe_corpus *corpus, folder_tables *all, const row *r, sfe_error *error) {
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

static bool read_tables(sfe_corpus *corpus, folder_tables *all, const char *scp, const char *folder,
                        sfe_error *error) {
    if (!read_table(&all->recordings, scp, error))
        return false;
    if (!read_optional(&all->segments, folder, "segments", error))
        return false;
    if (!read_optional(&all->speakers, folder, "utt2spk", error))
        return false;
    const table *utterances = all->segments.count ? &all->segments : &all->recordings;
    const row *rows = sfe_buffer_data(&utterances->rows);
    for (size_t i = 0; i < utterances->count; i++)
        if (!add_row(corpus, all, &rows[i], error))
            return false;
    return true;
}

bool sfe_read_kaldi(sfe_corpus *corpus, const char *scp, const char *folder,
                    sfe_corpus_options options, sfe_error *error) {
    folder_tables all = {.options = options};
    const bool ok = read_tables(corpus, &all, scp, folder, error);
    free_table(&all.recordings);
    free_table(&all.segments);
    free_table(&all.speakers);
    return ok;
}
