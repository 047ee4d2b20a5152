#include "model/corpus/transcript_index.h"

#include "common/files.h"
#include "model/corpus/file_kinds.h"
#include "model/corpus/labels/labels.h"
#include "model/corpus/readers.h"
#include "model/corpus/table.h"

#include <jansson.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

void sfe_transcript_index_free(sfe_transcript_index *index) {
    sfe_transcript_entry *entries = sfe_buffer_data(&index->entries);
    for (size_t i = 0; i < sfe_buffer_size(&index->entries) / sizeof *entries; i++) {
        free(entries[i].path);
        free(entries[i].text);
    }
    sfe_buffer_free(&index->entries);
    json_decref(index->names);
    json_decref(index->base_names);
    *index = (sfe_transcript_index){0};
}

static sfe_transcript_entry *entry_at(const sfe_transcript_index *index, const json_t *place) {
    sfe_transcript_entry *entries = sfe_buffer_data(&index->entries);
    return json_is_integer(place) ? &entries[json_integer_value(place)] : NULL;
}

const sfe_transcript_entry *sfe_transcript_named(const sfe_transcript_index *index,
                                                 const char *name) {
    return entry_at(index, json_object_get(index->names, name));
}

const sfe_transcript_entry *sfe_transcript_ending_in(const sfe_transcript_index *index,
                                                     const char *base_name) {
    return entry_at(index, json_object_get(index->base_names, base_name));
}

/* The entry's strings are borrowed. */
static bool add_entry(sfe_transcript_index *index, const char *name, sfe_transcript_entry entry,
                      sfe_error *error) {
    sfe_transcript_entry *twin = entry_at(index, json_object_get(index->names, name));
    if (twin) {
        if (twin->text && entry.text && strcmp(twin->text, entry.text) != 0)
            twin->rival = entry.line;
        return true;
    }
    const json_int_t place = (json_int_t)(sfe_buffer_size(&index->entries) / sizeof entry);
    sfe_transcript_entry *copy = sfe_buffer_room(&index->entries, sizeof *copy, error);
    if (!copy)
        return false;
    sfe_buffer_keep(&index->entries, sizeof *copy);
    *copy = (sfe_transcript_entry){.path = strdup(entry.path),
                                   .text = entry.text ? strdup(entry.text) : NULL,
                                   .line = entry.line};
    if (!copy->path || (entry.text && !copy->text))
        return sfe_fail_memory(error);
    if (json_object_set_new_nocheck(index->names, name, json_integer(place)) != 0)
        return sfe_fail_memory(error);
    const bool repeats = json_object_get(index->base_names, basename(name)) != NULL;
    json_t *only = repeats ? json_null() : json_integer(place);
    return json_object_set_new_nocheck(index->base_names, basename(name), only) == 0 ||
           sfe_fail_memory(error);
}

typedef struct {
    sfe_transcript_index *index;
    const sfe_monitor *monitor;
    const char *root; /* of a tree */
    sfe_lines lines;  /* of the file being read */
} reading;

static bool add_sentence(reading *job, const char *key, const char *text, sfe_error *error) {
    char name[PATH_MAX];
    snprintf(name, sizeof name, "%s", strncmp(key, "./", 2) == 0 ? key + 2 : key);
    if (sfe_audio_stem(name))
        name[sfe_audio_stem(name)] = '\0';
    const sfe_transcript_entry entry = {
        .path = (char *)job->lines.path, .text = (char *)text, .line = job->lines.number};
    return !*text || add_entry(job->index, name, entry, error);
}

static bool add_row(void *job, const sfe_table_row *row, sfe_error *error) {
    return add_sentence(job, row->audio, row->text, error);
}

/* Festival's prompts are ( KEY "SENTENCE" ), with a backslash before a quote. */
static char *unwrap_prompt(char *line) {
    char *open = strchr(line, '"'), *close = strrchr(line, '"');
    const bool is_prompt = *line == '(' && open != close && sfe_text_ends_with(close, ")");
    if (!is_prompt)
        return line;
    char *to = open;
    *to++ = ' ';
    for (const char *from = open + 1; from < close; from++) {
        from += *from == '\\' && from + 1 < close;
        *to++ = *from;
    }
    *to = '\0';
    return sfe_text_trim(line + 1);
}

static bool add_lines(reading *job, sfe_error *error) {
    for (char *line; sfe_lines_next(&job->lines, &line);) {
        line = unwrap_prompt(sfe_text_plain_spaces(line));
        const char *key = sfe_next_field(&line);
        if (!add_sentence(job, key, line, error))
            return false;
    }
    return true;
}

/* A sentence in one of these must not be taken for a table's titles. */
static bool is_named_for_keys(const char *path) {
    return sfe_is_like(basename(path), "@(text|*.trans.txt|*.data)");
}

bool sfe_names_many_transcripts(const char *path) {
    return is_named_for_keys(path) || sfe_is_like(path, "*.@(csv|tsv|json|jsonl)");
}

static bool add_file(reading *job, const char *path, sfe_error *error) {
    job->lines = (sfe_lines){0};
    bool ok = sfe_lines_open(&job->lines, path, SFE_MAX_TEXT_BYTES, error);
    if (ok)
        ok = !is_named_for_keys(path) && sfe_is_table(&job->lines)
                 ? sfe_table_read(&job->lines, add_row, job, job->monitor, error)
                 : add_lines(job, error);
    sfe_lines_close(&job->lines);
    return ok;
}

static bool add_from_tree(void *user, const char *path, sfe_error *error) {
    reading *job = user;
    if (sfe_text_ends_with(path, ".trans.txt"))
        return add_file(job, path, error) || sfe_monitor_skip(job->monitor, error);
    if (!sfe_is_like(path, "*.@(txt|lab|textgrid)"))
        return true;
    char stem[PATH_MAX];
    snprintf(stem, sizeof stem, "%.*s", (int)(strrchr(path, '.') - path), path);
    const char *below = stem + strnlen(job->root, strlen(stem));
    return add_entry(job->index, below + strspn(below, "/"), (sfe_transcript_entry){.path = stem},
                     error);
}

bool sfe_transcript_index_add(sfe_transcript_index *index, const char *path,
                              const sfe_monitor *monitor, sfe_error *error) {
    if (!index->names) {
        index->names = json_object();
        index->base_names = json_object();
    }
    reading job = {.index = index, .monitor = monitor, .root = path};
    return sfe_is_folder(path) ? sfe_walk_tree(path, add_from_tree, &job, monitor, error)
                               : add_file(&job, path, error);
}
