dsp_needs = [common, dependency('sndfile'), dependency('soxr'), dependency('fftw3f')]

dsp = declare_dependency(
  link_with: static_library(
    'dsp',
    'audio/audio_header.c',
    'audio/audio_stream.c',
    'audio/decoder.c',
    'audio/pcm.c',
    'audio/resampler.c',
    'audio/source.c',
    'cmvn.c',
    'context_buffer.c',
    'deltas.c',
    'frontend.c',
    'mfcc.c',
    'normaliser.c',
    'pause.c',
    'segment_pool.c',
    'spectrogram.c',
    dependencies: dsp_needs,
    gnu_symbol_visibility: 'hidden',
  ),
  dependencies: dsp_needs,
)
