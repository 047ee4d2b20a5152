#include "model/corpus/corpus.h"

#include "dsp/text.h"

#include <errno.h>
#include <fts.h>
#include <stdlib.h>
#include <string.h>

static size_t stem_length(const char *name) {
    static const char *const extensions[] = {".wav",  ".sph",  ".flac", ".aiff", ".aif",
                                             ".aifc", ".w64",  ".ogg",  ".oga",  ".opus",
                                             ".mp3",  ".rf64", ".caf",  ".au"};
    for (size_t i = 0; i < SFE_COUNT(extensions); i++)
        if (sfe_text_ends_with(name, extensions[i]))
            return strlen(name) - strlen(extensions[i]);
    return 0;
}

static bool add(sfe_corpus *corpus, const FTSENT *file, size_t root_length, sfe_error *error) {
    const char *below = file->fts_path + root_length;
    below += strspn(below, "/");
    const sfe_utterance utterance = {
        .key = strndup(below, stem_length(below)),
        .path = strdup(file->fts_path),
        .speaker = strndup(below, strlen(below) - file->fts_namelen),
    };
    if (utterance.key && utterance.path && utterance.speaker &&
        sfe_buffer_append(&corpus->storage, &utterance, sizeof utterance, error)) {
        corpus->utterances = sfe_buffer_data(&corpus->storage);
        corpus->count++;
        return true;
    }
    free(utterance.key);
    free(utterance.path);
    free(utterance.speaker);
    return sfe_fail_memory(error);
}

static bool walk(sfe_corpus *corpus, const char *root, sfe_error *error) {
    FTS *tree = fts_open((char *[]){(char *)root, NULL}, FTS_LOGICAL | FTS_NOCHDIR, NULL);
    if (!tree)
        return sfe_fail_system(error, root, "read");
    bool ok = true;
    for (FTSENT *entry; ok && (entry = fts_read(tree));) {
        const int kind = entry->fts_info;
        if (entry->fts_level > 0 && entry->fts_name[0] == '.') {
            fts_set(tree, entry, FTS_SKIP);
        } else if (kind == FTS_DNR || kind == FTS_ERR || kind == FTS_NS) {
            errno = entry->fts_errno;
            ok = sfe_fail_system(error, entry->fts_path, "read");
        } else if ((kind == FTS_F || kind == FTS_SLNONE) && entry->fts_level > 0 &&
                   stem_length(entry->fts_name)) {
            ok = add(corpus, entry, strlen(root), error);
        }
    }
    fts_close(tree);
    return ok;
}

static int by_key(const void *a, const void *b) {
    return strcmp(((const sfe_utterance *)a)->key, ((const sfe_utterance *)b)->key);
}

bool sfe_corpus_read(sfe_corpus *corpus, const char *path, sfe_error *error) {
    if (!walk(corpus, path, error))
        return false;
    if (corpus->count == 0)
        return sfe_fail(error, SFE_E_DATA, "%s: no audio files in this folder or below it", path);
    qsort(corpus->utterances, corpus->count, sizeof *corpus->utterances, by_key);
    for (size_t i = 1; i < corpus->count; i++)
        if (by_key(&corpus->utterances[i - 1], &corpus->utterances[i]) == 0)
            return sfe_fail(error, SFE_E_DATA, "%s and %s would have the same name",
                            corpus->utterances[i - 1].path, corpus->utterances[i].path);
    return true;
}

void sfe_corpus_free(sfe_corpus *corpus) {
    for (size_t i = 0; i < corpus->count; i++) {
        free(corpus->utterances[i].key);
        free(corpus->utterances[i].path);
        free(corpus->utterances[i].speaker);
    }
    sfe_buffer_free(&corpus->storage);
    *corpus = (sfe_corpus){0};
}
