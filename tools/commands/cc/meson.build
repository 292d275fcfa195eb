tool_src += files('cc.c', 'cmake.c', 'command_line.c', 'compiler.c', 'hook_flags.c', 'invocation.c',
  'libraries.c')
