train_needs = [corpus, dependency('liblbfgs')]

train = declare_dependency(
  link_with: static_library(
    'train',
    'checkpoint.c',
    'examples.c',
    'learners/autoencoder.c',
    'learners/ica.c',
    'learners/kmeans.c',
    'learners/random.c',
    'learners/rica.c',
    'learners/sparse_coding.c',
    'learners/sparse_filtering.c',
    'lesson.c',
    'matrix.c',
    'minimise.c',
    'offsets.c',
    'pass.c',
    'recipe.c',
    'space.c',
    'speech.c',
    'start.c',
    'sweep.c',
    'train.c',
    dependencies: train_needs,
  ),
  dependencies: train_needs,
)
