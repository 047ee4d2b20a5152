#include "common/files.h"

#include "common/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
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

static bool stat_folder_of(const char *path, struct stat *status) {
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s.", (int)(basename(path) - path), path);
    return stat(folder, status) == 0;
}

bool sfe_is_same_file(const char *a, const char *b) {
    struct stat first, second;
    const bool comparable = stat(a, &first) == 0
                                ? S_ISREG(first.st_mode) && stat(b, &second) == 0
                                : strcmp(a, "-") != 0 && strcmp(basename(a), basename(b)) == 0 &&
                                      stat_folder_of(a, &first) && stat_folder_of(b, &second);
    return comparable && first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

bool sfe_file_make_parents(const char *path, sfe_error *error) {
    char *folder = sfe_allocated(strdup(path), error);
    bool ok = folder != NULL;
    for (char *slash = folder; ok && *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        if (mkdir(folder, 0777) != 0 && errno != EEXIST)
            ok = sfe_fail_system(error, folder, "create the folder");
        *slash = '/';
    }
    free(folder);
    return ok;
}

static FILE *open_beside(sfe_output *output, const struct stat *existing) {
    if (existing && access(output->path, W_OK) != 0)
        return NULL;
    /* A link stays a link: the file it leads to is the one replaced. */
    output->target = existing ? realpath(output->path, NULL) : strdup(output->path);
    if (!output->target)
        return NULL;
    const char *slash = strrchr(output->target, '/');
    const int folder = slash ? (int)(slash + 1 - output->target) : 0;
    for (unsigned attempt = 0;; attempt++) {
        char *name = sfe_text_format("%.*s.%.100s.%d-%u.tmp", folder, output->target,
                                     output->target + folder, getpid(), attempt);
        FILE *file = name ? fopen(name, "wxe") : NULL;
        if (file) {
            output->temporary = name;
            if (existing)
                fchmod(fileno(file), existing->st_mode & 0777);
            return file;
        }
        free(name);
        if (errno != EEXIST)
            return NULL;
    }
}

bool sfe_output_open(sfe_output *output, const char *path, sfe_error *error) {
    const bool is_stdout = strcmp(path, "-") == 0;
    struct stat status;
    *output = (sfe_output){.path = strdup(is_stdout ? "standard output" : path)};
    if (!output->path)
        return sfe_fail_memory(error);
    if (is_stdout)
        output->file = fdopen(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0), "w");
    else if (stat(path, &status) != 0)
        output->file = open_beside(output, NULL);
    else
        output->file = S_ISREG(status.st_mode) ? open_beside(output, &status) : fopen(path, "we");
    if (output->file)
        return true;
    sfe_error_set_system(error, output->path, "write");
    sfe_output_discard(output);
    return false;
}

bool sfe_output_write(sfe_output *output, const void *bytes, size_t size, sfe_error *error) {
    return size == 0 || fwrite(bytes, 1, size, output->file) == size ||
           sfe_fail_system(error, output->path, "write");
}

bool sfe_output_commit(sfe_output *output, bool durable, sfe_error *error) {
    bool ok = fflush(output->file) == 0 && !ferror(output->file) &&
              (!durable || !output->temporary || fsync(fileno(output->file)) == 0);
    if (ok) {
        ok = fclose(output->file) == 0 &&
             (!output->temporary || rename(output->temporary, output->target) == 0);
        output->file = NULL;
    }
    if (ok) {
        free(output->temporary);
        output->temporary = NULL;
    } else {
        sfe_error_set_system(error, output->path, "write");
    }
    sfe_output_discard(output);
    return ok;
}

void sfe_output_discard(sfe_output *output) {
    if (output->file)
        fclose(output->file);
    if (output->temporary)
        unlink(output->temporary);
    free(output->path);
    free(output->temporary);
    free(output->target);
    *output = (sfe_output){0};
}
