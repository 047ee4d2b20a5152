model_needs = [dsp, dependency('openblas'), dependency('jansson'), dependency('nettle')]

kernels = files('kernel/blas.c', 'kernel/kernel.c', 'kernel/plain.c')
flagged_kernels = []
if host_machine.cpu_family() == 'x86_64'
  kernels += files('kernel/avx2.c', 'kernel/avx512.c', 'kernel/avx512_vnni.c')
elif host_machine.cpu_family() == 'aarch64'
  kernels += files('kernel/neon.c')
  # Only this file may have the flag, since the others run on processors without the dot product.
  neon_dot_flag = '-march=armv8.2-a+dotprod'
  flagged_kernels += static_library(
    'neon_dot',
    'kernel/neon_dot.c',
    c_args: neon_dot_flag,
    dependencies: model_needs,
    gnu_symbol_visibility: 'hidden',
  )
endif

# The compiler does not report what the assembler includes, so the hash stands in for it.
bundled_args = ['-DSFE_BUNDLED_FOLDER="@0@"'.format(meson.current_source_dir() / 'bundled')]
foreach name : ['speech-1', 'english-1']
  file = 'bundled' / name + '.safetensors'
  bundled_args += '-DSFE_HASH_' + import('fs').hash(file, 'sha1')
  configure_file(input: file, output: '@PLAINNAME@', copy: true)
endforeach

model = declare_dependency(
  link_with: static_library(
    'model',
    'affine.c',
    'bundled/bundled.c',
    'encoder.c',
    'head.c',
    'layer/layer.c',
    'layer/normalised.c',
    'layer/sigmoid.c',
    'layer/sparse_code.c',
    'layer/triangle.c',
    'model.c',
    'options.c',
    'phone_decoder.c',
    'safetensors.c',
    'split_affine.c',
    'stage/deltas.c',
    'stage/fbank.c',
    'stage/features.c',
    'stage/mfcc.c',
    'stage/posteriors.c',
    'stream.c',
    'stream_front.c',
    'tensor_file.c',
    kernels,
    c_args: bundled_args,
    link_whole: flagged_kernels,
    dependencies: model_needs,
    gnu_symbol_visibility: 'hidden',
  ),
  dependencies: model_needs,
)

libsparsefeat = shared_library(
  'sparsefeat',
  'sparsefeat.c',
  dependencies: model,
  link_args: '-Wl,--exclude-libs,ALL',
  version: meson.project_version(),
  install: true,
)
install_headers('sparsefeat.h')
import('pkgconfig').generate(libsparsefeat, description: 'Learned sparse speech features, in-process')

subdir('corpus')
subdir('train')
subdir('eval')
