dsp_needs = [
  dependency('sndfile'),
  dependency('soxr'),
  dependency('fftw3f'),
  dependency('threads'),
  cc.find_library('m'),
]

dsp = declare_dependency(
  link_with: static_library(
    'dsp',
    'buffer.c',
    'cmvn.c',
    'decoder.c',
    'deltas.c',
    'error.c',
    'frontend.c',
    'header.c',
    'lock.c',
    'mfcc.c',
    'pause.c',
    'pcm.c',
    'pool.c',
    'resampler.c',
    'source.c',
    'spectrogram.c',
    'text.c',
    include_directories: root,
    dependencies: dsp_needs,
    gnu_symbol_visibility: 'hidden',
  ),
  include_directories: root,
  dependencies: dsp_needs,
)
