foreach file : ['tracefit-config.cmake', 'tracefit-config-version.cmake']
  configure_file(input: file + '.in', output: file, format: 'cmake@',
    configuration: {
      'version': meson.project_version(),
      'major': meson.project_version().split('.')[0],
      'lib_to_include': ways['libdir-includedir'],
      'have_sleds': 'tracefit-xray' in modules ? 'TRUE' : 'FALSE',
      'mpi_names': ' '.join(mpi_names),
      'module_flags': ' '.join(module_flags),
      'gcc_specs_name': gcc_specs_name,
      'xray_nowhere': xray_nowhere,
    },
    install_dir: get_option('libdir') / 'cmake' / 'tracefit')
endforeach
