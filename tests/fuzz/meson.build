# scripts/fuzz builds everything with libFuzzer's coverage. Other builds replay the seeds.
fuzzing = '-fsanitize=fuzzer-no-link' in get_option('c_args')

foreach target, needs : {'audio': model, 'model': model, 'protocol': daemon}
  executable(
    'fuzz-' + target,
    target + '.c',
    'fuzz.c',
    fuzzing ? [] : 'replay.c',
    dependencies: needs,
    link_args: fuzzing ? '-fsanitize=fuzzer' : [],
  )
endforeach

foreach target : ['labels', 'textgrid', 'list', 'table', 'transcript', 'npy', 'settings']
  executable(
    'fuzz-' + target,
    'text.c',
    fuzzing ? [] : 'replay.c',
    c_args: '-DFUZZ_TARGET="@0@"'.format(target),
    dependencies: [corpus, daemon],
    link_args: fuzzing ? '-fsanitize=fuzzer' : [],
  )
endforeach

foreach target, reads_dictionary : {'dictionary': 1, 'sentence': 0}
  executable(
    'fuzz-' + target,
    'align.c',
    fuzzing ? [] : 'replay.c',
    c_args: '-DFUZZ_DICTIONARY=@0@'.format(reads_dictionary),
    dependencies: align,
    link_args: fuzzing ? '-fsanitize=fuzzer' : [],
  )
endforeach
