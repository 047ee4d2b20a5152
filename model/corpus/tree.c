/* A folder tree. Links wait until the folders themselves are walked, so that a recording keeps its
 * own name, and no folder is walked twice. */
#include "model/corpus/readers.h"

#include "common/file_set.h"
#include "model/corpus/file_kinds.h"

#include <errno.h>
#include <fts.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *root;
    const sfe_monitor *monitor;
    size_t (*stem)(const char *name);
    sfe_corpus *files;
    sfe_file_set folders;
    sfe_buffer waiting; /* paths, each ending in a zero byte */
} walker;

static int by_name(const FTSENT **a, const FTSENT **b) {
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

static bool visit(walker *w, FTS *tree, FTSENT *entry, sfe_error *error) {
    const int kind = entry->fts_info;
    const bool is_hidden = entry->fts_level > 0 && entry->fts_name[0] == '.';
    if (is_hidden || (kind == FTS_D && sfe_file_set_has(&w->folders, entry->fts_statp))) {
        fts_set(tree, entry, FTS_SKIP);
        return true;
    }
    if (kind == FTS_D)
        return sfe_file_set_add(&w->folders, entry->fts_statp, error);
    if (kind == FTS_SL)
        return sfe_buffer_append(&w->waiting, entry->fts_path, strlen(entry->fts_path) + 1, error);
    if (kind == FTS_DNR || kind == FTS_ERR || kind == FTS_NS) {
        errno = entry->fts_errno;
        sfe_error_set_system(error, entry->fts_path, "read");
        return sfe_monitor_skip(w->monitor, error);
    }
    if ((kind != FTS_F && kind != FTS_SLNONE) || !w->stem(entry->fts_name))
        return true;
    const char *below = entry->fts_path + strlen(w->root);
    return sfe_add_file(w->files, entry->fts_path, below + strspn(below, "/"), error);
}

/* Follows `path` itself, if it is a link. */
static bool walk(walker *w, const char *path, sfe_error *error) {
    FTS *tree = fts_open((char *[]){(char *)path, NULL}, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR,
                         by_name);
    if (!tree)
        return sfe_fail_system(error, path, "read");
    bool ok = true;
    for (FTSENT *entry; ok && (entry = fts_read(tree));)
        ok = sfe_monitor_check_cancel(w->monitor, error) && visit(w, tree, entry, error);
    fts_close(tree);
    return ok;
}

static bool walk_all(walker *w, sfe_error *error) {
    bool ok = walk(w, w->root, error);
    while (ok && sfe_buffer_size(&w->waiting) > 0) {
        char *path = strdup(sfe_buffer_data(&w->waiting));
        if (!path)
            return sfe_fail_memory(error);
        sfe_buffer_drop(&w->waiting, strlen(path) + 1);
        ok = walk(w, path, error);
        free(path);
    }
    return ok;
}

bool sfe_list_tree(sfe_corpus *files, const char *root, size_t (*stem)(const char *name),
                   const sfe_monitor *monitor, sfe_error *error) {
    walker w = {.root = root, .monitor = monitor, .stem = stem, .files = files};
    const bool ok = walk_all(&w, error);
    sfe_file_set_free(&w.folders);
    sfe_buffer_free(&w.waiting);
    return ok;
}

bool sfe_read_tree(sfe_corpus *corpus, const char *root, const sfe_monitor *monitor,
                   sfe_error *error) {
    sfe_corpus files = {0};
    corpus->is_tree = true;
    bool ok = sfe_list_tree(&files, root, sfe_audio_stem, monitor, error);
    if (ok)
        ok = sfe_sort_files_into(corpus, &files, monitor, error);
    sfe_corpus_free(&files);
    return ok;
}
