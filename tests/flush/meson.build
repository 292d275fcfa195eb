foreach name : ['order', 'tree']
  test('flush-' + name, executable(name + '_test', name + '_test.c', unit_main,
      include_directories: unit_inc, dependencies: [check_dep, flush]),
    suite: 'unit', timeout: 300)
endforeach

pytest_parts += 'flush'
