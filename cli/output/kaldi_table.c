#include "cli/output/kaldi_table.h"

#include "cli/arguments.h"
#include "cli/output/guard.h"
#include "cli/output/partial.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

/* Utterances differ in length, so a thread needs spare entries if it is not to wait for another. */
enum { ENTRIES_PER_THREAD = 3 };

typedef struct {
    matrix_writer matrix;
    const char *key;
    bool is_ended, is_kept;
} entry;

struct kaldi_table {
    kaldi_table_paths paths;
    sfe_output archive, script;
    bool writes_directly; /* one thread and a seekable file, so that nothing need be held */
    uint64_t size;        /* of the whole entries in the archive */

    pthread_mutex_t lock; /* guards the rest, except an entry that is being filled or written */
    pthread_cond_t moved;
    size_t next; /* the index to write */
    bool is_writing;
    sfe_error failure;
    size_t entry_count;
    entry entries[]; /* a ring */
};

/* Whether the comma list that ends at the colon has this word. */
static bool has_word(const char *text, const char *word) {
    for (size_t length;; text += length + 1) {
        length = strcspn(text, ",:");
        if (length == strlen(word) && strncmp(text, word, length) == 0)
            return true;
        if (text[length] != ',')
            return false;
    }
}

static void check_path(const char *path) {
    if (!*path)
        usage_error("a Kaldi table needs a file, or - for standard output");
    if (path[strspn(path, " ")] == '|')
        usage_error("a command cannot be the output; write to ark:- and pipe that to it");
}

bool kaldi_table_parse(char *text, kaldi_table_paths *paths) {
    char *colon = strchr(text, ':');
    if (!colon || (!has_word(text, "ark") && !has_word(text, "scp")))
        return false;
    const bool has_script = has_word(text, "scp");
    char *comma = has_script ? strchr(colon, ',') : NULL;
    if (!has_word(text, "ark") || (has_script && !comma) || strncmp(text, "scp", 3) == 0)
        usage_error("a script file is written with its archive: ark,scp:FILE.ark,FILE.scp");
    *paths =
        (kaldi_table_paths){.archive = colon + 1,
                            .script = comma ? comma + 1 : NULL,
                            .format = has_word(text, "t") ? &format_kaldi_text : &format_kaldi};
    *colon = '\0';
    while (text) {
        const char *word = strsep(&text, ",");
        if (!*word || !has_word("ark,scp,t,b,f,nf,p", word))
            usage_error("unknown option '%s' for a Kaldi table", word);
    }
    if (comma) {
        *comma = '\0';
        check_path(paths->script);
        if (strcmp(paths->archive, "-") == 0 || sfe_is_same_file(paths->archive, paths->script))
            usage_error("an archive that has a script file must be a file of its own");
    }
    check_path(paths->archive);
    if (!paths->format->is_text && strcmp(paths->archive, "-") == 0 && isatty(STDOUT_FILENO))
        usage_error("not writing binary data to a terminal; write ark,t:- or redirect it");
    return true;
}

bool kaldi_table_check_key(const char *key, sfe_error *error) {
    for (const unsigned char *c = (const unsigned char *)key; *c; c++)
        if (*c == ' ' || *c == 0xFF || iscntrl(*c))
            return sfe_fail(error, SFE_E_DATA,
                            "'%s': a Kaldi key cannot hold a space or a control character; rename "
                            "the file, or give it a key in a wav.scp",
                            key);
    return true;
}

kaldi_table *kaldi_table_open(const kaldi_table_paths *paths, size_t threads, sfe_error *error) {
    const size_t count = threads == 1 ? 1 : ENTRIES_PER_THREAD * threads;
    kaldi_table *t = sfe_allocated(calloc(1, sizeof *t + count * sizeof(entry)), error);
    if (!t)
        return NULL;
    *t = (kaldi_table){.paths = *paths,
                       .lock = PTHREAD_MUTEX_INITIALIZER,
                       .moved = PTHREAD_COND_INITIALIZER,
                       .entry_count = count};
    if (!guard_open(&t->archive, paths->archive, WRITES_DATA, error))
        goto fail;
    if (paths->script && !guard_open(&t->script, paths->script, WRITES_DATA, error))
        goto fail;
    t->writes_directly = threads == 1 && t->archive.is_temporary;
    return t;
fail:
    kaldi_table_close(t, false, error);
    return NULL;
}

/* Other runs that write the pair wait for this. But not for ever, since the lock may be that of a
 * script which runs this one. */
static int lock_folder_of(const char *path) {
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s.", (int)(basename(path) - path), path);
    const int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    for (int ms = 0;
         fd >= 0 && ms < 10000 && flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK; ms++)
        usleep(1000);
    return fd;
}

static bool write_script_line(kaldi_table *t, const char *key, const char *archive, uint64_t offset,
                              sfe_error *error) {
    if (fprintf(t->script.file, "%s %s:%" PRIu64 "\n", key, archive, offset) <= 0)
        return sfe_fail_system(error, t->script.path, "write");
    return true;
}

