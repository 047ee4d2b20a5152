/* Walks a folder tree. Links wait until the folders themselves are walked, so that a
 * recording keeps its own name, and no folder is walked twice. */
#include "model/corpus/readers.h"

#include "common/file_set.h"

#include <errno.h>
#include <fts.h>
#include <string.h>

typedef struct {
    const sfe_monitor *monitor;
    sfe_file_visitor *visitor;
    void *user;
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
    const bool is_file = kind == FTS_F || kind == FTS_SLNONE;
    return !is_file || w->visitor(w->user, entry->fts_path, error);
}

/* Takes the first waiting path, and follows it if it is a link. */
static bool walk_next(walker *w, sfe_error *error) {
    char *path = sfe_buffer_data(&w->waiting);
    FTS *tree =
        fts_open((char *[]){path, NULL}, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, by_name);
    if (!tree)
        return sfe_fail_system(error, path, "read");
    sfe_buffer_drop(&w->waiting, strlen(path) + 1);
    bool ok = true;
    for (FTSENT *entry; ok && (entry = fts_read(tree));)
        ok = sfe_monitor_check_cancel(w->monitor, error) && visit(w, tree, entry, error);
    fts_close(tree);
    return ok;
}

bool sfe_walk_tree(const char *root, sfe_file_visitor *visitor, void *user,
                   const sfe_monitor *monitor, sfe_error *error) {
    walker w = {.monitor = monitor, .visitor = visitor, .user = user};
    bool ok = sfe_buffer_append(&w.waiting, root, strlen(root) + 1, error);
    while (ok && sfe_buffer_size(&w.waiting) > 0)
        ok = walk_next(&w, error);
    sfe_file_set_free(&w.folders);
    sfe_buffer_free(&w.waiting);
    return ok;
}
