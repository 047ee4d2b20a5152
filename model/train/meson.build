train_needs = [corpus, dependency('liblbfgs')]

train = declare_dependency(
  link_with: static_library(
    'train',
    'examples.c',
    'lesson.c',
    'matrix.c',
    'minimise.c',
    'pass.c',
    'space.c',
    'sparse_filtering.c',
    'speech.c',
    'sweep.c',
    'train.c',
    dependencies: train_needs,
  ),
  dependencies: train_needs,
)
