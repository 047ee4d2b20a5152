client = declare_dependency(
  link_with: static_library('client', 'client.c', include_directories: root),
  include_directories: root,
)
