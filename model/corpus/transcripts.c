#include "model/corpus/transcripts.h"

#include "common/files.h"
#include "model/corpus/file_kinds.h"
#include "model/corpus/librispeech.h"
#include "model/corpus/transcript_file.h"
#include "model/corpus/transcript_index.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const sfe_corpus *corpus;
    const sfe_monitor *monitor;
    sfe_transcript_index named, own; /* from the caller's path, and from the corpus's folder */
    sfe_transcript_index chapter;    /* the latest of LibriSpeech's */
    char chapter_path[PATH_MAX];
    json_t *repeats; /* maps each recording's base name to whether another folder has it too */
} search;

/* The path without its extension. It is empty unless the utterance is the whole of a file. */
static const char *stem_of(char stem[PATH_MAX], const sfe_utterance *utterance) {
    const char *path = utterance->path;
    const bool is_whole_file = !utterance->is_command && !utterance->offset && utterance->end == 0;
    const size_t length = sfe_audio_stem(path) ? sfe_audio_stem(path) : strlen(path);
    snprintf(stem, PATH_MAX, "%.*s", is_whole_file ? (int)length : 0, path);
    return stem;
}

static bool find_repeats(search *s, sfe_error *error) {
    s->repeats = json_object();
    for (size_t i = 0; i < s->corpus->count; i++) {
        char stem[PATH_MAX];
        const char *name = basename(stem_of(stem, &s->corpus->utterances[i]));
        json_t *repeats = json_boolean(json_object_get(s->repeats, name));
        if (json_object_set_new_nocheck(s->repeats, name, repeats) != 0)
            return sfe_fail_memory(error);
    }
    return true;
}

static const sfe_transcript_entry *by_key(const sfe_transcript_index *index,
                                          const sfe_utterance *utterance) {
    char name[PATH_MAX];
    const size_t stem = sfe_audio_stem(utterance->key);
    snprintf(name, sizeof name, "%.*s", (int)(stem ? stem : sizeof name), utterance->key);
    return sfe_transcript_named(index, name);
}

/* By key, then by the longest end of the path, and then by a base name that cannot be another's. */
static const sfe_transcript_entry *look_up(const search *s, const sfe_transcript_index *index,
                                           const sfe_utterance *utterance) {
    char stem[PATH_MAX];
    const sfe_transcript_entry *entry = by_key(index, utterance);
    for (const char *end = stem_of(stem, utterance); !entry && *end;) {
        entry = sfe_transcript_named(index, end);
        end = strchrnul(end, '/');
        end += *end == '/';
    }
    if (entry || !*stem || json_is_true(json_object_get(s->repeats, basename(stem))))
        return entry;
    return sfe_transcript_ending_in(index, basename(stem));
}

static void forget(sfe_utterance *utterance) {
    free(utterance->text);
    free(utterance->text_path);
    utterance->text = utterance->text_path = NULL;
}

/* Takes ownership of the text. */
static bool give(sfe_utterance *utterance, char *text, const char *path, sfe_error *error) {
    forget(utterance);
    utterance->text = text;
    utterance->text_path = strdup(path);
    return (utterance->text && utterance->text_path) || sfe_fail_memory(error);
}

static bool take_file(sfe_utterance *utterance, const char *stem, sfe_error *error) {
    char path[PATH_MAX], *text;
    if (!sfe_transcript_read_at(stem, path, &text, error))
        return false;
    return !text || give(utterance, text, path, error);
}

/* The entry may be NULL. */
static bool take_entry(sfe_utterance *utterance, const sfe_transcript_entry *entry,
                       sfe_error *error) {
    if (!entry)
        return true;
    if (!entry->text)
        return take_file(utterance, entry->path, error);
    if (entry->rival)
        return sfe_fail(error, SFE_E_DATA, "%s:%zu: '%.100s' has another sentence, on line %zu",
                        entry->path, entry->line, utterance->key, entry->rival);
    if (!sfe_is_utf8(entry->text))
        return sfe_fail(error, SFE_E_DATA, "%s:%zu: the transcript is not UTF-8", entry->path,
                        entry->line);
    return give(utterance, strdup(entry->text), entry->path, error);
}

