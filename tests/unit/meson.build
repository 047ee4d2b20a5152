foreach name : ['gradient', 'kernel', 'parallel', 'simd', 'stream']
  test(name, executable(name + '_test', name + '_test.c', dependencies: [train, cmocka]), timeout: 120)
endforeach

library_test = executable(
  'library_test',
  'library_test.c',
  include_directories: root,
  link_with: libsparsefeat,
  dependencies: [cmocka, dependency('threads')],
)
test('library', library_test)
