# Outside /usr the prefix is found from the file's own place, so that it can be moved.
prefix = get_option('prefix').replace(' ', '\\ ')
if prefix != '/usr' and not get_option('libdir').startswith('/')
  prefix = '${pcfiledir}/..'
  foreach part : get_option('libdir').split('/')
    prefix += '/..'
  endforeach
endif

foreach name, fields : pkgconfig_fields
  configure_file(input: pkgconfig_template, output: name + '.pc',
    configuration: fields + {'prefix': prefix, 'libdir': '${prefix}' / get_option('libdir'),
      'includedir': '${prefix}' / get_option('includedir')},
    install_dir: get_option('libdir') / 'pkgconfig')
endforeach
