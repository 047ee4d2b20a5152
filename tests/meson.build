cmocka = dependency('cmocka', required: get_option('tests'))
if cmocka.found()
  subdir('e2e')
  subdir('fuzz')
  subdir('unit')
  subdir('bench')
endif