/* Live audio makes one entry. Its line, which is still in the buffer, gives way to one with the
 * name under which the archive is kept. */
static void keep_partial_pair(kaldi_table *t) {
    const char *key = t->entries[0].key;
    char name[PATH_MAX];
    sfe_error ignored;
    __fpurge(t->script.file);
    if (partial_keep(&t->archive, name) &&
        write_script_line(t, key, name, strlen(key) + 1, &ignored))
        partial_keep(&t->script, name);
}

/* A script file with another run's archive gives wrong rows, so while the archive changes there is
 * none. */
static bool replace_pair(kaldi_table *t, sfe_error *error) {
    if (t->script.is_temporary && unlink(t->script.target) != 0 && errno != ENOENT)
        return sfe_fail_system(error, t->script.path, "write");
    return sfe_output_commit(&t->archive, false, error) &&
           sfe_output_commit(&t->script, false, error);
}

static bool commit(kaldi_table *t, sfe_error *error) {
    if (!t->paths.script)
        return guard_commit(&t->archive, error);
    if (!partial_check_whole(error)) {
        keep_partial_pair(t);
        return false;
    }
    if (!sfe_output_flush(&t->script, error))
        return false;
    const int lock = t->archive.is_temporary ? lock_folder_of(t->archive.target) : -1;
    const bool ok = replace_pair(t, error);
    if (lock >= 0)
        close(lock);
    return ok;
}

bool kaldi_table_close(kaldi_table *t, bool ok, sfe_error *error) {
    if (!t)
        return ok;
    if (ok)
        ok = commit(t, error);
    sfe_output_discard(&t->archive);
    sfe_output_discard(&t->script);
    for (size_t i = 0; i < t->entry_count; i++)
        matrix_writer_free(&t->entries[i].matrix);
    free(t);
    return ok;
}

static bool write_key(kaldi_table *t, const char *key, sfe_error *error) {
    if (fprintf(t->archive.file, "%s ", key) <= 0)
        return sfe_fail_system(error, t->archive.path, "write");
    return true;
}

static bool write_entry(kaldi_table *t, entry *e, sfe_error *error) {
    const uint64_t offset = t->size + strlen(e->key) + 1;
    if (!t->writes_directly && !write_key(t, e->key, error))
        return false;
    if (!matrix_writer_finish(&e->matrix, &t->archive, error))
        return false;
    t->size = offset + e->matrix.size;
    return !t->paths.script || write_script_line(t, e->key, t->paths.archive, offset, error);
}

static bool truncate_entry(kaldi_table *t, sfe_error *error) {
    if (t->writes_directly && (fseeko(t->archive.file, (off_t)t->size, SEEK_SET) != 0 ||
                               ftruncate(fileno(t->archive.file), (off_t)t->size) != 0))
        return sfe_fail_system(error, t->archive.path, "write");
    return true;
}

/* Gives up the lock, and passes on a failure on any thread. */
static bool unlock_and_check(kaldi_table *t, sfe_error *error) {
    const bool ok = t->failure.code == SFE_OK;
    if (!ok)
        *error = t->failure;
    pthread_mutex_unlock(&t->lock);
    return ok;
}

matrix_writer *kaldi_table_begin(kaldi_table *t, size_t index, const char *key, sfe_error *error) {
    pthread_mutex_lock(&t->lock);
    while (index >= t->next + t->entry_count && t->failure.code == SFE_OK)
        pthread_cond_wait(&t->moved, &t->lock);
    if (!unlock_and_check(t, error))
        return NULL;
    entry *e = &t->entries[index % t->entry_count];
    e->key = key;
    sfe_output *direct = t->writes_directly ? &t->archive : NULL;
    if (direct && !write_key(t, key, error))
        return NULL;
    if (!matrix_writer_begin(&e->matrix, t->paths.format, direct, error))
        return NULL;
    return &e->matrix;
}

/* Whichever thread finds the archive free writes all that is ready, and the others carry on. */
bool kaldi_table_end(kaldi_table *t, size_t index, bool keep, sfe_error *error) {
    entry *e = &t->entries[index % t->entry_count];
    pthread_mutex_lock(&t->lock);
    e->is_ended = true;
    e->is_kept = keep;
    while (!t->is_writing && t->failure.code == SFE_OK) {
        e = &t->entries[t->next % t->entry_count];
        if (!e->is_ended)
            break;
        t->is_writing = true;
        pthread_mutex_unlock(&t->lock);
        const bool ok = e->is_kept ? write_entry(t, e, error) : truncate_entry(t, error);
        pthread_mutex_lock(&t->lock);
        if (!ok)
            t->failure = *error;
        t->is_writing = e->is_ended = false;
        t->next++;
        pthread_cond_broadcast(&t->moved);
    }
    return unlock_and_check(t, error);
}
