subdir('man')
if get_option('tests').enabled()
  subdir('examples')
endif
