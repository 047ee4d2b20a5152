wrapped = [
  'aligned_alloc',
  'bind',
  'calloc',
  'json_dumps',
  'malloc',
  'realloc',
  'session_take_turn',
  'sfe_encode',
  'uv_hrtime',
  'uv_now',
  'worker_start',
]
executable(
  'sparsefeatd-rigged',
  daemon_main,
  'rig.c',
  dependencies: daemon,
  link_args: '-Wl,--wrap=' + ',--wrap='.join(wrapped),
)

executable('show-corpus', 'show_corpus.c', dependencies: corpus)
