client = declare_dependency(
  link_with: static_library('client', 'client.c', dependencies: common),
  include_directories: root,
)

libsparsefeat_client = shared_library(
  'sparsefeat-client',
  'client.c',
  # It takes the buffer and its errors alone from common, so that it needs no library but libc.
  objects: common_library.extract_objects('buffer.c', 'error.c', 'text.c'),
  include_directories: root,
  version: meson.project_version(),
  install: true,
)
install_headers('sparsefeat-client.h')
import('pkgconfig').generate(libsparsefeat_client, description: 'A client for sparsefeatd')
