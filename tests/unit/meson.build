foreach name : ['gradient', 'kernel', 'muon', 'network', 'parallel', 'sampler', 'schedule', 'simd', 'stream']
  test(name, executable(name + '_test', name + '_test.c', dependencies: [train, cmocka]), timeout: 120)
endforeach

test('align', executable('align_test', 'align_test.c', dependencies: [align, cmocka]), timeout: 120)

test('onsets', executable('onsets_test', 'onsets_test.c', dependencies: [model, cmocka]))

library_test = executable(
  'library_test',
  'library_test.c',
  include_directories: root,
  link_with: libsparsefeat,
  dependencies: [cmocka, dependency('threads')],
)
test('library', library_test)

if mpi.found()
  test(
    'ranks',
    find_program('mpirun'),
    args: [
      '-n 2 --allow-run-as-root --oversubscribe --bind-to none --mca pml ob1'.split(),
      '--mca btl self,vader --mca oob_tcp_if_include lo'.split(),
      executable('ranks_test', 'ranks_test.c', ranks_mpi, dependencies: [train, mpi, cmocka]),
    ],
    env: {'ASAN_OPTIONS': 'detect_leaks=0'}, # Open MPI keeps what it allocates
    timeout: 120,
  )
endif

test('fused', executable('fused_test', 'fused_test.c', dependencies: model))
