project(
  'sparsefeat',
  'c',
  version: '0.3.0',
  license: 'MIT',
  meson_version: '>=1.0',
  default_options: ['c_std=c11', 'buildtype=release', 'warning_level=3'],
)

cc = meson.get_compiler('c')
if host_machine.endian() != 'little'
  error('sparsefeat writes floats to its files and sockets as a little-endian host holds them')
endif

add_project_arguments(
  '-D_GNU_SOURCE',
  '-DSFE_VERSION="@0@"'.format(meson.project_version()),
  # Neither changes a result: the first fixes the rounding, the second lets sqrt be vectorised.
  '-ffp-contract=off',
  '-fno-math-errno',
  '-fopenmp-simd',
  '-Wconversion',
  '-Wformat=2',
  '-Wmissing-prototypes',
  '-Wshadow',
  '-Wvla',
  # Vectors are only ever passed to functions that are inlined.
  '-Wno-psabi',
  language: 'c',
)

root = include_directories('.')

subdir('common')
subdir('dsp')
subdir('model')
subdir('proto')
subdir('daemon')
subdir('cli')
subdir('systemd')
subdir('docs')
subdir('tests')
