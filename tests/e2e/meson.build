wrapped = ['aligned_alloc', 'calloc', 'json_dumps', 'malloc', 'realloc', 'session_take_turn', 'worker_start']
executable(
  'sparsefeatd-rigged',
  daemon_main,
  'rig.c',
  dependencies: daemon,
  link_args: '-Wl,--wrap=' + ',--wrap='.join(wrapped),
)
