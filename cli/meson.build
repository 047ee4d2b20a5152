cli_needs = [evaluation, client, dependency('cairo')]

commands = declare_dependency(
  link_whole: static_library(
    'commands',
    'arguments.c',
    'batch.c',
    'classify.c',
    'cmvn_stats.c',
    'common.c',
    'console.c',
    'control.c',
    'destination.c',
    'eval.c',
    'extract.c',
    'info.c',
    'layout.c',
    'main.c',
    'plot.c',
    'plots/canvas.c',
    'plots/confusion.c',
    'plots/curve.c',
    'plots/features.c',
    'plots/filters.c',
    'record.c',
    'reload.c',
    'remote.c',
    'report.c',
    'status.c',
    'stream.c',
    'table.c',
    'train.c',
    'transform.c',
    'writer.c',
    dependencies: cli_needs,
  ),
  dependencies: cli_needs,
)

sparsefeat = executable('sparsefeat', 'ranks_exec.c', dependencies: commands, install: true)

mpi = dependency('mpi', language: 'c', required: get_option('mpi'))
ranks_mpi = files('ranks_mpi.c')
if mpi.found()
  executable('sparsefeat-mpi', ranks_mpi, dependencies: [commands, mpi], install: true)
endif

completions = get_option('datadir') / 'bash-completion/completions'
install_data('completion.bash', rename: 'sparsefeat', install_dir: completions)
install_symlink('sparsefeatd', pointing_to: 'sparsefeat', install_dir: completions)
