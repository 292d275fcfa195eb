pytest_parts += 'trace'

test('analysis', executable('analysis_test', 'analysis_test.c', unit_main, trace_base_src,
    '../../lib/record/series/rows.c', '../../tools/cli/command.c',
    include_directories: [unit_inc, tool_inc], dependencies: [check_dep, settings, flush]),
  suite: 'unit', timeout: 300)
