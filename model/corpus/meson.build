corpus = declare_dependency(
  link_with: static_library('corpus', 'corpus.c', 'extract.c', dependencies: model),
  dependencies: model,
)
