eval_needs = [train, cc.find_library('linear'), cc.find_library('svm')]

evaluation = declare_dependency(
  link_with: static_library(
    'eval',
    'classifier.c',
    'evaluate.c',
    'feature_stats.c',
    'linear.c',
    'rbf.c',
    'recognition.c',
    'split.c',
    'svm.c',
    dependencies: eval_needs,
    implicit_include_directories: false,  # or our svm.h would hide libsvm's
  ),
  dependencies: eval_needs,
)