static bool take_from_chapter(search *s, sfe_utterance *utterance, const char *stem,
                              sfe_error *error) {
    char path[PATH_MAX];
    if (!sfe_librispeech_transcripts(path, stem))
        return true;
    if (strcmp(path, s->chapter_path) != 0) {
        memcpy(s->chapter_path, path, sizeof path);
        sfe_transcript_index_free(&s->chapter);
        if (!sfe_transcript_index_add(&s->chapter, path, s->monitor, error))
            return false;
    }
    return take_entry(utterance, sfe_transcript_named(&s->chapter, basename(stem)), error);
}

static bool find_one(search *s, sfe_utterance *utterance, sfe_error *error) {
    if (!take_entry(utterance, look_up(s, &s->named, utterance), error))
        return false;
    if (utterance->text)
        return sfe_is_utf8(utterance->text) ||
               sfe_fail(error, SFE_E_DATA, "%s: its sentence in the table is not UTF-8",
                        sfe_utterance_name(utterance));
    /* Kaldi's keys have nothing to do with its paths. */
    const sfe_transcript_entry *own =
        s->corpus->is_tree ? look_up(s, &s->own, utterance) : by_key(&s->own, utterance);
    char stem[PATH_MAX];
    if (own || !*stem_of(stem, utterance))
        return take_entry(utterance, own, error);
    if (!take_file(utterance, stem, error))
        return false;
    return utterance->text || take_from_chapter(s, utterance, stem, error);
}

static bool read_named(search *s, const char *path, sfe_error *error) {
    if (!sfe_transcript_index_add(&s->named, path, s->monitor, error))
        return false;
    for (size_t i = 0; i < s->corpus->count; i++)
        if (look_up(s, &s->named, &s->corpus->utterances[i]))
            return true;
    return sfe_fail(error, SFE_E_DATA, "%s: it has no transcript for '%.100s' or any other: %s",
                    path, s->corpus->utterances->key,
                    sfe_is_folder(path)
                        ? "expected KEY.txt or KEY.lab"
                        : "expected lines of KEY SENTENCE, or the titles 'path' and 'sentence'");
}

static bool find_all(search *s, const char *path, sfe_error *error) {
    const sfe_corpus *corpus = s->corpus;
    if ((path || corpus->text_path) && !find_repeats(s, error))
        return false;
    if (path && !read_named(s, path, error))
        return false;
    const bool is_read = !corpus->text_path ||
                         sfe_transcript_index_add(&s->own, corpus->text_path, s->monitor, error);
    if (!is_read && !sfe_monitor_skip(s->monitor, error))
        return false;
    for (size_t i = 0; i < corpus->count; i++) {
        if (!find_one(s, &corpus->utterances[i], error)) {
            forget(&corpus->utterances[i]);
            if (!sfe_monitor_skip(s->monitor, error))
                return false;
        }
        if (!sfe_monitor_check_cancel(s->monitor, error))
            return false;
    }
    return true;
}

static bool take_whole(sfe_utterance *utterance, const char *path, sfe_error *error) {
    char *text;
    if (!sfe_transcript_read(path, &text, error))
        return false;
    if (!text)
        return sfe_fail(error, SFE_E_DATA, "%s: no transcript: it is empty, or has timed labels",
                        path);
    return give(utterance, text, path, error);
}

bool sfe_transcripts_find(sfe_corpus *corpus, const char *path, const sfe_monitor *monitor,
                          sfe_error *error) {
    if (corpus->count == 0)
        return true;
    const bool is_alone = corpus->count == 1 && !corpus->has_keys;
    if (is_alone && path && !sfe_is_folder(path) && !sfe_names_many_transcripts(path))
        return take_whole(corpus->utterances, path, error);
    search s = {.corpus = corpus, .monitor = monitor};
    const bool ok = find_all(&s, path, error);
    sfe_transcript_index_free(&s.named);
    sfe_transcript_index_free(&s.own);
    sfe_transcript_index_free(&s.chapter);
    json_decref(s.repeats);
    return ok;
}

bool sfe_has_transcripts(const sfe_corpus *corpus) {
    enum { TRIED = 20 };
    for (size_t i = 0; i < corpus->count; i += corpus->count / TRIED + 1) {
        const sfe_utterance *utterance = &corpus->utterances[i];
        char stem[PATH_MAX], path[PATH_MAX], *text = NULL;
        if (*stem_of(stem, utterance))
            sfe_transcript_read_at(stem, path, &text, &(sfe_error){0});
        const bool is_found = text || utterance->text || sfe_librispeech_transcripts(path, stem);
        free(text);
        if (is_found)
            return true;
    }
    return corpus->text_path != NULL;
}
