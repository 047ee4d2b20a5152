#include "common/files.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool read_all(int fd, const char *path, size_t max_bytes, sfe_buffer *contents,
                     sfe_error *error) {
    struct stat status;
    if (fstat(fd, &status) != 0)
        return sfe_fail_system(error, path, "read");
    size_t step = (size_t)status.st_size + 4096;
    while ((size_t)status.st_size <= max_bytes && sfe_buffer_size(contents) <= max_bytes) {
        char *room = sfe_buffer_room(contents, step, error);
        if (!room)
            return false;
        ssize_t size = read(fd, room, step);
        if (size < 0)
            return sfe_fail_system(error, path, "read");
        if (size == 0) {
            *room = '\0';
            return true;
        }
        sfe_buffer_keep(contents, (size_t)size);
        step = 4096;
    }
    return sfe_fail(error, SFE_E_LIMIT, "%s: over the size limit of %zu MiB for such a file", path,
                    max_bytes >> 20);
}

bool sfe_file_read(const char *path, size_t max_bytes, sfe_buffer *contents, sfe_error *error) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return sfe_fail_system(error, path, "read");
    bool ok = read_all(fd, path, max_bytes, contents, error);
    close(fd);
    return ok;
}

int sfe_folder_length(const char *path) {
    return (int)(basename(path) - path);
}

static bool stat_folder_of(const char *path, struct stat *status) {
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s.", sfe_folder_length(path), path);
    return stat(folder, status) == 0;
}

