align = declare_dependency(
  link_with: static_library(
    'align',
    'alignment.c',
    'boundaries.c',
    'dictionary.c',
    'fillers.c',
    'graph.c',
    'lexicon.c',
    'recording.c',
    'search.c',
    'sentence.c',
    'spelling.c',
    'tally.c',
    'trellis.c',
    dependencies: corpus,
  ),
  dependencies: corpus,
)
