wrapped = [
  'aligned_alloc',
  'bind',
  'calloc',
  'json_dumps',
  'malloc',
  'realloc',
  'session_take_turn',
  'sfe_encode',
  'worker_start',
]
executable(
  'sparsefeatd-rigged',
  daemon_main,
  'rig.c',
  dependencies: daemon,
  link_args: '-Wl,--wrap=' + ',--wrap='.join(wrapped),
)
