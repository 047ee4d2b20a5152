daemon_needs = [model, client, dependency('libuv'), dependency('libsystemd')]

# All but main, so that tests can link it too.
daemon = declare_dependency(
  link_with: static_library(
    'daemon',
    'acceptor.c',
    'connection.c',
    'linger.c',
    'listener.c',
    'log.c',
    'model_registry.c',
    'reloader.c',
    'replies.c',
    'server.c',
    'service.c',
    'session.c',
    'settings.c',
    'worker.c',
    dependencies: daemon_needs,
  ),
  dependencies: daemon_needs,
)
daemon_main = files('main.c')

sparsefeatd = executable('sparsefeatd', daemon_main, dependencies: daemon, install: true)
