# Each folder adds its commands to these.
tool_src = []
tool_deps = [settings, flush]
tool_inc = include_directories('.')

subdir('base')
subdir('trace')
subdir('html')
subdir('select')
subdir('recover')
subdir('ctl')
subdir('cli')

tracefit = executable('tracefit', tool_src, include_directories: tool_inc, dependencies: tool_deps,
  install: true)
