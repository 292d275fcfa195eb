foreach name : ['settings', 'config', 'filter']
  test(name, executable(name + '_test', name + '_test.c', unit_main, include_directories: unit_inc,
      c_args: '-DSAMPLES="@0@"'.format(meson.current_source_dir()),
      dependencies: [check_dep, settings]),
    suite: 'unit', timeout: 300)
endforeach
