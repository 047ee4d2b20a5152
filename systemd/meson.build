# systemd searches lib/ under both /usr and /usr/local, so nothing needs to leave the prefix.
unit_folder = 'lib/systemd/system'
config_file = get_option('prefix') / get_option('sysconfdir') / 'sparsefeat/sparsefeatd.conf'

configure_file(
  input: 'sparsefeatd.service.in',
  output: '@BASENAME@',
  configuration: {'bindir': get_option('prefix') / get_option('bindir'), 'config': config_file},
  install_dir: unit_folder,
)
install_data('sparsefeatd.socket', install_dir: unit_folder)
install_data('sysusers.conf', rename: 'sparsefeat.conf', install_dir: 'lib/sysusers.d')

# Installing again keeps the operator's settings.
meson.add_install_script(
  find_program('sh'),
  '-c',
  '[ -e "$DESTDIR$2" ] || install -D -m 644 "$1" "$DESTDIR$2"',
  'sh',
  files('sparsefeatd.conf'),
  config_file,
)
