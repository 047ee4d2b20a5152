#include "daemon/listener.h"

#include "daemon/log.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

static int new_socket(void) {
    return socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

static bool is_at(const char *path, const struct stat *file) {
    struct stat found;
    return lstat(path, &found) == 0 && found.st_dev == file->st_dev && found.st_ino == file->st_ino;
}

static bool adopt(listener *l, int count, mode_t mode, sfe_error *error) {
    socklen_t size = sizeof l->address - 1;
    if (count != 1 || sd_is_socket_unix(SD_LISTEN_FDS_START, SOCK_STREAM, 1, NULL, 0) <= 0)
        return sfe_fail(error, SFE_E_SYSTEM,
                        "socket activation must pass exactly one listening Unix stream socket");
    l->fd = SD_LISTEN_FDS_START;
    if (getsockname(l->fd, (struct sockaddr *)&l->address, &size) != 0)
        return sfe_fail_system(error, "the socket from systemd", "use");
    struct stat file;
    if (stat(l->address.sun_path, &file) == 0 && (file.st_mode & 0777) != mode)
        log_line(LOG_WARNING,
                 "the socket from systemd has mode %04o, not socket-mode's %04o; only SocketMode= "
                 "in its unit changes that",
                 file.st_mode & 0777, mode);
    return true;
}

static bool remove_stale_socket(const struct sockaddr_un *address, sfe_error *error) {
    const char *path = address->sun_path;
    struct stat file;
    if (lstat(path, &file) != 0)
        return true; /* If something else is wrong, bind says what. */
    if (!S_ISSOCK(file.st_mode))
        return sfe_fail(error, SFE_E_SYSTEM, "%s: already exists, and is not a socket", path);
    const int probe = new_socket();
    if (probe < 0)
        return sfe_fail_system(error, path, "listen");
    const int answer =
        connect(probe, (const struct sockaddr *)address, sizeof *address) ? errno : 0;
    close(probe);
    if (answer == 0 || answer == EAGAIN)
        return sfe_fail(error, SFE_E_SYSTEM, "%s: another daemon is already listening here", path);
    errno = answer;
    if (answer != ECONNREFUSED || unlink(path) != 0)
        return sfe_fail_system(error, path, "replace the socket");
    return true;
}

static bool bind_and_listen(listener *l, mode_t mode, sfe_error *error) {
    const char *path = l->address.sun_path;
    if (!remove_stale_socket(&l->address, error))
        return false;
    umask(~mode & 0777); /* A chmod after bind would leave the socket too open for a moment. */
    l->fd = new_socket();
    if (l->fd < 0 || bind(l->fd, (struct sockaddr *)&l->address, sizeof l->address) != 0)
        return sfe_fail_system(error, path, "listen");
    l->is_ours = lstat(path, &l->file) == 0;
    if (!l->is_ours || listen(l->fd, SOMAXCONN) != 0)
        return sfe_fail_system(error, path, "listen");
    return true;
}

/* Between bind and listen a socket looks stale, so daemons that start together need a lock. */
static bool create(listener *l, mode_t mode, sfe_error *error) {
    const char *path = l->address.sun_path;
    char lock_path[sizeof l->address.sun_path + sizeof ".lock"];
    snprintf(lock_path, sizeof lock_path, "%s.lock", path);
    const int lock = open(lock_path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (lock < 0)
        return sfe_fail_system(error, path, "listen");
    struct stat file;
    const bool is_locked =
        flock(lock, LOCK_EX | LOCK_NB) == 0 && fstat(lock, &file) == 0 && is_at(lock_path, &file);
    const bool is_listening =
        is_locked ? bind_and_listen(l, mode, error)
                  : sfe_fail(error, SFE_E_SYSTEM, "%s: another daemon is starting here", path);
    if (is_locked && file.st_size == 0) /* A file with contents is somebody else's. */
        unlink(lock_path);
    close(lock);
    return is_listening;
}

bool listener_check_path(const char *path, sfe_error *error) {
    const size_t longest = sizeof((struct sockaddr_un){0}.sun_path) - 1;
    if (strlen(path) > longest)
        return sfe_fail(error, SFE_E_SYSTEM,
                        "%.200s: too long for a socket's path, which has at most %zu bytes", path,
                        longest);
    return true;
}

bool listener_open(listener *l, const char *path, mode_t mode, sfe_error *error) {
    *l = (listener){.fd = -1, .address.sun_family = AF_UNIX};
    const int passed = sd_listen_fds(0);
    if (passed != 0)
        return adopt(l, passed, mode, error);
    if (!listener_check_path(path, error))
        return false;
    memcpy(l->address.sun_path, path, strlen(path));
    return create(l, mode, error);
}

void listener_close(listener *l) {
    /* While it still listens, no other daemon will have taken the path for stale. */
    if (l->is_ours && is_at(l->address.sun_path, &l->file))
        unlink(l->address.sun_path);
    if (l->fd >= 0)
        close(l->fd);
    l->fd = -1;
    l->is_ours = false;
}
