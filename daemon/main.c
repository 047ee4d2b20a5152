#include "daemon/log.h"
#include "daemon/worker.h"
#include "model/kernel/blas.h"
#include "proto/sparsefeat-client.h"

#include <getopt.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>

enum { EXIT_USAGE = 2 };

static const char help[] =
    "Usage: sparsefeatd [--socket PATH] [--model FILE]\n"
    "Serve speech features on a Unix socket, until SIGTERM or SIGINT.\n\n"
    "  --socket PATH  where to listen (default: $SPARSEFEAT_SOCKET or /run/sparsefeat.sock)\n"
    "  --model FILE   the model to serve (default: the bundled one)\n"
    "  --help         show this help\n"
    "  --version      show the version\n\n"
    "Example:\n"
    "  sparsefeatd --socket /tmp/sparsefeat.sock\n";

typedef struct {
    worker worker;
    uv_pipe_t listener;
    uv_signal_t signals[2];
} server;

static void on_connection(uv_stream_t *listener, int status) {
    if (status == 0)
        worker_accept(&((server *)listener->loop->data)->worker, listener);
}

static void stop(server *s) {
    uv_close((uv_handle_t *)&s->listener, NULL);
    uv_close((uv_handle_t *)&s->signals[0], NULL);
    uv_close((uv_handle_t *)&s->signals[1], NULL);
    worker_stop(&s->worker);
}

static void on_signal(uv_signal_t *handle, int number) {
    (void)number;
    stop(handle->loop->data);
}

static bool serve(const char *path, const sfe_model *model) {
    server s;
    uv_loop_t loop;
    if (uv_loop_init(&loop) != 0)
        return false;
    loop.data = &s;
    worker_init(&s.worker, &loop, model);
    for (size_t i = 0; i < 2; i++) {
        uv_signal_init(&loop, &s.signals[i]);
        uv_signal_start(&s.signals[i], on_signal, i ? SIGINT : SIGTERM);
    }
    uv_pipe_init(&loop, &s.listener, 0);
    umask(0117);
    int status = strlen(path) < sizeof((struct sockaddr_un){0}.sun_path)
                     ? uv_pipe_bind(&s.listener, path)
                     : UV_ENAMETOOLONG;
    if (status == 0)
        status = uv_listen((uv_stream_t *)&s.listener, SOMAXCONN, on_connection);
    if (status == 0) {
        log_line(LOG_INFO, "serving model %.12s on %s with the %s kernel", model->id, path,
                 model->kernel->name);
    } else {
        log_line(LOG_ERR, "%s: cannot listen: %s", path, uv_strerror(status));
        stop(&s);
    }
    uv_run(&loop, UV_RUN_DEFAULT);
    uv_loop_close(&loop);
    return status == 0;
}

int main(int argc, char **argv) {
    static const struct option options[] = {{"socket", required_argument, NULL, 's'},
                                            {"model", required_argument, NULL, 'm'},
                                            {"help", no_argument, NULL, 'h'},
                                            {"version", no_argument, NULL, 'V'},
                                            {0}};
    const char *socket_path = sfe_client_default_socket(), *model_path = NULL;
    for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
        if (option == 's')
            socket_path = optarg;
        else if (option == 'm')
            model_path = optarg;
        else if (option == '?')
            return EXIT_USAGE;
        else
            return fputs(option == 'h' ? help : "sparsefeatd " SFE_VERSION "\n", stdout) < 0;
    }
    if (optind < argc) {
        log_line(LOG_ERR, "unexpected argument '%s'; try --help", argv[optind]);
        return EXIT_USAGE;
    }
    signal(SIGPIPE, SIG_IGN);
    sfe_blas_use_one_thread();
    sfe_error error;
    sfe_model *model = sfe_model_load(model_path, &error);
    if (!model)
        log_line(LOG_ERR, "%s", error.text);
    const bool ok = model && serve(socket_path, model);
    sfe_model_free(model);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
