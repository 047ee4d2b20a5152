#include "common/temporary.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* Locks may not reach between machines, so a name is checked before it is acted on. */
static bool has_name(int fd, const char *name) {
    struct stat opened, named;
    if (fstat(fd, &opened) != 0 || lstat(name, &named) != 0)
        return false;
    errno = ESTALE;
    return opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

static void remove_if_abandoned(const char *name) {
    const int fd = open(name, O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return;
    if (flock(fd, LOCK_EX | LOCK_NB) == 0 && has_name(fd, name))
        unlink(name);
    close(fd);
}

/* Gives the name to the open file or, if there is none, to a new one. */
static bool take_name(sfe_temporary *file, const char *name) {
    if (file->fd < 0) {
        file->fd = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        return file->fd >= 0;
    }
    char own[32];
    snprintf(own, sizeof own, "/proc/self/fd/%d", file->fd);
    return linkat(AT_FDCWD, own, AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
}

static bool take_free_name(sfe_temporary *file, const char *target) {
    const char *base = basename(target);
    for (unsigned number = 0;; number++) {
        char *name =
            sfe_text_format("%.*s.%.200s.%u.tmp", (int)(base - target), target, base, number);
        if (!name)
            return false;
        remove_if_abandoned(name);
        if (take_name(file, name)) {
            file->name = name;
            return true;
        }
        free(name);
        if (errno != EEXIST)
            return false;
    }
}

bool sfe_temporary_open(sfe_temporary *file, const char *target) {
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s.", (int)(basename(target) - target), target);
    *file = (sfe_temporary){.fd = -1};
    if (access("/proc/self/fd", F_OK) == 0) /* Without that, it could never be given a name. */
        file->fd = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
    if (file->fd < 0 && !take_free_name(file, target))
        return false;
    flock(file->fd, LOCK_EX); /* Where there are no locks, no file is taken for abandoned. */
    return true;
}

bool sfe_temporary_rename(sfe_temporary *file, const char *target) {
    if (!file->name && !take_free_name(file, target))
        return false;
    if (!has_name(file->fd, file->name) || rename(file->name, target) != 0)
        return false;
    free(file->name);
    file->name = NULL;
    return true;
}

void sfe_temporary_close(sfe_temporary *file) {
    if (file->name && has_name(file->fd, file->name))
        unlink(file->name);
    free(file->name);
    close(file->fd);
}

int sfe_scratch_file(const char *action, sfe_error *error) {
    const char *chosen = getenv("TMPDIR"), *folder = chosen && *chosen ? chosen : P_tmpdir;
    char name[PATH_MAX];
    snprintf(name, sizeof name, "%s/sparsefeat-XXXXXX", folder);
    const int fd = mkostemp(name, O_CLOEXEC);
    if (fd < 0)
        sfe_error_set_system(error, folder, action);
    else
        unlink(name);
    return fd;
}
