test('analysis', executable('analysis_test', 'analysis_test.c', unit_main, tool_common_src,
    '../../../lib/monitor/series/rows.c',
    include_directories: [unit_inc, tool_inc], dependencies: [check_dep, settings, flush]),
  suite: 'unit', timeout: 300)
