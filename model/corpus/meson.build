corpus = declare_dependency(
  link_with: static_library(
    'corpus',
    'columns.c',
    'corpus.c',
    'extract.c',
    'kaldi.c',
    'labels.c',
    'npy.c',
    'paths.c',
    'speakers.c',
    'textgrid.c',
    'timit.c',
    dependencies: model,
  ),
  dependencies: model,
)
