# Each folder adds its files to these.
tool_src = []
tool_deps = [settings, flush]
tool_inc = include_directories('.')

# From the bottom up: a folder includes only those before it, and no command includes another.
subdir('common')
subdir('launch')
subdir('read')
subdir('analysis')
subdir('recovery')
foreach command : ['cc', 'check', 'ctl', 'diff', 'export', 'info', 'recover', 'report', 'run',
    'scaling', 'select', 'slice']
  subdir('commands' / command)
endforeach
subdir('cli')

tracefit = executable('tracefit', tool_src, include_directories: tool_inc, dependencies: tool_deps,
  install: true)
