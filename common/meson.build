common_needs = [dependency('threads'), dependency('libutf8proc'), cc.find_library('m')]

common_library = static_library(
  'common',
  'buffer.c',
  'error.c',
  'file_set.c',
  'files.c',
  'lines.c',
  'lock.c',
  'monitor.c',
  'parallel.c',
  'parse.c',
  'settings.c',
  'temporary.c',
  'text.c',
  include_directories: root,
  dependencies: common_needs,
  gnu_symbol_visibility: 'hidden',
)

common = declare_dependency(
  link_with: common_library,
  include_directories: root,
  dependencies: common_needs,
)
