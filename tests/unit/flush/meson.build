golden = meson.project_source_root() / 'tests/integration/flush/golden'
foreach name : ['order', 'tree', 'memory', 'parts']
  test('flush-' + name, executable(name + '_test', name + '_test.c', unit_main,
      c_args: '-DGOLDEN="@0@"'.format(golden),
      link_args: name == 'memory' ? ['-Wl,--wrap=calloc', '-Wl,--wrap=realloc'] : [],
      include_directories: unit_inc, dependencies: [check_dep, flush]),
    suite: 'unit', timeout: 300)
endforeach
