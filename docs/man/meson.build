scdoc = find_program('scdoc', native: true, required: false)

foreach page : scdoc.found() ? ['sparsefeat.1', 'sparsefeatd.8'] : []
  custom_target(
    input: page + '.scd',
    output: page,
    command: scdoc,
    feed: true,
    capture: true,
    install: true,
    install_dir: get_option('mandir') / 'man' + page[-1],
  )
endforeach
