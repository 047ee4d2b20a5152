# Built with the tests, so that the compiler and clang-tidy check them as they do the rest.
executable(
  'client',
  'client.c',
  include_directories: '../../proto',
  link_with: libsparsefeat_client,
)
executable('in_process', 'in_process.c', include_directories: '../../model/stream', link_with: libsparsefeat)
