client = declare_dependency(
  link_with: static_library('client', 'client.c', include_directories: root),
  include_directories: root,
)

libsparsefeat_client = shared_library(
  'sparsefeat-client',
  'client.c',
  include_directories: root,
  version: meson.project_version(),
  install: true,
)
install_headers('sparsefeat-client.h')
import('pkgconfig').generate(libsparsefeat_client, description: 'A client for sparsefeatd')
