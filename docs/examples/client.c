/* Sends a WAV file from standard input to the daemon, from a poll loop of its own, and writes the
 * frames to standard output as float32.
 *
 *     cc client.c $(pkg-config --cflags --libs sparsefeat-client) -o client
 *     ./client < speech.wav > speech.f32
 */
#include <poll.h>
#include <sparsefeat-client.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

/* Returns true once the stream is over, and then sets the exit status. */
static bool take_events(sfe_client *client, int *status) {
    for (const sfe_event *event; (event = sfe_client_next(client));) {
        if (event->kind == SFE_EVENT_FRAMES)
            fwrite(event->frames, event->width * sizeof(float), event->count, stdout);
        if (event->kind == SFE_EVENT_WARNING || event->kind == SFE_EVENT_ERROR)
            fprintf(stderr, "%s\n", event->text);
        if (event->kind == SFE_EVENT_DONE || event->kind == SFE_EVENT_ERROR) {
            *status = event->kind == SFE_EVENT_ERROR;
            return true;
        }
    }
    return false;
}

static bool send_audio(sfe_client *client, bool *ended) {
    char audio[16384];
    const ssize_t size = read(STDIN_FILENO, audio, sizeof audio);
    *ended = size == 0;
    return size >= 0 &&
           (*ended ? sfe_client_end(client) : sfe_client_send(client, audio, (size_t)size)) == 0;
}

int main(void) {
    int status = 1;
    sfe_client *client = sfe_client_connect(NULL);
    bool ok = client && sfe_client_start(client, NULL) == 0, ended = false;
    while (ok && !take_events(client, &status)) {
        /* Audio is read only when the last has gone out, so memory stays flat. */
        const bool has_unsent = sfe_client_unsent(client) > 0;
        struct pollfd watched[] = {
            {sfe_client_fd(client), has_unsent ? POLLIN | POLLOUT : POLLIN, 0},
            {has_unsent || ended ? -1 : STDIN_FILENO, POLLIN, 0}};
        ok = poll(watched, 2, -1) > 0 && (!watched[1].revents || send_audio(client, &ended));
    }
    if (!ok)
        perror(client ? "client" : sfe_client_default_socket());
    sfe_client_close(client);
    return status || fflush(stdout) != 0;
}
