query_src = files('graph.c', 'lexer.c', 'parameters.c', 'query.c', 'selectors.c')
tool_src += query_src
tool_src += files('binary.c', 'code.c', 'disassemble.c', 'loops.c', 'measured.c', 'select.c',
  'selection.c')
tool_deps += [dependency('capstone', version: '>=4.0', include_type: 'system'), m_dep]
