foreach name : ['gradient', 'kernel', 'parallel', 'simd', 'stream']
  test(name, executable(name + '_test', name + '_test.c', dependencies: [train, cmocka]), timeout: 120)
endforeach
