# Two functions are used, and loading the shared library would add 1.5 ms to every start.
lapacke = cc.find_library('lapacke', static: true, required: false)
if not lapacke.found()
  lapacke = cc.find_library('lapacke')
endif
train_needs = [align, dependency('openblas'), lapacke, cc.find_library('lbfgs')]

train = declare_dependency(
  link_with: static_library(
    'train',
    'arena.c',
    'blas.c',
    'checkpoint.c',
    'examples.c',
    'forward_backward.c',
    'init.c',
    'layer_trainer.c',
    'lbfgs.c',
    'learners/autoencoder.c',
    'learners/ica.c',
    'learners/kmeans.c',
    'learners/random.c',
    'learners/rica.c',
    'learners/sparse_coding.c',
    'learners/sparse_filtering.c',
    'learners/supervised.c',
    'matrix.c',
    'preprocess.c',
    'recipe.c',
    'reduce.c',
    'share.c',
    'speech.c',
    'supervised/descent.c',
    'supervised/frames.c',
    'supervised/losses.c',
    'supervised/network.c',
    'supervised/optimiser.c',
    'supervised/perturb.c',
    'supervised/sampler.c',
    'supervised/schedule.c',
    'supervised/targets.c',
    'supervised/weights.c',
    'train.c',
    dependencies: train_needs,
  ),
  dependencies: train_needs,
)