static bool is_same_inode(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

bool sfe_is_in_same_folder(const char *a, const char *b) {
    struct stat first, second;
    return stat_folder_of(a, &first) && stat_folder_of(b, &second) &&
           is_same_inode(&first, &second);
}

bool sfe_is_same_file(const char *a, const char *b) {
    struct stat first, second;
    if (stat(a, &first) == 0)
        return S_ISREG(first.st_mode) && stat(b, &second) == 0 && is_same_inode(&first, &second);
    if (strcmp(a, "-") == 0 || strcmp(basename(a), basename(b)) != 0)
        return false;
    return sfe_is_in_same_folder(a, b);
}

bool sfe_is_folder(const char *path) {
    struct stat status;
    return strcmp(path, "-") != 0 && stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool sfe_is_regular_file(const char *path) {
    struct stat status;
    return strcmp(path, "-") != 0 && stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

bool sfe_file_make_parents(const char *path, sfe_error *error) {
    for (size_t length = 1; length < sfe_min(strlen(path), PATH_MAX); length++) {
        if (path[length] != '/')
            continue;
        char folder[PATH_MAX];
        snprintf(folder, sizeof folder, "%.*s", (int)length, path);
        if (mkdir(folder, 0777) != 0 && errno != EEXIST)
            return sfe_fail_system(error, folder, "create the folder");
    }
    return true;
}

void sfe_hold_standard_descriptors(void) {
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0) /* It is opened the wrong way round, so using it fails. */
            open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY);
}

/* Returns N if the path is /proc/self/fd/N, where /dev/stdout and /dev/fd lead; or else -1. */
static int descriptor_of(const char *path) {
    struct stat folder, own;
    const bool is_own = stat_folder_of(path, &folder) && stat("/proc/self/fd", &own) == 0 &&
                        is_same_inode(&folder, &own);
    return is_own ? (int)strtol(basename(path), NULL, 10) : -1;
}

/* Returns where a chain of links ends, whether or not a file is there. The caller frees it. */
static char *follow_links(const char *path) {
    enum { MAX_LINKS = 40 };
    char *at = strdup(path);
    for (int links = 0; at && links < MAX_LINKS; links++) {
        char target[PATH_MAX];
        const ssize_t size = readlink(at, target, sizeof target);
        if (size <= 0 || descriptor_of(at) >= 0)
            return at;
        const int folder = *target == '/' ? 0 : sfe_folder_length(at);
        char *next = sfe_text_format("%.*s%.*s", folder, at, (int)size, target);
        free(at);
        at = next;
    }
    errno = at ? ELOOP : ENOMEM;
    free(at);
    return NULL;
}

/* Only root may give a file away; others can at least keep its group. Failing that, the new group
 * is allowed no more than everyone else was. */
static void copy_owner_and_mode(int fd, const struct stat *existing) {
    const bool has_group = fchown(fd, existing->st_uid, existing->st_gid) == 0 ||
                           fchown(fd, (uid_t)-1, existing->st_gid) == 0;
    const mode_t others_as_group = (existing->st_mode & S_IRWXO) << 3;
    const mode_t refused = has_group ? 0 : S_IRWXG & ~others_as_group;
    fchmod(fd, existing->st_mode & ACCESSPERMS & ~refused);
}

/* A copy shares the descriptor's place in its file, so that >> appends. */
static FILE *open_descriptor(int fd) {
    const int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    FILE *file = copy < 0 ? NULL : fdopen(copy, "w");
    if (!file && copy >= 0) {
        close(copy);
        errno = EBADF;
    }
    return file;
}

static FILE *open_temporary(sfe_output *output, const struct stat *existing) {
    if (existing && access(output->target, W_OK) != 0)
        return NULL;
    output->is_temporary = sfe_temporary_open(&output->temporary, output->target);
    if (!output->is_temporary)
        return NULL;
    if (existing)
        copy_owner_and_mode(output->temporary.fd, existing);
    return open_descriptor(output->temporary.fd);
}

static FILE *open_path(sfe_output *output) {
    struct stat status;
    output->target = follow_links(output->path);
    if (!output->target)
        return NULL;
    if (descriptor_of(output->target) >= 0)
        return open_descriptor(descriptor_of(output->target));
    if (stat(output->path, &status) != 0)
        return open_temporary(output, NULL);
    return S_ISREG(status.st_mode) ? open_temporary(output, &status) : fopen(output->path, "we");
}

bool sfe_output_open(sfe_output *output, const char *path, sfe_error *error) {
    const bool is_stdout = strcmp(path, "-") == 0;
    *output = (sfe_output){.path = strdup(is_stdout ? "standard output" : path)};
    if (!output->path)
        return sfe_fail_memory(error);
    output->file = is_stdout ? open_descriptor(STDOUT_FILENO) : open_path(output);
    if (output->file)
        return true;
    sfe_error_set_system(error, output->path, "write");
    sfe_output_discard(output);
    return false;
}

static void cut_back(FILE *file, off_t size) {
    __fpurge(file);
    if (fseeko(file, size, SEEK_SET) == 0 && ftruncate(fileno(file), size) == 0)
        clearerr(file);
}

bool sfe_output_write(sfe_output *output, const void *bytes, size_t size, sfe_error *error) {
    const off_t before = output->is_temporary ? ftello(output->file) : 0;
    if (size == 0)
        return true;
    if (fwrite(bytes, size, 1, output->file) == 1 && fflush(output->file) == 0)
        return true;
    sfe_error_set_system(error, output->path, "write");
    if (output->is_temporary)
        cut_back(output->file, before);
    return false;
}

bool sfe_output_flush(sfe_output *output, sfe_error *error) {
    if (fflush(output->file) != 0 || ferror(output->file))
        return sfe_fail_system(error, output->path, "write");
    return true;
}

static bool close_and_rename(sfe_output *output, const char *path, bool durable, sfe_error *error) {
    if (!sfe_output_flush(output, error))
        return false;
    if (durable && output->is_temporary && fsync(fileno(output->file)) != 0)
        return sfe_fail_system(error, output->path, "write");
    const int status = fclose(output->file);
    output->file = NULL;
    if (status != 0)
        return sfe_fail_system(error, output->path, "write");
    if (output->is_temporary && !sfe_temporary_rename(&output->temporary, path))
        return sfe_fail_system(error, output->path, "write");
    return true;
}

bool sfe_output_commit_as(sfe_output *output, const char *path, bool durable, sfe_error *error) {
    const bool ok = close_and_rename(output, path, durable, error);
    sfe_output_discard(output);
    return ok;
}

bool sfe_output_commit(sfe_output *output, bool durable, sfe_error *error) {
    return sfe_output_commit_as(output, output->target, durable, error);
}

void sfe_output_discard(sfe_output *output) {
    if (output->file)
        fclose(output->file);
    if (output->is_temporary)
        sfe_temporary_close(&output->temporary);
    free(output->path);
    free(output->target);
    *output = (sfe_output){0};
}
