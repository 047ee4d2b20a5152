cmocka = dependency('cmocka', required: get_option('tests'))
if cmocka.found()
  static_library('released-interface', 'data/released/interface.c', include_directories: root)
  subdir('e2e')
  subdir('fuzz')
  subdir('unit')
  subdir('bench')
endif
