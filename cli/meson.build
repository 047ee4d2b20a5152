cli_needs = [evaluation, client, dependency('cairo')]

commands = declare_dependency(
  link_whole: static_library(
    'commands',
    'arguments.c',
    'batch.c',
    'cmvn_stats.c',
    'commands/align.c',
    'commands/classify.c',
    'commands/eval.c',
    'commands/extract.c',
    'commands/info.c',
    'commands/phones.c',
    'commands/plot.c',
    'commands/reload.c',
    'commands/status.c',
    'commands/stream.c',
    'commands/train.c',
    'commands/transform.c',
    'console.c',
    'control.c',
    'dictionaries.c',
    'frame_labels.c',
    'main.c',
    'output/alignment.c',
    'output/destination.c',
    'output/eval_report.c',
    'output/format.c',
    'output/formats/csv.c',
    'output/formats/htk.c',
    'output/formats/kaldi.c',
    'output/formats/labels.c',
    'output/formats/npy.c',
    'output/guard.c',
    'output/guesses.c',
    'output/kaldi_table.c',
    'output/ordered_output.c',
    'output/partial.c',
    'output/writer.c',
    'plots/aligned_labels.c',
    'plots/canvas.c',
    'plots/confusion.c',
    'plots/curve.c',
    'plots/features.c',
    'plots/filters.c',
    'remote.c',
    'shard.c',
    'shared_options.c',
    'suggestion.c',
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
