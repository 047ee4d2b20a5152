/* The listening socket: the one that systemd passed, or else one of our own. */
#pragma once

#include "common/error.h"

#include <sys/stat.h>
#include <sys/un.h>

typedef struct {
    int fd; /* -1 when closed */
    struct sockaddr_un address;
    bool is_ours;
    struct stat file; /* if it is ours */
} listener;

/* Fails if no socket could have that path. */
bool listener_check_path(const char *path, sfe_error *error);

/* Replaces a stale socket at `path`, and nothing else. It sets the umask to get `mode`, so call it
 * before any other thread creates files. A socket from systemd keeps its own path and mode. */
bool listener_open(listener *l, const char *path, mode_t mode, sfe_error *error);

/* Removes the socket's file, if that is still the one we made. May be called again. */
void listener_close(listener *l);
