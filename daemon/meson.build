sparsefeatd = executable(
  'sparsefeatd',
  'log.c',
  'main.c',
  'session.c',
  'worker.c',
  dependencies: [model, client, dependency('libuv')],
  install: true,
)
