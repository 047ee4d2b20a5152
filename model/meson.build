model_needs = [dsp, dependency('jansson'), dependency('nettle')]

kernels = files('encoder/kernel/kernel.c', 'encoder/kernel/plain.c')
flagged_kernels = []
if host_machine.cpu_family() == 'x86_64'
  kernels += files('encoder/kernel/avx2.c', 'encoder/kernel/avx512.c', 'encoder/kernel/avx512_vnni.c')
elif host_machine.cpu_family() == 'aarch64'
  kernels += files('encoder/kernel/neon.c')
  # Only this file may have the flag, since the others run on processors without the dot product.
  neon_dot_flag = '-march=armv8.2-a+dotprod'
  flagged_kernels += static_library(
    'neon_dot',
    'encoder/kernel/neon_dot.c',
    c_args: neon_dot_flag,
    dependencies: model_needs,
    gnu_symbol_visibility: 'hidden',
  )
endif

# The compiler does not report what the assembler includes, so the hash stands in for it.
bundled_args = ['-DSFE_BUNDLED_FOLDER="@0@"'.format(meson.current_source_dir() / 'bundled')]
foreach name : ['english-2', 'english-1', 'speech-1']
  file = 'bundled' / name + '.safetensors'
  bundled_args += '-DSFE_HASH_' + import('fs').hash(file, 'sha1')
  configure_file(input: file, output: '@PLAINNAME@', copy: true)
endforeach

model = declare_dependency(
  link_with: static_library(
    'model',
    'bundled/bundled.c',
    'encoder/affine.c',
    'encoder/encoder.c',
    'encoder/int16_affine.c',
    'encoder/layer/layer.c',
    'encoder/layer/normalised.c',
    'encoder/layer/sigmoid.c',
    'encoder/layer/sparse_code.c',
    'encoder/layer/time_delay.c',
    'encoder/layer/triangle.c',
    'encoder/split_affine.c',
    'file/metadata.c',
    'file/safetensors.c',
    'file/tensor_file.c',
    'model.c',
    'phones/head.c',
    'phones/decoder.c',
    'phones/edit_distance.c',
    'phones/onsets.c',
    'stream/front.c',
    'stream/options.c',
    'stream/phones.c',
    'stream/rows.c',
    'stream/shared_pass.c',
    'stream/stage/deltas.c',
    'stream/stage/fbank.c',
    'stream/stage/features.c',
    'stream/stage/mfcc.c',
    'stream/stage/posteriors.c',
    'stream/stream.c',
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
  'stream/sparsefeat.c',
  dependencies: model,
  link_args: '-Wl,--exclude-libs,ALL',
  version: meson.project_version(),
  install: true,
)
install_headers('stream/sparsefeat.h')
import('pkgconfig').generate(libsparsefeat, description: 'Learned sparse speech features, in-process')

subdir('corpus')
subdir('align')
subdir('train')
subdir('eval')
